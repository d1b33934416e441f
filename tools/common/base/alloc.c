#include "alloc.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory)
{
    if (memory == NULL) {
        errx(EXIT_FAILURE, "out of memory"); /* fatal() would allocate */
    }
    return memory;
}

void *alloc_zeroed(size_t count, size_t size)
{
    return checked(calloc(count != 0 ? count : 1, size));
}

void *alloc_resized(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count != 0 ? count : 1, size));
}

char *alloc_text(const char *text, size_t size)
{
    return checked(strndup(text, size));
}

char *copy_text(const char *text)
{
    return alloc_text(text, strlen(text));
}

void *alloc_doubled(void *items, size_t *capacity, size_t size)
{
    *capacity = *capacity != 0 ? 2 * *capacity : 2;
    return alloc_resized(items, *capacity, size);
}

/* qsort() may not be given the NULL of an empty array. */
void sort_items(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count != 0) {
        qsort(items, count, size, compare);
    }
}
