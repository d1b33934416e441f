#include "target.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/export/convert.h"
#include "fuzz.h"

#define CPUS 2
#define METADATA_BYTES 16384
#define HEAP_BYTES (1U << 20)
#define MAX_ALLOCATIONS 2048
#define FUNCTIONS 3
#define RETURN_TRAMPOLINE 0x9000
#define DATA 0x8000 /* the only memory that probes can read */
#define REGISTERS 8

/* clang-format off */
#define TARGET_EVENTS(GROUP, EVENT) \
    KTRACE_STANDARD_EVENTS(EVENT) \
    KTRACE_SYSCALL_EVENTS(EVENT) \
    GROUP(own, 0x1000) \
    EVENT(own, own, mixed, "", (u8, a), (s16, b), (x32, c), (sym, func), (str, s), (str, t)) \
    EVENT(own, own, parts, "", (thread, who), (bool, on), (literal, why), (bytes, data))
/* clang-format on */
KTRACE_DECLARE_EVENTS(TARGET_EVENTS);
KTRACE_DEFINE_EVENTS(TARGET_EVENTS);

extern uint64_t __start_library_state[], __stop_library_state[];

static const uintptr_t sites[FUNCTIONS] = {0x1000, 0x2000, 0x3000};
static const struct ktrace_symbol symbols[] = {{0x1000, 64, "outer", "kernel/a.c"},
                                               {0x2000, 64, "inner", "kernel/b.c"},
                                               {0x3000, 64, "leaf", "arch/c.c"},
                                               {DATA, 1024, "data", NULL}};

static struct {
    uint32_t cpu;
    uint64_t clock;
    uint8_t site_kinds[FUNCTIONS];
    size_t heap_used;
    struct {
        void *memory;
        size_t size;
    } allocations[MAX_ALLOCATIONS];
    struct ktrace_call calls[CPUS][FUNCTIONS]; /* one too few, so that they overrun */
    struct ktrace_call_stack stacks[CPUS];
    struct ktrace_thread threads[CPUS];
} target;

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
    return target.cpu;
}

uint64_t ktrace_port_clock(void)
{
    return target.clock += 700;
}

static size_t heap_left(void)
{
    return HEAP_BYTES - target.heap_used;
}

static void *allocate(size_t size)
{
    for (size_t i = 0; size <= heap_left() && i < MAX_ALLOCATIONS; i++) {
        if (target.allocations[i].memory == NULL) {
            target.heap_used += size;
            target.allocations[i].size = size;
            return target.allocations[i].memory = malloc(size);
        }
    }
    return NULL;
}

static void release(void *memory, size_t size)
{
    size_t i = 0;

    while (target.allocations[i].memory != memory) {
        FUZZ_CHECK(++i < MAX_ALLOCATIONS);
    }
    FUZZ_CHECK(target.allocations[i].size == size);
    target.heap_used -= size;
    target.allocations[i].memory = NULL;
    free(memory);
}

static void synchronize(void)
{
}

static uint32_t context(uintptr_t saved)
{
    return (uint32_t)saved | (target.cpu == 1 ? KTRACE_IN_INTERRUPT : 0);
}

static size_t backtrace(uintptr_t *addresses, size_t capacity)
{
    for (size_t i = 0; i < capacity; i++) {
        addresses[i] = sites[i % FUNCTIONS] + 5;
    }
    return capacity;
}

static void patch(const uint8_t *kinds)
{
    memcpy(target.site_kinds, kinds, FUNCTIONS);
}

/* A pointer to itself, and then a long string. */
static bool read_memory(void *to, uintptr_t address, size_t size)
{
    uint64_t data[128];

    if (address - DATA > sizeof(data) || size > sizeof(data) - (address - DATA)) {
        return false;
    }
    memset(data, 'x', sizeof(data));
    data[0] = DATA;
    memcpy(to, (const char *)data + (address - DATA), size);
    return true;
}

static void call(size_t function)
{
    const uintptr_t registers[REGISTERS] = {DATA, DATA + 8, function, UINTPTR_MAX};
    uintptr_t return_address = sites[0] + function;

    const uint8_t kind = target.site_kinds[function];
    if (kind >= KTRACE_SITE_GENERAL ||
        (kind == KTRACE_SITE_FUNCTION && !ktrace_on_function(return_address, sites[function])) ||
        (kind == KTRACE_SITE_GRAPH && !ktrace_on_graph(sites[function], &return_address))) {
        ktrace_on_entry(sites[function], &return_address, registers);
    }
    if (function + 1 < FUNCTIONS) {
        call(function + 1);
    }
    if (return_address == RETURN_TRAMPOLINE) {
        return_address = ktrace_on_return(DATA);
    }
    FUZZ_CHECK(return_address == sites[0] + function);
}

