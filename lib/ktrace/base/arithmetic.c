#include "../include/internal/arithmetic.h"

#include "../include/internal/types.h"

#if !KTRACE_NATIVE_ARITHMETIC
uint64_t ktrace_multiply(uint64_t first, uint64_t second)
{
    uint64_t product = 0;

    for (; second != 0; first <<= 1, second >>= 1) {
        __asm__("" : "+r"(second)); /* or clang may see the product, and call libgcc for it */
        product += second & 1 ? first : 0;
    }
    return product;
}

uint64_t ktrace_long_division(uint64_t dividend, uint64_t divisor, uint64_t *remainder)
{
    uint64_t rest = 0;

    for (int32_t bit = 0; bit < 64; bit++) {
        const bool carry = rest >> 63;
        rest = rest << 1 | dividend >> 63;
        dividend <<= 1;
        if (carry || rest >= divisor) {
            rest -= divisor;
            dividend |= 1;
        }
    }
    *remainder = rest;
    return dividend;
}
#endif
