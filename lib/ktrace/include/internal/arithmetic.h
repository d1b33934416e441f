/* 64-bit multiplication and division with no libgcc. */
#ifndef KTRACE_ARITHMETIC_H
#define KTRACE_ARITHMETIC_H

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

#if __SIZEOF_POINTER__ == 8 && !(defined(__riscv) && !defined(__riscv_mul))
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
uint64_t ktrace_long_division(uint64_t dividend, uint64_t divisor, uint64_t *remainder);

static inline __attribute__((always_inline)) uint64_t
ktrace_divide(uint64_t dividend, uint64_t divisor, uint64_t *remainder)
{
    if (__builtin_constant_p(divisor) && (divisor & (divisor - 1)) == 0) {
        *remainder = dividend & (divisor - 1);
        return dividend >> __builtin_ctzll(divisor);
    }
    return ktrace_long_division(dividend, divisor, remainder);
}
#endif

#ifdef __cplusplus
}
#endif

#endif
