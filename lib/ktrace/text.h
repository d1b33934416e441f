/* Formatting and 64-bit arithmetic with no libc and no libgcc. This part needs no port. */
#ifndef KTRACE_TEXT_H
#define KTRACE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A buffer to print into. It stays zero-ended; `size` goes on counting what did not fit. */
struct ktrace_text {
    char *data;
    size_t size;
    size_t capacity;
};

/* Declares an empty text in an array. An initializer can become a call of memcpy. */
#define KTRACE_TEXT_IN(name, array) \
    struct ktrace_text name;        \
    (name).data = (array), (name).size = 0, (name).capacity = sizeof(array)

static inline bool ktrace_text_fits(const struct ktrace_text *text)
{
    return text->size < text->capacity;
}

/* Appends. Knows %s, %.*s, %c, and %d, %u and %x with or without `ll`. */
void ktrace_print(struct ktrace_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void ktrace_vprint(struct ktrace_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

bool ktrace_same_text(const char *first, const char *second);

#if UINTPTR_MAX == UINT64_MAX && !(defined(__riscv) && !defined(__riscv_mul))
#define KTRACE_NATIVE_ARITHMETIC 1

static inline uint64_t ktrace_multiply(uint64_t first, uint64_t second)
{
    return first * second;
}

static inline uint64_t ktrace_divide(uint64_t dividend, uint64_t divisor, uint64_t *remainder)
{
    *remainder = dividend % divisor;
    return dividend / divisor;
}
#else
#define KTRACE_NATIVE_ARITHMETIC 0
uint64_t ktrace_multiply(uint64_t first, uint64_t second);
uint64_t ktrace_divide(uint64_t dividend, uint64_t divisor, uint64_t *remainder);
#endif

#ifdef __cplusplus
}
#endif

#endif
