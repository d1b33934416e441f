/* Checks the tracing syscalls from user mode. A failed check is a warning, and exit status 1. */
#include "ktrace/format/record.h"
#include "ktrace/include/format.h"
#include "lib/user.h"

#define IMAGE_CAPACITY 0x4000000UL
#define KERNEL_ADDRESS 0xffff800040200000UL
#define UNMAPPED_ADDRESS 0x1000UL
#define EVENT_IDS 256

#define CHECK(condition) require((condition) ? OK : ERR_BAD_STATE, #condition)
#define CONTROL(action, ...) \
    SYSCALL(ktrace_control, HANDLE_TRACER, KTRACE_ACTION_##action, __VA_ARGS__)

static uint8_t *image;

static void run(const char *line)
{
    CHECK(finish(spawn_line(line, strlen(line), 0)) == 0);
}

static int64_t set(const char *text)
{
    struct ktrace_request request = {.input = (uintptr_t)text, .input_size = strlen(text)};
    return CONTROL(SET, 0, &request);
}

static size_t read_image(uint8_t *to, size_t step)
{
    size_t size = 0;

    for (size_t got = step; got == step; size += got) {
        CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, to + size, size, step, &got) == OK);
    }
    return size;
}

/* Counts a block's events by id. Its records must fill it exactly. */
static void count_block(const uint8_t *payload, size_t size, const uint8_t *codebook_bytes,
                        uint64_t *counts)
{
    struct ktrace_codebook codebook;
    struct ktrace_block_info info;
    struct ktrace_record record;
    uint32_t events = 0;

    memcpy(&codebook, codebook_bytes, sizeof(codebook));
    memcpy(&info, payload, sizeof(info));
    struct ktrace_walk walk = {payload + sizeof(info), payload + size,
                               codebook_bytes + sizeof(codebook), codebook.ids, 0};
    while (ktrace_walk_next(&walk, &record)) {
        const uint32_t id = record.id == KTRACE_CODE_ID(KTRACE_CODE_SWITCH) ? codebook.switch_event
                            : record.id < KTRACE_ID_LIMIT                   ? record.id
                                                                            : KTRACE_ID_ENTRY;
        if (ktrace_is_event(&record)) {
            CHECK(id < EVENT_IDS);
            counts[id]++;
            events++;
        }
    }
    CHECK(walk.at == walk.end && events == info.events);
}

/* Reads the trace, checks each chunk, and returns how many events it has. */
static uint64_t count_events(uint64_t *counts)
{
    const size_t size = read_image(image, 0x10000);
    struct ktrace_chunk chunk = {0};
    const uint8_t *codebook = NULL;
    uint64_t total = 0;

    memset(counts, 0, EVENT_IDS * sizeof(*counts));
    for (size_t at = 0; at < size; at += sizeof(chunk) + chunk.length) {
        memcpy(&chunk, image + at, sizeof(chunk));
        const uint8_t *payload = image + at + sizeof(chunk);
        CHECK(chunk.magic == KTRACE_CHUNK_MAGIC);
        CHECK(chunk.check == ktrace_checksum(chunk.type, payload, chunk.length));
        codebook = chunk.type == KTRACE_CHUNK_CODEBOOK ? payload : codebook;
        CHECK(chunk.type != KTRACE_CHUNK_BLOCK || codebook != NULL);
        if (chunk.type == KTRACE_CHUNK_BLOCK && codebook != NULL) {
            count_block(payload, chunk.length, codebook, counts);
        }
    }
    CHECK(chunk.type == KTRACE_CHUNK_END);
    for (size_t id = 0; id < EVENT_IDS; id++) {
        total += counts[id];
    }
    return total;
}

/* Whether the image that was last read declares this event in this group. */
static bool is_in_group(size_t id, const char *group)
{
    char line[64];
    struct ktrace_text text = {line, 0, sizeof(line)};

    ktrace_print(&text, "event 0x%x %s ", (unsigned)id, group);
    for (size_t at = 0; at < 0x4000; at++) {
        if (image[at] == 'e' && memcmp(image + at, line, text.size) == 0) {
            return true;
        }
    }
    return false;
}

static uint32_t contenders;

/* Each yields to the other while it holds the mutex, so contention is certain. */
static void contend(uint64_t unused)
{
    (void)unused;
    __atomic_fetch_add(&contenders, 1, __ATOMIC_RELAXED);
    while (__atomic_load_n(&contenders, __ATOMIC_RELAXED) < 2) {
        SYSCALL(yield);
    }
    SYSCALL(mutex_cycle);
    SYSCALL(mutex_cycle);
}

static void contend_on_one_cpu(void)
{
    struct user_thread rivals[2] = {{.run = contend}, {.run = contend}};

    contenders = 0;
    CHECK(thread_start(&rivals[0], "rival", 0) == OK && thread_start(&rivals[1], "rival", 0) == OK);
    thread_join(&rivals[0]);
    thread_join(&rivals[1]);
}

