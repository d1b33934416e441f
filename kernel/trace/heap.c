/* The tracer's memory, and how much of RAM it may take. */
#include "kernel/page.h"
#include "trace.h"

#define SMALL_OBJECT 2048U
/* Kept free for programs, whatever buffers are asked for after the boot. */
#define WORKING_PAGES 1024U

static size_t spared; /* pages that no buffer may take */
static size_t kept;   /* pages of the previous boot's trace */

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
    const size_t available = page_free_count() > spared ? page_free_count() - spared : 0;
    const size_t longest = page_longest_run();

    return (available < longest ? available : longest) * PAGE_SIZE;
}

static bool claim_previous(void *memory, size_t size)
{
    const bool claimed = page_claim(kernel_to_physical(memory), size);

    kept += claimed ? pages_for(size) : 0;
    return claimed;
}

void trace_use_heap(void)
{
    static const struct ktrace_heap heap = {heap_allocate, heap_release, heap_largest,
                                            ktrace_synchronize_cpus};
    /* The boot leaves half of RAM free, but a kept trace counts toward that half. */
    const size_t half = page_total_count() / 2;

    ktrace_find_previous(claim_previous);
    spared = half > kept + WORKING_PAGES ? half - kept : WORKING_PAGES;
    ktrace_use_heap(&heap);
}

void trace_heap_end_boot(void)
{
    spared = WORKING_PAGES;
}
