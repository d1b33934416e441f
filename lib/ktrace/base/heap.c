/* Where the settings get memory: the caller's allocator, or first fit in one array. */
#include "../settings/draft.h"
#include "bytes.h"

#if KTRACE_SETTINGS

#define HEAP_GRAIN 16U

/* Free pieces, in address order. */
struct heap_piece {
    struct heap_piece *next;
    size_t size;
};

static struct heap_piece *heap_pieces;

static size_t heap_round(size_t size)
{
    return (size + HEAP_GRAIN - 1) / HEAP_GRAIN * HEAP_GRAIN;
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

static void heap_release(void *memory, size_t size)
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

int32_t ktrace_use_heap(const struct ktrace_heap *heap)
{
    if (heap->allocate == NULL || heap->release == NULL || heap->largest == NULL ||
        (heap->synchronize == NULL && ktrace_state.cpu_count > 1)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (ktrace_settings.heap.allocate != NULL) {
        return KTRACE_ERR_BAD_STATE;
    }
    ktrace_copy(&ktrace_settings.heap, heap, sizeof(*heap));
    ktrace_state.synchronize = heap->synchronize;
    return KTRACE_OK;
}

int32_t ktrace_use_array_as_heap(void *memory, size_t size, void (*synchronize)(void))
{
    struct ktrace_heap heap;

    if ((uintptr_t)memory % 8 != 0 || size < HEAP_GRAIN) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    heap.allocate = heap_allocate;
    heap.release = heap_release;
    heap.largest = heap_largest;
    heap.synchronize = synchronize;
    const int32_t status = ktrace_use_heap(&heap);
    if (status == KTRACE_OK) {
        heap_pieces = NULL;
        heap_release(memory, size / HEAP_GRAIN * HEAP_GRAIN);
    }
    return status;
}

#endif
