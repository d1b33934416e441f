/* A kernel's boot: the early ring, the previous boot's trace, the command line and the end. */
#include "../base/heap.h"
#include "../core/cpus.h"
#include "../functions/sample.h"
#include "glue.h"

#if KTRACE_SETTINGS

#define BOOT_EARLY_RING 0x8000U
#define BOOT_DEFAULT_MEBIBYTES 32U

struct ktrace_glue ktrace_glue;

/* A slot is one boot's part of the kernel's memory. */
static struct {
    size_t slot_size;
    size_t trace_size; /* at a slot's start, before its heap */
    size_t (*largest)(void);
    bool (*claim)(void *memory, size_t size);
    bool has_previous;
    struct ktrace_root previous;
} boot;

static struct ktrace_root *boot_slot(uint32_t boot_id)
{
    const size_t offset = ktrace_glue.kernel->keep_previous && boot_id % 2 ? boot.slot_size : 0;

    return (struct ktrace_root *)((uintptr_t)ktrace_glue.kernel->memory + offset);
}

static uint32_t boot_next_id(void)
{
    uint32_t last = 0;

    for (uint32_t slot = 0; ktrace_glue.kernel->keep_previous && slot < 2; slot++) {
        const struct ktrace_root *root = boot_slot(slot);
        if (root->magic == KTRACE_ROOT_MAGIC && root->header.boot_id % 2 == slot &&
            root->header.boot_id > last) {
            last = root->header.boot_id;
        }
    }
    return last + 1;
}

int32_t ktrace_start_kernel_rings(const struct ktrace_kernel *kernel, uint64_t first_tick)
{
    static struct ktrace_config config;
    const size_t slot = (kernel->size >> kernel->keep_previous) / 64 * 64;

    if (ktrace_glue.kernel != NULL) {
        return KTRACE_ERR_BAD_STATE;
    }
    ktrace_glue.kernel = kernel;
    boot.slot_size = slot;
    /* Symbols take most of the metadata, so it grows with what the kernel can spare. */
    boot.trace_size = kernel->own_heap  ? slot
                      : slot < 0x40000  ? slot / 2
                      : slot < 0x100000 ? 0x20000
                                        : slot / 8;
    const size_t ring =
        boot.trace_size / 2 < BOOT_EARLY_RING ? boot.trace_size / 2 : BOOT_EARLY_RING;
    config.events = kernel->events;
    config.boot_id = boot_next_id();
    config.memory = boot_slot(config.boot_id);
    config.size = boot.trace_size;
    config.metadata_size = boot.trace_size - KTRACE_MEMORY_SIZE(1, ring, 0);
    config.cpus = 1;
    config.groups =
        KTRACE_INSTRUMENT ? 0 : KTRACE_GRP_ALL; /* or calls would flood the early ring */
    config.clock_zero = first_tick;
    config.clock_hz = kernel->clock_hz;
    config.pin_boot = true;
#if defined(KTRACE_ARCH) && !defined(KTRACE_CLOCK)
    config.clock_hz = config.clock_hz != 0 ? config.clock_hz : ktrace_arch_clock_hz();
#endif
    const int32_t status = ktrace_init_rings(&config);
    return KTRACE_INSTRUMENT && status == KTRACE_OK ? ktrace_start(KTRACE_GRP_ALL, KTRACE_ONESHOT)
                                                    : status;
}

static void *boot_locate(void *slot, int64_t offset, uint64_t size)
{
    void *memory = (void *)((uintptr_t)slot + (uintptr_t)offset);

    if ((uint64_t)offset < boot.slot_size) {
        return size <= boot.slot_size - (uint64_t)offset ? memory : NULL;
    }
    return boot.claim != NULL && size == (size_t)size && boot.claim(memory, (size_t)size) ? memory
                                                                                          : NULL;
}

void ktrace_find_previous(bool (*claim)(void *memory, size_t size))
{
    const unsigned id = ktrace_image.root->header.boot_id - 1;

    if (id == 0) {
        return;
    }
    boot.claim = claim;
    const int32_t damaged = ktrace_recover(&boot.previous, boot_locate, boot_slot(id));
    boot.has_previous = damaged >= 0 && boot.previous.header.boot_id == id;
    if (!boot.has_previous) {
        ktrace_say("warning: the trace of boot %u did not survive the reset", id);
    } else if (damaged > 0) {
        ktrace_say("warning: %d parts of the trace of boot %u did not survive the reset",
                   (int)damaged, id);
    } else {
        ktrace_say("the trace of boot %u is kept", id);
    }
}

struct ktrace_root *ktrace_previous_root(void)
{
    return boot.has_previous ? &boot.previous : NULL;
}

/* Buffers leave some of the heap for rules and syscalls. */
static size_t boot_largest(void)
{
    const size_t spared = boot.slot_size / 8 < 0x80000 ? boot.slot_size / 8 : 0x80000;

    return boot.largest() > spared ? boot.largest() - spared : 0;
}

#ifdef KTRACE_ARCH
void ktrace_synchronize_cpus(void)
{
    ktrace_meet_cpus(ktrace_glue.kernel != NULL ? ktrace_glue.kernel->interrupt_cpus : NULL, NULL,
                     NULL);
}
#define BOOT_SYNCHRONIZE ktrace_synchronize_cpus
#else
#define BOOT_SYNCHRONIZE NULL
#endif

