/* The syscall instruction, for user programs. */
#ifndef ARCH_USER_H
#define ARCH_USER_H

#include <stdint.h>

static inline int64_t arch_syscall(uint64_t number, uint64_t first, uint64_t second, uint64_t third,
                                   uint64_t fourth, uint64_t fifth)
{
    register uint64_t x8 __asm__("x8") = number;
    register uint64_t x0 __asm__("x0") = first;
    register uint64_t x1 __asm__("x1") = second;
    register uint64_t x2 __asm__("x2") = third;
    register uint64_t x3 __asm__("x3") = fourth;
    register uint64_t x4 __asm__("x4") = fifth;

    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return (int64_t)x0;
}

#endif
