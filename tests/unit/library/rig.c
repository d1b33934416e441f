#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/export/convert.h"
#include "common/export/views.h"

#define CPUS 2
#define LEVELS 3
#define METADATA_BYTES 32768
#define RETURN_TRAMPOLINE 0x9000
#define REGISTERS 6

KTRACE_DEFINE_EVENTS(RIG_EVENTS);

struct rig rig = {.clock = 1};

static const uintptr_t sites[LEVELS] = {RIG_OUTER, RIG_INNER, RIG_LEAF};

uintptr_t ktrace_port_mask_interrupts(void)
{
    return 0;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    (void)saved;
}

uint32_t ktrace_port_cpu(void)
{
    return rig.cpu;
}

uint64_t ktrace_port_clock(void)
{
    return rig.clock;
}

static size_t heap_left(void)
{
    return RIG_HEAP_SIZE - rig.heap_used;
}

static void *allocate(size_t size)
{
    if (size > heap_left()) {
        return NULL;
    }
    rig.heap_used += size;
    return memset(malloc(size), 0xa5, size);
}

static void release(void *memory, size_t size)
{
    rig.heap_used -= size;
    free(memory);
}

static void synchronize(void)
{
    if (rig.on_synchronize != NULL) {
        rig.on_synchronize();
    }
}

static uint32_t context(uintptr_t saved)
{
    (void)saved;
    return rig.in_interrupt ? KTRACE_IN_INTERRUPT : 0;
}

static size_t backtrace(uintptr_t *addresses, size_t capacity)
{
    assert_true(capacity >= 2);
    addresses[0] = RIG_INNER + 5;
    addresses[1] = RIG_OUTER + 5;
    return 2;
}

static void patch(const uint8_t *kinds)
{
    memcpy(rig.site_kinds, kinds, LEVELS);
}

static bool read_memory(void *to, uintptr_t address, size_t size)
{
    static const struct {
        uint64_t pointer;
        char text[56];
    } data = {RIG_DATA + 8, "hello"};

    if (address - RIG_DATA > sizeof(data) || size > sizeof(data) - (address - RIG_DATA)) {
        return false;
    }
    memcpy(to, (const char *)&data + (address - RIG_DATA), size);
    return true;
}

static void call_level(size_t level)
{
    const uintptr_t registers[REGISTERS] = {RIG_DATA, level, UINTPTR_MAX};
    const uintptr_t caller = level > 0 ? sites[level - 1] + 5 : 0x10;
    const uint8_t kind = rig.site_kinds[level];
    uintptr_t return_address = caller;

    if (kind == KTRACE_SITE_GENERAL ||
        (kind == KTRACE_SITE_FUNCTION && !ktrace_on_function(return_address, sites[level])) ||
        (kind == KTRACE_SITE_GRAPH && !ktrace_on_graph(sites[level], &return_address))) {
        ktrace_on_entry(sites[level], &return_address, registers);
    }
    rig.clock += 1000;
    if (level + 1 < LEVELS) {
        call_level(level + 1);
    }
    if (return_address == RETURN_TRAMPOLINE) {
        return_address = ktrace_on_return(0 - level);
    }
    assert_int_equal(return_address, caller);
}

void call_outer(void)
{
    call_level(0);
}

void run_thread(uint64_t id, const char *name)
{
    struct ktrace_thread_record thread = {.id = id};

    ktrace_make_name(&thread.name, name);
    ktrace_set_thread(&thread);
}

void rig_start_early(void)
{
    static uint64_t memory[KTRACE_MEMORY_SIZE(1, 4 * KTRACE_BLOCK_SIZE, METADATA_BYTES) / 8];
    const struct ktrace_config config = {.events = &ktrace_events,
                                         .memory = memory,
                                         .size = sizeof(memory),
                                         .metadata_size = METADATA_BYTES,
                                         .cpus = 1,
                                         .groups = KTRACE_GRP_ALL,
                                         .clock_hz = 1000000000};

    assert_int_equal(ktrace_init(&config), KTRACE_OK);
    ktrace_describe("name call 7 open");
    ktrace_name_syscall(0, "read");
    ktrace_name_syscall(1, "write");
    run_thread(1, "init");
}

void rig_equip(void)
{
    static const struct ktrace_symbol symbols[] = {{RIG_OUTER, 64, "outer", "kernel/a.c"},
                                                   {RIG_INNER, 64, "inner", "kernel/b.c"},
                                                   {RIG_LEAF, 64, "leaf", "arch/c.c"},
                                                   {0x4000, 64, "no_site", "arch/c.c"},
                                                   {RIG_DATA, 64, "data", NULL}};
    static const char *const registers[REGISTERS] = {"di rdi", "si", "dx", "cx", "r8", "r9"};
    static const struct ktrace_heap heap = {allocate, release, heap_left, synchronize};
    static const struct ktrace_inspector inspector = {context, backtrace};
    static const struct ktrace_patcher patcher = {.sites = sites,
                                                  .site_count = LEVELS,
                                                  .patch = patch,
                                                  .read = read_memory,
                                                  .return_trampoline = RETURN_TRAMPOLINE,
                                                  .registers = registers,
                                                  .register_count = REGISTERS,
                                                  .result_register = "ax",
                                                  .stack_offset = REGISTERS};
    static struct ktrace_call calls[CPUS][LEVELS + 1];
    static struct ktrace_call_stack stacks[CPUS];

    if (ktrace_live_root() == NULL) {
        rig_start_early();
    }
    assert_int_equal(ktrace_use_heap(&heap), KTRACE_OK);
    ktrace_use_symbols(symbols, COUNT(symbols));
    ktrace_use_inspector(&inspector);
    ktrace_use_latency_tracers();
    assert_int_equal(ktrace_use_patcher(&patcher), KTRACE_OK);
    for (rig.cpu = CPUS; rig.cpu > 0;) {
        rig.cpu--;
        ktrace_call_stack_init(&stacks[rig.cpu], calls[rig.cpu], LEVELS + 1);
        ktrace_set_call_stack(&stacks[rig.cpu]);
    }
}

