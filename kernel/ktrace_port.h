/* This kernel's KTRACE_CONFIG: its build switches and its port of lib/ktrace. */
#ifndef KERNEL_KTRACE_PORT_H
#define KERNEL_KTRACE_PORT_H

#include "kernel/arch.h"

#define KTRACE_MAX_CPUS MAX_CPUS
#define KTRACE_FUNCTIONS 1
#define KTRACE_INLINE_PORT

INLINE uintptr_t ktrace_port_mask_interrupts(void)
{
    return arch_mask_interrupts();
}

INLINE void ktrace_port_restore_interrupts(uintptr_t saved)
{
    arch_restore_interrupts(saved);
}

INLINE size_t ktrace_port_cpu(void)
{
    return arch_cpu_index();
}

INLINE uint64_t ktrace_port_clock(void)
{
    return arch_clock();
}

#endif
