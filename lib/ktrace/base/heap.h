/* The memory of instances, rules and function sites. */
#ifndef KTRACE_HEAP_H
#define KTRACE_HEAP_H

#include "../include/ktrace.h"

#define KTRACE_HEAP_GRAIN 16U

/* All NULL until the port gives one. */
extern struct ktrace_heap ktrace_heap;

/* Fills in the allocator of `heap`: first fit in one array. */
void ktrace_make_array_heap(struct ktrace_heap *heap, void *memory, size_t size);

/* The memory is zeroed. NULL if there is not enough. */
void *ktrace_allocate(size_t size);
void ktrace_free(void *memory, size_t size);

static inline size_t ktrace_largest_allocation(void)
{
    return ktrace_heap.largest != NULL ? ktrace_heap.largest() : 0;
}

#endif
