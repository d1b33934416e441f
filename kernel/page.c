/* A bitmap of free pages, since trace buffers must be contiguous and of any size. */
#include "page.h"

#include "boot.h"
#include "cpu.h"

#define PAGE_LIMIT (PHYSICAL_LIMIT / PAGE_SIZE)

static struct spinlock page_lock;
static uint64_t free_bits[PAGE_LIMIT / 64];
static uint64_t whole_words[PAGE_LIMIT / 64 / 64]; /* which of those have all their pages free */
static size_t lowest_free;
static size_t page_end;
static size_t total_count;
static size_t free_count;

/* The first page from `page` up to `end` that is free, or that is not; else `end`. */
INLINE size_t next_page(size_t page, size_t end, bool free)
{
    for (; page < end; page = (page | 63) + 1) {
        const uint64_t bits = (free ? free_bits[page / 64] : ~free_bits[page / 64]) >> page % 64;
        if (bits != 0) {
            page += (size_t)__builtin_ctzll(bits);
            break;
        }
        if (!free) {
            /* Skips the words after this one that are wholly free. */
            const uint64_t later = ~whole_words[page / 4096] >> page / 64 % 64 >> 1;
            page = later != 0 ? page + 64 * (size_t)__builtin_ctzll(later) : page | 4095;
        }
    }
    return page < end ? page : end;
}

INLINE void mark_pages(size_t page, size_t end, bool free)
{
    while (page < end) {
        if (page % 4096 == 0 && end - page >= 4096) {
            for (size_t word = page / 64; word < page / 64 + 64; word++) {
                free_bits[word] = free ? UINT64_MAX : 0;
            }
            whole_words[page / 4096] = free ? UINT64_MAX : 0;
            page += 4096;
            continue;
        }
        const size_t count = end - page < 64 - page % 64 ? end - page : 64 - page % 64;
        const uint64_t mask = UINT64_MAX >> (64 - count) << page % 64;
        free_bits[page / 64] = (free_bits[page / 64] & ~mask) | (free ? mask : 0);
        const uint64_t bit = 1UL << page / 64 % 64;
        whole_words[page / 4096] =
            (whole_words[page / 4096] & ~bit) | (free_bits[page / 64] == UINT64_MAX ? bit : 0);
        page += count;
    }
}

static void reserve(uint64_t start, uint64_t end)
{
    mark_pages(start / PAGE_SIZE, pages_for(end) < page_end ? pages_for(end) : page_end, false);
}

/* Steps through the runs of free pages. Start with both at 0. */
INLINE bool next_run(size_t *start, size_t *end)
{
    *start = next_page(*end > lowest_free ? *end : lowest_free, page_end, true);
    *end = next_page(*start, page_end, false);
    return *start < page_end;
}

void page_init(void)
{
    for (size_t i = 0; i < boot_info.memory_count; i++) {
        const struct range *range = &boot_info.memory[i];
        const size_t start = pages_for(range->start);
        const size_t end = (range->end < PHYSICAL_LIMIT ? range->end : PHYSICAL_LIMIT) / PAGE_SIZE;
        if (start < end) {
            mark_pages(start, end, true);
            total_count += end - start;
            page_end = end > page_end ? end : page_end;
        }
    }
    /* Below the kernel lies what firmware uses, and rewrites at a reset. */
    lowest_free = KERNEL_PHYSICAL / PAGE_SIZE;
    reserve(KERNEL_PHYSICAL, KERNEL_PHYSICAL + KERNEL_SPACE + RECOVERY_AREA_SIZE);
    reserve(boot_info.initrd.start, boot_info.initrd.end);
    for (size_t i = 0; i < boot_info.reserved_count; i++) {
        reserve(boot_info.reserved[i].start, boot_info.reserved[i].end);
    }
    for (size_t start = 0, end = 0; next_run(&start, &end);) {
        free_count += end - start;
    }
}

static void *take_pages(size_t page, size_t count)
{
    mark_pages(page, page + count, false);
    free_count -= count;
    KTRACE(mm_page_alloc, (uint32_t)page, (uint32_t)count);
    return physical_to_kernel(page * PAGE_SIZE);
}

void *page_alloc(size_t count)
{
    const uintptr_t saved = spin_lock(&page_lock);
    void *memory = NULL;

    lowest_free = next_page(lowest_free, page_end, true);
    for (size_t start = lowest_free; memory == NULL && start + count <= page_end;) {
        const size_t end = next_page(start, start + count, false);
        memory = end == start + count ? take_pages(start, count) : NULL;
        start = memory == NULL ? next_page(end, page_end, true) : start;
    }
    spin_unlock(&page_lock, saved);
    return memory;
}

void *page_alloc_high(size_t count)
{
    const uintptr_t saved = spin_lock(&page_lock);
    size_t found = 0;

    for (size_t start = 0, end = 0; next_run(&start, &end);) {
        found = end - start >= count ? end - count : found;
    }
    void *memory = found != 0 ? take_pages(found, count) : NULL;
    spin_unlock(&page_lock, saved);
    return memory;
}

bool page_claim(uint64_t start, uint64_t size)
{
    const uintptr_t saved = spin_lock(&page_lock);
    const size_t page = start / PAGE_SIZE;
    const size_t end =
        start < PHYSICAL_LIMIT && size < PHYSICAL_LIMIT ? pages_for(start + size) : 0;
    const bool free =
        page >= lowest_free && page < end && end <= page_end && next_page(page, end, false) == end;

    if (free) {
        take_pages(page, end - page);
    }
    spin_unlock(&page_lock, saved);
    return free;
}

void page_free(void *memory, size_t count)
{
    const uintptr_t saved = spin_lock(&page_lock);
    const size_t page = kernel_to_physical(memory) / PAGE_SIZE;

    KTRACE(mm_page_free, (uint32_t)page, (uint32_t)count);
    mark_pages(page, page + count, true);
    free_count += count;
    lowest_free = page < lowest_free ? page : lowest_free;
    spin_unlock(&page_lock, saved);
}

size_t page_total_count(void)
{
    return total_count;
}

size_t page_free_count(void)
{
    return KTRACE_LOAD(free_count);
}

size_t page_longest_run(void)
{
    const uintptr_t saved = spin_lock(&page_lock);
    size_t longest = 0;

    for (size_t start = 0, end = 0; next_run(&start, &end);) {
        longest = end - start > longest ? end - start : longest;
    }
    spin_unlock(&page_lock, saved);
    return longest;
}