void ktrace_describe_kernel(void)
{
    const struct ktrace_kernel *kernel = ktrace_glue.kernel;
    struct ktrace_inspector inspector;

    ktrace_describe_events();
#ifdef KTRACE_ARCH
    ktrace_describe("arch " KTRACE_ARCH);
#endif
    inspector.context = kernel->context;
    inspector.backtrace = kernel->stack_top != NULL ? ktrace_backtrace : NULL;
    ktrace_use_inspector(&inspector);
#ifdef KTRACE_ARCH_FRAME_OFFSET
    ktrace_sample_callers = ktrace_interrupted_callers;
#endif
    if (!kernel->own_heap) {
        ktrace_use_array_as_heap((uint8_t *)ktrace_image.root + boot.trace_size,
                                 boot.slot_size - boot.trace_size, BOOT_SYNCHRONIZE);
        boot.largest = ktrace_heap.largest;
        ktrace_heap.largest = boot_largest;
        ktrace_find_previous(NULL);
    }
}

int32_t ktrace_start_kernel(const struct ktrace_kernel *kernel, uint64_t first_tick)
{
    const int32_t status = ktrace_start_kernel_rings(kernel, first_tick);

    if (status == KTRACE_OK) {
        ktrace_describe_kernel();
    } else {
        ktrace_say("warning: ktrace cannot start (%d): give it its events, and 64 KiB or more on a "
                   "multiple of 8",
                   (int)status);
    }
    return status;
}

void ktrace_apply_boot_settings(uint32_t cpus, const char *settings, size_t size,
                                struct ktrace_text *messages)
{
    if (cpus > KTRACE_MAX_CPUS) {
        ktrace_say("warning: KTRACE_MAX_CPUS is %u, and there are %u CPUs", KTRACE_MAX_CPUS + 0U,
                   (unsigned)cpus);
    }
    if (cpus > 1 && ktrace_heap.allocate != NULL && ktrace_heap.synchronize == NULL) {
        ktrace_say("warning: with several CPUs, changing settings later needs a pack, or a heap "
                   "with `synchronize`");
    }
    ktrace_set_at_boot(cpus, settings, size, messages);
    /* Warnings about the settings themselves must not trip traceoff_on_warning. */
    ktrace_say_messages(messages);
    ktrace_glue.applied = true;
}

void ktrace_apply_command_line(uint32_t cpus, const char *command_line)
{
    static char warnings[1024];
    static struct ktrace_options options;
    KTRACE_TEXT_IN(messages, warnings);
    struct ktrace_span rest;
    uint64_t unused = 0;

    if (ktrace_image.root == NULL) {
        return;
    }
    ktrace_span_of(&rest, command_line != NULL ? command_line : "");
    ktrace_take(&rest, KTRACE_BYTE_ORDER_MARK);
    ktrace_describe("cmdline %.*s", KTRACE_SHOW(&rest));
    /* No word's lines are longer than this: a probe of four characters gives about seventy. */
    const size_t capacity = 256 + 20 * rest.size;
    options.settings.data = ktrace_allocate(capacity);
    options.settings.capacity = options.settings.data != NULL ? capacity : 0;
    options.messages = &messages;
    options.switches = &ktrace_glue.switches;
    options.at_boot = true;
    /* The default size, or in a small heap half of it. */
    const size_t half = ktrace_largest_allocation() / 2;
    ktrace_print(&options.settings, "ftrace.buffer_size=%llu",
                 (unsigned long long)ktrace_divide(
                     half >> 20 < BOOT_DEFAULT_MEBIBYTES ? half : BOOT_DEFAULT_MEBIBYTES << 20,
                     cpus + !cpus, &unused));
    ktrace_end_line(&options, KTRACE_PHASE_RINGS);
    ktrace_apply_words(&options, &rest);
    if (options.overflowed) {
        ktrace_say("warning: the tracing options are ignored, for want of a heap");
    }
    ktrace_say_messages(&messages);
    ktrace_apply_boot_settings(cpus, options.settings.data, options.settings.size, &messages);
    ktrace_free(options.settings.data, capacity);
}

void ktrace_boot_done(void)
{
    const char *instance = ktrace_glue.switches.boot_snapshot;
    char line[KTRACE_INSTANCE_NAME_SIZE + sizeof("ftrace.instance..snapshot")];
    KTRACE_TEXT_IN(setting, line);

    if (ktrace_image.root == NULL) {
        return;
    }
    ktrace_end_of_boot();
    ktrace_describe("milestone user %llu", (unsigned long long)ktrace_now());
    if (instance[0] != '\0') {
        ktrace_print(&setting, "ftrace.instance.%s.snapshot", instance);
        if (ktrace_set(line, setting.size, 0, NULL) != KTRACE_OK) {
            ktrace_say("warning: ftrace_boot_snapshot: no snapshot of '%s' could be taken",
                       instance);
        }
    }
    ktrace_glue.booted = true;
    if (ktrace_glue.switches.dump_after_boot && !ktrace_glue.kernel->late_dump) {
        ktrace_dump(false);
    }
}

#endif
