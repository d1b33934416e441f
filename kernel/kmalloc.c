/* A free list for each power of two up to half a page; larger objects get pages of their own. */
#include "cpu.h"
#include "page.h"
#include "string.h"

#define SMALLEST 32UL
#define CLASSES 7

struct free_object {
    struct free_object *next;
};

static struct spinlock heap_lock;
static struct free_object *free_lists[CLASSES];

INLINE size_t size_class(size_t size)
{
    size_t order = 0;

    while (order < CLASSES && SMALLEST << order < size) {
        order += 1;
    }
    return order;
}

INLINE void push_object(size_t order, void *memory)
{
    struct free_object *object = memory;

    object->next = free_lists[order];
    free_lists[order] = object;
}

static void *take_object(size_t order)
{
    const uintptr_t saved = spin_lock(&heap_lock);
    uint8_t *page = free_lists[order] == NULL ? page_alloc(1) : NULL;

    for (size_t at = 0; page != NULL && at < PAGE_SIZE; at += SMALLEST << order) {
        push_object(order, page + at);
    }
    struct free_object *object = free_lists[order];
    if (object != NULL) {
        free_lists[order] = object->next;
    }
    spin_unlock(&heap_lock, saved);
    return object;
}

void *kmalloc(size_t size)
{
    const size_t order = size_class(size);
    void *memory = order < CLASSES ? take_object(order) : page_alloc(pages_for(size));

    if (memory != NULL) {
        memset(memory, 0, size);
        KTRACE(kmalloc, trace_caller(), (uintptr_t)memory, (uint32_t)size,
               (uint32_t)(order < CLASSES ? SMALLEST << order : pages_for(size) * PAGE_SIZE));
    }
    return memory;
}

void kfree(void *memory, size_t size)
{
    const size_t order = size_class(size);

    if (memory == NULL) {
        return;
    }
    KTRACE(kfree, trace_caller(), (uintptr_t)memory);
    if (order == CLASSES) {
        page_free(memory, pages_for(size));
        return;
    }
    const uintptr_t saved = spin_lock(&heap_lock);
    push_object(order, memory);
    spin_unlock(&heap_lock, saved);
}