static void test_groups(void)
{
    static const char *const groups[] = {"meta",    "memory", "sched",      "contention",
                                         "ipc",     "irq",    "probe",      "arch",
                                         "syscall", "vm",     "restricted", "power"};
    uint64_t counts[EVENT_IDS];

    for (uint32_t bit = 0; bit < sizeof(groups) / sizeof(groups[0]); bit++) {
        CHECK(CONTROL(STOP, 0) == OK && CONTROL(REWIND, 0) == OK &&
              CONTROL(START, 1U << bit) == OK);
        contend_on_one_cpu();
        run("pingpong 3");
        /* On a busy host a short sleep can pass with no idling and no timer's interrupt. */
        const bool needs_idle =
            ktrace_same_text(groups[bit], "irq") || ktrace_same_text(groups[bit], "power");
        run(needs_idle ? "sleep 200" : "sleep 2");
        CHECK(CONTROL(STOP, 0) == OK);
        CHECK((count_events(counts) > 0) == !ktrace_same_text(groups[bit], "restricted"));
        for (size_t id = 0; id < EVENT_IDS; id++) {
            CHECK(counts[id] == 0 || is_in_group(id, groups[bit]));
        }
    }
}

static void test_reads(void)
{
    static const size_t steps[] = {1, 7, 4096, 100003};
    uint8_t *other = image + IMAGE_CAPACITY / 2;
    uint64_t counts[EVENT_IDS];
    size_t measured = 0;
    size_t got = 0;

    run("pingpong 20");
    CHECK(CONTROL(STOP, 0) == OK && count_events(counts) > 0);
    const size_t size = read_image(image, IMAGE_CAPACITY / 2);
    for (size_t i = 0; i < sizeof(steps) / sizeof(steps[0]); i++) {
        CHECK(read_image(other, steps[i]) == size && memcmp(image, other, size) == 0);
    }
    CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, NULL, 0, 0, &measured) == OK && measured == size);
    for (size_t offset = size + 50; offset > 0; offset /= 2) {
        const size_t left = offset < size ? size - offset : 0;
        CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, other, offset, 100, &got) == OK);
        CHECK(got == (left < 100 ? left : 100) && memcmp(image + offset, other, got) == 0);
    }
}

static void test_rewind(void)
{
    uint64_t counts[EVENT_IDS];

    CHECK(CONTROL(START, 0x40) == OK && count_events(counts) > 0);
    CHECK(CONTROL(REWIND, 0) == OK && count_events(counts) == 0);
    trace_event(KTRACE_USER_MARK, "after", 0);
    CHECK(count_events(counts) == 1);
}

static bool writers_may_stop;

static void write_marks(uint64_t unused)
{
    (void)unused;
    while (!__atomic_load_n(&writers_may_stop, __ATOMIC_RELAXED)) {
        trace_event(KTRACE_USER_MARK, "n", 0);
    }
}

static void write_on_all_cpus(uint64_t unused)
{
    run_on_all_cpus("writer", write_marks, unused);
}

/* The writers stop only after the reads have ended. */
static void test_live(void)
{
    struct user_thread writers = {.run = write_on_all_cpus};
    uint64_t counts[EVENT_IDS];

    CHECK(thread_start(&writers, "writers", ANY_CPU) == OK);
    for (uint32_t round = 0; round < 12; round++) {
        CHECK((round % 2 ? CONTROL(START, 0) : CONTROL(START_CIRCULAR, 0)) == OK);
        SYSCALL(sleep, 5);
        CHECK(count_events(counts) > 0);
        CHECK(round % 3 != 0 || CONTROL(REWIND, 0) == OK);
    }
    __atomic_store_n(&writers_may_stop, true, __ATOMIC_RELAXED);
    thread_join(&writers);
}

