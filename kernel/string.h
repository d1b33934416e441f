/* The few libc functions that compilers call by themselves, for the kernel and user programs. */
#ifndef KERNEL_STRING_H
#define KERNEL_STRING_H

#include <stddef.h>

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *memory, int value, size_t size);
int memcmp(const void *first, const void *second, size_t size);
size_t strlen(const char *text);

#endif
