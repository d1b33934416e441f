/* Tracing from the first instruction to the start of init, and what the boot before left. */
#include "trace.h"

#include "boot.h"
#include "console.h"
#include "page.h"
#include "smp.h"
#include "string.h"

#define EARLY_RING_SIZE 0x8000UL
#define BOOT_MESSAGES_SIZE 0x10000UL
#define SMALL_OBJECT 2048U
/* Kept free for programs, whatever buffers are asked for after the boot. */
#define WORKING_PAGES 1024U

/* From the build. */
extern const struct ktrace_symbol kernel_symbols[];
extern const size_t kernel_symbol_count;

static uint32_t boot_id;
static bool booting = true;
static bool settings_applied;
static struct ktrace_root previous;
static bool has_previous;
static size_t previous_pages;

static struct ktrace_root *slot_of(uint32_t id)
{
    return physical_to_kernel(KERNEL_PHYSICAL + KERNEL_SPACE + id % 2 * RECOVERY_SLOT_SIZE);
}

void trace_start_early(uint64_t first_tick)
{
    for (uint32_t slot = 0; slot < 2; slot++) {
        const struct ktrace_root *root = slot_of(slot);
        if (root->magic == KTRACE_ROOT_MAGIC && root->header.boot_id % 2 == slot &&
            root->header.boot_id > boot_id) {
            boot_id = root->header.boot_id;
        }
    }
    boot_id++;

    const struct ktrace_config config = {
        .events = &ktrace_events,
        .memory = slot_of(boot_id),
        .size = RECOVERY_SLOT_SIZE,
        .metadata_size = RECOVERY_SLOT_SIZE - KTRACE_MEMORY_SIZE(1, EARLY_RING_SIZE, 0),
        .cpus = 1,
        .groups = KTRACE_GRP_ALL,
        .mode = KTRACE_ONESHOT,
        .boot_id = boot_id,
        .clock_zero = first_tick,
        .pin_boot = true,
    };
    ktrace_init_rings(&config);
}

uint32_t trace_boot_id(void)
{
    return boot_id;
}

#define SYSCALL_NAME(name) #name,

void trace_describe_kernel(void)
{
    static const char *const syscalls[] = {SYSCALL_LIST(SYSCALL_NAME)};
    static const char *const tlb_reasons[] = {"task_switch", "remote_shootdown", "local_shootdown"};

    ktrace_describe_events();
    ktrace_describe("arch " ARCH_NAME);
    for (uint32_t i = 0; i < SYSCALL_COUNT; i++) {
        ktrace_describe("name syscall %u %s", i, syscalls[i]);
    }
    for (uint32_t i = 0; i < sizeof(tlb_reasons) / sizeof(tlb_reasons[0]); i++) {
        ktrace_describe("name tlb_reason %u %s", i, tlb_reasons[i]);
    }
    ktrace_describe("tracer_stage symbols_init");
    ktrace_describe("tracer_stage ftrace_init");
    ktrace_describe("tracer_stage trace_init");
}

void trace_describe_symbols(void)
{
    static bool described;

    if (!described) {
        described = true;
        ktrace_use_symbols(kernel_symbols, kernel_symbol_count);
    }
}

void symbols_init(void)
{
    trace_describe_symbols();
}

/* An extent outside the slot is taken from the page allocator, before anything else can have it. */
static void *locate_previous(void *root, int64_t offset, uint64_t size)
{
    void *memory = (void *)((uintptr_t)root + (uintptr_t)offset);

    if ((uint64_t)offset < RECOVERY_SLOT_SIZE) {
        return size <= RECOVERY_SLOT_SIZE - (uint64_t)offset ? memory : NULL;
    }
    if (!page_claim(kernel_to_physical(memory), size)) {
        return NULL;
    }
    previous_pages += pages_for(size);
    return memory;
}

void trace_reserve_previous(void)
{
    if (boot_id == 1) {
        return;
    }
    const int32_t damaged = ktrace_recover(&previous, locate_previous, slot_of(boot_id - 1));
    has_previous = damaged >= 0 && previous.header.boot_id == boot_id - 1;
    if (!has_previous) {
        console_warn("the trace of boot %u did not survive the reset", boot_id - 1);
    } else if (damaged > 0) {
        console_warn("%d parts of the trace of boot %u did not survive the reset", damaged,
                     boot_id - 1);
    } else {
        console_print("the trace of boot %u is kept", boot_id - 1);
    }
}

