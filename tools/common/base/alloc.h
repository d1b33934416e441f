/* Allocation for code that has no better answer to a lack of memory than to exit. */
#ifndef TOOLS_BASE_ALLOC_H
#define TOOLS_BASE_ALLOC_H

#include <stddef.h>

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resized(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_text(const char *text, size_t size) __attribute__((returns_nonnull));
char *copy_text(const char *text) __attribute__((returns_nonnull));

/* A growing array. Pointers to its items last until the next push. */
#define ARRAY(type)      \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

void *alloc_doubled(void *items, size_t *capacity, size_t size) __attribute__((returns_nonnull));

#define ARRAY_PUSH(array, ...)                                                 \
    do {                                                                       \
        if ((array).items == NULL || (array).count == (array).capacity) {      \
            (array).items = alloc_doubled((array).items, &(array).capacity,    \
                                          sizeof(__typeof__(*(array).items))); \
        }                                                                      \
        (array).items[(array).count] = (__VA_ARGS__);                          \
        (array).count++;                                                       \
    } while (0)

#define ARRAY_FOR(item, array)                               \
    for (__typeof__(*(array).items) *(item) = (array).items; \
         (item) != NULL && (item) != (array).items + (array).count; (item)++)

void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

#define ARRAY_SORT(array, compare) \
    sort_items((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare)

#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__((array)[0])))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
