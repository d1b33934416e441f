/* The syscall instruction, for user programs. */
#ifndef ARCH_USER_H
#define ARCH_USER_H

#include <stdint.h>

static inline int64_t arch_syscall(uint64_t number, uint64_t first, uint64_t second, uint64_t third,
                                   uint64_t fourth, uint64_t fifth)
{
    register uint64_t r10 __asm__("r10") = fourth;
    register uint64_t r8 __asm__("r8") = fifth;

    __asm__ volatile("syscall"
                     : "+a"(number), "+D"(first), "+S"(second), "+d"(third), "+r"(r10), "+r"(r8)
                     :
                     : "rcx", "r9", "r11", "memory", "cc");
    return (int64_t)number;
}

#endif
