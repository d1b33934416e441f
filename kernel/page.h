/* Physical pages, and small objects carved from them. All of it may be used in any context. */
#ifndef KERNEL_PAGE_H
#define KERNEL_PAGE_H

#include "abi.h"
#include "arch.h"

INLINE size_t pages_for(size_t bytes)
{
    return (bytes + PAGE_SIZE - 1) / PAGE_SIZE;
}

void page_init(void);

/* Contiguous and not cleared; NULL if there are none. */
void *page_alloc(size_t count);
/* The same from the top of memory, so that small lasting allocations do not split big holes. */
void *page_alloc_high(size_t count);
/* Takes exactly these pages, if all are free. */
bool page_claim(uint64_t start, uint64_t size);
void page_free(void *memory, size_t count);

size_t page_total_count(void);
size_t page_free_count(void);
size_t page_longest_run(void);

/* Cleared; NULL if there is no memory. */
void *kmalloc(size_t size);
void kfree(void *memory, size_t size);

#endif
