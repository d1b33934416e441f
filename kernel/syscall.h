#ifndef KERNEL_SYSCALL_H
#define KERNEL_SYSCALL_H

#include "abi.h"
#include "arch.h"

/* Each takes its arguments in registers, where probes can see them, and ignores the spare ones. */
#define SYSCALL_PARAMETERS(a, b, c, d, e, ...)                                  \
    uint64_t a __attribute__((unused)), uint64_t b __attribute__((unused)),     \
        uint64_t c __attribute__((unused)), uint64_t d __attribute__((unused)), \
        uint64_t e __attribute__((unused))
#define SYSCALL(name, ...) \
    int64_t sys_##name(SYSCALL_PARAMETERS(__VA_ARGS__, spare1, spare2, spare3, spare4, 0))

#define SYSCALL_DECLARATION(name) \
    int64_t sys_##name(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
SYSCALL_LIST(SYSCALL_DECLARATION)

/* Copies `size` bytes that hold no zero, and ends them with one. False if they do not fit. */
bool copy_string_from_user(char *to, size_t capacity, uintptr_t from, size_t size);

#endif