static void emit_events(int32_t round)
{
    static char long_text[600];
    struct ktrace_thread_record thread = {.id = 1 + target.cpu, .name = {"worker"}, .process = 1};
    struct ktrace_wakeup wakeup = {0};

    memset(long_text, 'y', sizeof(long_text) - 1);
    KTRACE(sched_waking, &thread.name, thread.id, 120, target.cpu);
    if (ktrace_tracers_in_use & 1U << KTRACE_TRACER_WAKEUP) {
        ktrace_thread_woken(&wakeup);
    }
    KTRACE(sched_switch, &thread.name, 0, 120, KTRACE_ASLEEP, &thread.name, thread.id, 120);
    ktrace_set_thread(&thread);
    if (wakeup.since != 0) {
        ktrace_thread_running(&wakeup);
    }
    if (ktrace_tracers_in_use & 1U << KTRACE_TRACER_IRQSOFF) {
        ktrace_interrupts_masked(sites[0]);
        ktrace_interrupts_unmasking(sites[1]);
    }
    KTRACE(irq_handler_entry, round, "timer");
    KTRACE(irq_handler_exit, round, -1);
    KTRACE(begin, "span", round);
    KTRACE(mark, "n", round == 2 ? INT64_MIN : -round);
    KTRACE(mixed, (uint8_t)round, -2, UINT32_MAX, sites[1], round ? long_text : "", "t");
    KTRACE(parts, &target.threads[target.cpu], round == 1, "why", long_text, (size_t)round * 200);
    KTRACE_LOG("%d of %s", round, round ? long_text : "");
    KTRACE(sys_enter, 1);
    KTRACE(sys_exit, 1, -round);
    ktrace_switch(&target.threads[target.cpu], KTRACE_ASLEEP);
    ktrace_sample(sites[2], 0);
    KTRACE(end, "span", round);
}

void target_work(void)
{
    for (int32_t round = 0; round < 3; round++) {
        for (target.cpu = 0; target.cpu < CPUS; target.cpu++) {
            emit_events(round);
            call(0);
        }
    }
    target.cpu = 0;
}

/* The sanitizer's guards lie between the library's variables. */
static __attribute__((no_sanitize("address", "coverage"))) void clear_library(void)
{
    for (volatile uint64_t *word = __start_library_state; word < __stop_library_state; word++) {
        *word = 0;
    }
}

static void power_on(void)
{
    for (size_t i = 0; i < MAX_ALLOCATIONS; i++) {
        free(target.allocations[i].memory);
    }
    memset(&target, 0, sizeof(target));
    memset(ktrace_writers, 0, sizeof(ktrace_writers));
    clear_library();
}

void target_boot(const char *settings, size_t size)
{
    static uint64_t memory[KTRACE_MEMORY_SIZE(1, 2 * KTRACE_BLOCK_SIZE, METADATA_BYTES) / 8];
    static const char *const registers[REGISTERS] = {"di rdi", "si", "dx", "cx",
                                                     "r8",     "r9", "ax", "bp"};
    static const struct ktrace_heap heap = {allocate, release, heap_left, synchronize};
    static const struct ktrace_inspector inspector = {context, backtrace};
    static const struct ktrace_patcher patcher = {.sites = sites,
                                                  .site_count = FUNCTIONS,
                                                  .patch = patch,
                                                  .read = read_memory,
                                                  .return_trampoline = RETURN_TRAMPOLINE,
                                                  .registers = registers,
                                                  .register_count = REGISTERS,
                                                  .result_register = "ax",
                                                  .stack_offset = REGISTERS};
    static const struct ktrace_config config = {.events = &ktrace_events,
                                                .memory = memory,
                                                .size = sizeof(memory),
                                                .metadata_size = METADATA_BYTES,
                                                .cpus = 1,
                                                .groups = KTRACE_GRP_ALL,
                                                .clock_hz = 1000000000,
                                                .pin_boot = true};
    char characters[256];
    struct ktrace_text messages = {characters, 0, sizeof(characters)};

    power_on();
    FUZZ_CHECK(ktrace_init(&config) == KTRACE_OK);
    emit_events(0);
    FUZZ_CHECK(ktrace_use_heap(&heap) == KTRACE_OK);
    ktrace_use_symbols(symbols, sizeof(symbols) / sizeof(symbols[0]));
    ktrace_use_inspector(&inspector);
    ktrace_describe("name syscall 1 write");
    ktrace_use_latency_tracers();
    FUZZ_CHECK(ktrace_use_patcher(&patcher) == KTRACE_OK);
    for (target.cpu = CPUS; target.cpu > 0;) {
        struct ktrace_call_stack *stack = &target.stacks[--target.cpu];
        ktrace_call_stack_init(stack, target.calls[target.cpu], FUNCTIONS);
        ktrace_set_call_stack(stack);
    }
    ktrace_set_at_boot(CPUS, settings, size, &messages);
    ktrace_end_of_boot();
}

void target_check_trace(void)
{
    static struct ktrace_reader reader;
    static uint8_t bytes[65536];
    const struct conversion conversion = {.input = memfd_create("trace", 0),
                                          .input_name = "trace",
                                          .format = trace_format_named("jsonl"),
                                          .output = fopen("/dev/null", "w")};
    struct trace_summary summary;

    const struct ktrace_metadata *metadata =
        (const struct ktrace_metadata *)(ktrace_live_root() + 1);

    FUZZ_CHECK(memmem(metadata + 1, metadata->capacity, "stopped itself", 14) == NULL);
    FUZZ_CHECK(ktrace_read_begin(&reader, ktrace_live_root(), NULL, 0) == KTRACE_OK);
    for (size_t size = 0; (size = ktrace_read(&reader, bytes, sizeof(bytes))) > 0;) {
        FUZZ_CHECK(write(conversion.input, bytes, size) == (ssize_t)size);
    }
    FUZZ_CHECK(trace_convert(&conversion, &summary) == TRACE_DONE);
    fclose(conversion.output);
    close(conversion.input);
}
