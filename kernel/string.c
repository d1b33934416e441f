#include "string.h"

#include <stdint.h>

#include "ktrace/base/bytes.h"

void *memcpy(void *to, const void *from, size_t size)
{
    ktrace_copy(to, from, size);
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to <= (uintptr_t)from) {
        return memcpy(to, from, size);
    }
    while (size-- > 0) {
        ((volatile uint8_t *)to)[size] = ((const uint8_t *)from)[size];
    }
    return to;
}

void *memset(void *memory, int value, size_t size)
{
    if (value == 0) {
        ktrace_zero(memory, size);
        return memory;
    }
    for (size_t i = 0; i < size; i++) {
        ((volatile uint8_t *)memory)[i] = (uint8_t)value;
    }
    return memory;
}

int memcmp(const void *first, const void *second, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const int difference = ((const uint8_t *)first)[i] - ((const uint8_t *)second)[i];
        if (difference != 0) {
            return difference;
        }
    }
    return 0;
}

size_t strlen(const char *text)
{
    size_t size = 0;

    while (text[size] != '\0') {
        size++;
    }
    return size;
}