void rig_boot(const char *settings)
{
    KTRACE_TEXT_IN(messages, rig.messages);

    rig_equip();
    ktrace_set_at_boot(CPUS, settings, strlen(settings), &messages);
    ktrace_end_of_boot();
}

int32_t try_set(const char *format, ...)
{
    KTRACE_TEXT_IN(messages, rig.messages);
    char *settings = NULL;
    va_list arguments;

    va_start(arguments, format);
    const int size = vasprintf(&settings, format, arguments);
    va_end(arguments);
    rig.messages[0] = '\0';
    const int32_t status = ktrace_set(settings, (size_t)size, 0, &messages);
    free(settings);
    return status;
}

void assert_has(const char *text, const char *part)
{
    if (strstr(text, part) == NULL) {
        fail_msg("no '%s' in:\n%s", part, text);
    }
}

void assert_refused(const char *settings, const char *reason)
{
    char *before = strdup(query(KTRACE_QUERY_SETTINGS));
    const size_t heap_used = rig.heap_used;

    if (try_set("%s", settings) != KTRACE_ERR_INVALID_ARGS) {
        fail_msg("accepted: %s", settings);
    }
    assert_has(rig.messages, reason);
    assert_string_equal(query(KTRACE_QUERY_SETTINGS), before);
    assert_int_equal(rig.heap_used, heap_used);
    free(before);
}

const char *query(enum ktrace_query what)
{
    static char characters[16384];
    KTRACE_TEXT_IN(answer, characters);

    characters[0] = '\0';
    assert_int_equal(ktrace_query(what, &answer), KTRACE_OK);
    return characters;
}

uint64_t take_count(void)
{
    char *rest = (char *)query(KTRACE_QUERY_COUNTS) + strlen("main 0 ");

    ktrace_rewind();
    strtoull(rest, &rest, 10);
    return strtoull(rest, NULL, 10);
}

const char *shown(const char *command, const char *format)
{
    static struct ktrace_reader reader;
    static char text[1 << 18];
    const struct conversion conversion = {.input = memfd_create("trace", 0),
                                          .input_name = "trace",
                                          .format = view_named(command, format),
                                          .output = tmpfile()};
    struct trace_summary summary;
    size_t size = 0;

    assert_int_equal(ktrace_read_begin(&reader, ktrace_live_root(), NULL, 0), KTRACE_OK);
    while ((size = ktrace_read(&reader, text, sizeof(text))) > 0) {
        assert_int_equal(write(conversion.input, text, size), size);
    }
    assert_int_not_equal(trace_convert(&conversion, &summary), TRACE_FAILED);
    assert_int_equal(fseek(conversion.output, 0, SEEK_SET), 0);
    for (int each = 0; (each = fgetc(conversion.output)) != EOF && size + 1 < sizeof(text);) {
        text[size] = (char)each;
        size += each != ' ' || size == 0 || text[size - 1] != ' ';
    }
    text[size] = '\0';
    fclose(conversion.output);
    close(conversion.input);
    return text;
}

const char *values(const char *instance, const char *field)
{
    static char characters[16384];
    KTRACE_TEXT_IN(found, characters);
    char *rest = (char *)shown("", "jsonl");
    char wanted_instance[64];
    char key[64];

    snprintf(wanted_instance, sizeof(wanted_instance), "\"instance\":\"%s\"", instance);
    snprintf(key, sizeof(key), "\"%s\":", field);
    characters[0] = '\0';
    for (const char *line = NULL; (line = strsep(&rest, "\n")) != NULL;) {
        const char *own = strstr(line, "\"fields\":");
        const char *value =
            own != NULL && strstr(own, key) != NULL ? strstr(own, key) : strstr(line, key);
        if (value != NULL && strstr(line, wanted_instance) != NULL) {
            value += strlen(key);
            const char *ends = *value == '"' ? "\"" : *value == '[' ? "]" : ",}";
            value += *value == '"' || *value == '[';
            value = strcmp(field, "event") == 0 ? strchr(value, '/') + 1 : value;
            ktrace_print(&found, "%s%.*s", found.size > 0 ? " " : "", (int)strcspn(value, ends),
                         value);
        }
    }
    return characters;
}

int rig_run(const struct CMUnitTest *tests, size_t count)
{
    int failed = 0;

    for (size_t i = 0; i < count; i++) {
        int status = 0;
        if (fork() == 0) {
            const struct CMUnitTest one[] = {tests[i]};
            exit(cmocka_run_group_tests(one, NULL, NULL));
        }
        failed += wait(&status) < 0 || status != 0;
    }
    return failed;
}
