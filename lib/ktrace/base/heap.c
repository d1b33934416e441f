#include "heap.h"

#include "bytes.h"

#if KTRACE_SETTINGS

/* Free pieces, in address order. */
struct heap_piece {
    struct heap_piece *next;
    size_t size;
};

struct ktrace_heap ktrace_heap;
static struct heap_piece *heap_pieces;

static size_t heap_round(size_t size)
{
    return (size + KTRACE_HEAP_GRAIN - 1) / KTRACE_HEAP_GRAIN * KTRACE_HEAP_GRAIN;
}

static void *heap_allocate(size_t size)
{
    size = heap_round(size);
    for (struct heap_piece **place = &heap_pieces; *place != NULL; place = &(*place)->next) {
        struct heap_piece *piece = *place;
        if (piece->size >= size) {
            piece->size -= size;
            *place = piece->size > 0 ? piece : piece->next;
            return (uint8_t *)piece + piece->size;
        }
    }
    return NULL;
}

static void heap_join_next(struct heap_piece *piece)
{
    if (piece != NULL && piece->next != NULL &&
        (uintptr_t)piece + piece->size == (uintptr_t)piece->next) {
        piece->size += piece->next->size;
        piece->next = piece->next->next;
    }
}

static void heap_free(void *memory, size_t size)
{
    struct heap_piece **place = &heap_pieces;
    struct heap_piece *before = NULL;
    struct heap_piece *piece = memory;

    for (; *place != NULL && *place < piece; place = &before->next) {
        before = *place;
    }
    piece->size = heap_round(size);
    piece->next = *place;
    *place = piece;
    heap_join_next(piece);
    heap_join_next(before);
}

static size_t heap_largest(void)
{
    size_t largest = 0;

    for (const struct heap_piece *piece = heap_pieces; piece != NULL; piece = piece->next) {
        largest = piece->size > largest ? piece->size : largest;
    }
    return largest;
}

void ktrace_make_array_heap(struct ktrace_heap *heap, void *memory, size_t size)
{
    heap->allocate = heap_allocate;
    heap->release = heap_free;
    heap->largest = heap_largest;
    heap_free(memory, size / KTRACE_HEAP_GRAIN * KTRACE_HEAP_GRAIN);
}

void *ktrace_allocate(size_t size)
{
    void *memory = ktrace_heap.allocate != NULL ? ktrace_heap.allocate(size) : NULL;

    if (memory != NULL) {
        ktrace_zero(memory, size);
    }
    return memory;
}

void ktrace_free(void *memory, size_t size)
{
    if (memory != NULL) {
        ktrace_heap.release(memory, size);
    }
}

#endif
