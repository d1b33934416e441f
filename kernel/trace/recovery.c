/*
 * The recovery area has two slots, which boots use in turn, so that a boot's first event does not
 * overwrite the trace of the boot before. Each holds a root, the metadata and the early ring.
 */
#include "kernel/console.h"
#include "kernel/page.h"
#include "trace.h"

#define RECOVERY_SLOT_SIZE (RECOVERY_AREA_SIZE / 2)
#define EARLY_RING_SIZE 0x8000UL

static uint32_t boot_id;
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
    on_panic = trace_panic;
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

size_t trace_previous_pages(void)
{
    return previous_pages;
}
