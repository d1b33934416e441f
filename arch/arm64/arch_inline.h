#ifndef ARCH_INLINE_H
#define ARCH_INLINE_H

#include "addresses.h"

#define ARCH_ENTRY_ADDRESS 0x0000fffffffff000UL

#define ARM_IRQ_MASKED 0x80UL

/* x0 to x8. */
struct syscall_frame {
    uint64_t arguments[5];
    uint64_t unused[3];
    uint64_t number;
};

INLINE void arch_unmask_interrupts(void)
{
    __asm__ volatile("msr daifclr, #2" : : : "memory");
}

/* Word-sized, so that indexing with it takes no widening. */
INLINE size_t arch_cpu_index(void)
{
    size_t index;
    __asm__ volatile("mrs %0, tpidr_el1" : "=r"(index));
    return index;
}

/* Called and left with interrupts masked. */
INLINE void arch_wait_for_interrupt(void)
{
    __asm__ volatile("wfi; msr daifclr, #2; isb; msr daifset, #2" : : : "memory");
}

INLINE uintptr_t arch_here(void)
{
    uintptr_t here;
    __asm__ volatile("adr %0, ." : "=r"(here));
    return here;
}

INLINE void arch_device_fence(void)
{
    __asm__ volatile("dsb sy" : : : "memory");
}

INLINE uint64_t arch_table_entry(uint64_t address)
{
    return address | ARM_TABLE;
}

INLINE uint64_t arch_user_entry(uint64_t address, bool writable, bool executable)
{
    return address | ARM_PAGE | ARM_USER | ARM_KERNEL_NO_EXECUTE | (writable ? 0 : ARM_READ_ONLY) |
           (executable ? 0 : ARM_USER_NO_EXECUTE);
}

#endif