static void test_errors(void)
{
    static const uintptr_t bad_pointers[] = {UNMAPPED_ADDRESS, KERNEL_ADDRESS, UINT64_MAX - 3};
    const int64_t weak = SYSCALL(handle_duplicate, HANDLE_TRACER, 0);
    int64_t ends[2] = {0, 0};
    uint64_t counts[EVENT_IDS];
    size_t got = 0;

    CHECK(CONTROL(START, 0x40) == OK && SYSCALL(channel_create, ends) == OK);
    const uint64_t before = count_events(counts);
    CHECK(SYSCALL(ktrace_control, 0, KTRACE_ACTION_REWIND) == ERR_BAD_HANDLE);
    CHECK(SYSCALL(ktrace_control, 1UL << 32 | HANDLE_TRACER, KTRACE_ACTION_REWIND) ==
          ERR_BAD_HANDLE);
    CHECK(SYSCALL(ktrace_control, ends[0], KTRACE_ACTION_REWIND) == ERR_WRONG_TYPE);
    CHECK(SYSCALL(ktrace_control, weak, KTRACE_ACTION_REWIND) == ERR_ACCESS_DENIED);
    CHECK(SYSCALL(ktrace_control, SYSCALL(handle_duplicate, weak, RIGHT_TRACE),
                  KTRACE_ACTION_STOP) == ERR_ACCESS_DENIED);
    CHECK(SYSCALL(ktrace_read, weak, image, 0, 100, &got) == ERR_ACCESS_DENIED);
    CHECK(SYSCALL(system_stop, weak, STOP_PANIC) == ERR_ACCESS_DENIED);
    CHECK(SYSCALL(ktrace_control, HANDLE_TRACER, 0) == ERR_INVALID_ARGS);
    CHECK(SYSCALL(ktrace_control, HANDLE_TRACER, 4) == ERR_INVALID_ARGS);
    CHECK(CONTROL(START, 1UL << 32) == ERR_INVALID_ARGS);
    for (size_t i = 0; i < sizeof(bad_pointers) / sizeof(bad_pointers[0]); i++) {
        struct ktrace_request request = {(uintptr_t) "ktrace.rewind", 13, bad_pointers[i], 8, 0};
        CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, bad_pointers[i], 0, 8, &got) == ERR_INVALID_ARGS);
        CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, image, 0, 8, bad_pointers[i]) ==
              ERR_INVALID_ARGS);
        CHECK(SYSCALL(ktrace_write, KTRACE_USER_MARK, bad_pointers[i], 8) == ERR_INVALID_ARGS);
        CHECK(CONTROL(SET, 0, bad_pointers[i]) == ERR_INVALID_ARGS);
        CHECK(CONTROL(SET, 0, &request) == ERR_INVALID_ARGS);
    }
    CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, "constant", 0, 8, &got) == ERR_INVALID_ARGS);
    CHECK(SYSCALL(ktrace_read, HANDLE_TRACER, image, 0, UINT64_MAX, &got) == ERR_INVALID_ARGS);
    CHECK(SYSCALL(ktrace_write, KTRACE_USER_MARK, image, MAX_EVENT_NAME + 1) == ERR_INVALID_ARGS);
    CHECK(SYSCALL(ktrace_write, KTRACE_USER_COUNTER + 1, "n", 1) == ERR_INVALID_ARGS);
    CHECK(set("ktrace.rewind\nktrace.grpmask=0\nktrace.mode=sideways") == ERR_INVALID_ARGS);
    CHECK(arch_syscall(SYSCALL_COUNT, 0, 0, 0, 0, 0) == ERR_NOT_SUPPORTED);
    trace_event(KTRACE_USER_MARK, "still on", 0);
    CHECK(count_events(counts) == before + 1);
}

/* The first round lets the small objects' free lists grow. */
static void test_memory(void)
{
    int64_t free_pages = 0;

    for (uint32_t round = 0; round < 20; round++) {
        CHECK(set("ftrace.instance.a.buffer_size=2M\nftrace.instance.a.groups=all\n"
                  "ftrace.instance.a.event.sched.filter=prev_pid > 1\n"
                  "ftrace.instance.a.event.user.mark.actions=hist:keys=value\n"
                  "ftrace.instance.a.alloc_snapshot") == OK);
        CHECK(round == 0 || SYSCALL(system_info, SYSTEM_FREE_PAGES) < free_pages - 1000);
        CHECK(set("ftrace.instance.a.remove") == OK);
        CHECK(round == 0 || SYSCALL(system_info, SYSTEM_FREE_PAGES) == free_pages);
        free_pages = SYSCALL(system_info, SYSTEM_FREE_PAGES);
    }
}

/* For a host that runs other programs meanwhile, and then checks the call trees. */
static void test_patching(void)
{
    for (uint32_t round = 0; round < 200; round++) {
        CHECK(set(round % 4 == 3 ? "ftrace.tracer=function" : "ftrace.tracer=function_graph") ==
              OK);
        SYSCALL(yield);
        CHECK(set("ftrace.tracer=nop") == OK);
        trace_event(KTRACE_USER_MARK, "removed", round);
    }
}

int32_t program_main(size_t count, const char *const *words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"groups", test_groups},    {"reads", test_reads},   {"rewind", test_rewind},
                 {"live", test_live},        {"errors", test_errors}, {"memory", test_memory},
                 {"patching", test_patching}};

    image = (uint8_t *)require(SYSCALL(vm_map, IMAGE_CAPACITY), "vm_map");
    for (size_t i = 0; count == 2 && i < sizeof(tests) / sizeof(tests[0]); i++) {
        if (ktrace_same_text(words[1], tests[i].name)) {
            tests[i].run();
            print("%s passed", tests[i].name);
            return 0;
        }
    }
    usage("selftest groups|reads|rewind|live|errors|memory|patching");
}