struct ktrace_root *trace_previous_root(void)
{
    return has_previous ? &previous : NULL;
}

/* Extents are never small, so each has pages to itself, which the next boot can claim. */
static void *heap_allocate(size_t size)
{
    return size <= SMALL_OBJECT ? kmalloc(size) : page_alloc_high(pages_for(size));
}

static void heap_release(void *memory, size_t size)
{
    if (size <= SMALL_OBJECT) {
        kfree(memory, size);
    } else {
        page_free(memory, pages_for(size));
    }
}

static size_t heap_largest(void)
{
    /* The boot leaves half of RAM free, but a kept trace counts toward that half. */
    const size_t half = page_total_count() / 2;
    const size_t spared = !settings_applied && half > previous_pages + WORKING_PAGES
                              ? half - previous_pages
                              : WORKING_PAGES;
    const size_t available = page_free_count() > spared ? page_free_count() - spared : 0;
    const size_t longest = page_longest_run();

    return (available < longest ? available : longest) * PAGE_SIZE;
}

static void do_nothing(void *unused)
{
    (void)unused;
}

void trace_synchronize(void)
{
    smp_call(UINT32_MAX, do_nothing, NULL);
}

void trace_use_heap(void)
{
    static const struct ktrace_heap heap = {heap_allocate, heap_release, heap_largest,
                                            trace_synchronize};
    ktrace_use_heap(&heap);
}

static void print_messages(struct ktrace_text *messages)
{
    static const char warning[] = "warning: ";

    for (char *line = messages->data, *end = line; *end != '\0'; end++) {
        if (*end != '\n') {
            continue;
        }
        *end = '\0';
        if (memcmp(line, warning, sizeof(warning) - 1) == 0) {
            console_warn("%s", line + sizeof(warning) - 1);
        } else {
            console_print("%s", line);
        }
        line = end + 1;
    }
    if (!ktrace_text_fits(messages)) {
        console_warn("there were more warnings about settings than could be kept");
    }
}

void trace_init(void)
{
    struct ktrace_text messages = {page_alloc(pages_for(BOOT_MESSAGES_SIZE)), 0,
                                   BOOT_MESSAGES_SIZE};

    if (messages.data == NULL) {
        panic("there is not enough memory to boot");
    }
    messages.data[0] = '\0';
    ktrace_use_latency_tracers();
    ktrace_set_at_boot(boot_info.cpus, boot_options.settings, boot_options.settings_size,
                       &messages);
    /* Warnings about the settings themselves must not trip traceoff_on_warning. */
    print_messages(&messages);
    settings_applied = true;
    page_free(messages.data, pages_for(BOOT_MESSAGES_SIZE));
}

void trace_milestone(const char *name)
{
    ktrace_describe("milestone %s %llu", name, (unsigned long long)arch_clock());
}

void trace_note_warning(const char *message)
{
    if (panicking) {
        return;
    }
    if (booting) {
        ktrace_describe("warning %s", message);
    }
    if (settings_applied && boot_options.stop_on_warning) {
        mutex_lock(&trace_mutex);
        ktrace_stop();
        mutex_unlock(&trace_mutex);
    }
}

void trace_end_boot(void)
{
    char line[BOOTOPTS_NAME_SIZE + sizeof("ftrace.instance..snapshot")];
    struct ktrace_text setting = {line, 0, sizeof(line)};

    ktrace_end_of_boot();
    if (boot_options.boot_snapshot[0] != '\0') {
        ktrace_print(&setting, "ftrace.instance.%s.snapshot", boot_options.boot_snapshot);
        if (ktrace_set(line, setting.size, 0, NULL) != KTRACE_OK) {
            console_warn("ftrace_boot_snapshot: no snapshot of '%s' could be taken",
                         boot_options.boot_snapshot);
        }
    }
    booting = false;
}

void trace_dump(void)
{
    static struct ktrace_reader reader;

    ktrace_dump_to_console(&reader, console_put_dump, NULL);
}
