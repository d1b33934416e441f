#ifndef ARCH_INLINE_H
#define ARCH_INLINE_H

#include "addresses.h"

#define ARCH_ENTRY_ADDRESS 0x000ffffffffff000UL

#define X86_INTERRUPT_FLAG 0x200UL
#define X86_PRESENT 0x1UL
#define X86_WRITABLE 0x2UL
#define X86_USER 0x4UL
#define X86_NO_EXECUTE (1UL << 63)

struct syscall_frame {
    uint64_t number;
    uint64_t arguments[5];
};

INLINE void arch_unmask_interrupts(void)
{
    __asm__ volatile("sti" : : : "memory");
}

/* Word-sized, so that indexing with it takes no widening. */
INLINE size_t arch_cpu_index(void)
{
    size_t index;
    __asm__ volatile("movq %%gs:%c1, %0" : "=r"(index) : "i"(CPU_INDEX));
    return index;
}

/* Called and left with interrupts masked. */
INLINE void arch_wait_for_interrupt(void)
{
    __asm__ volatile("sti; hlt; cli" : : : "memory");
}

INLINE uintptr_t arch_here(void)
{
    uintptr_t here;
    __asm__ volatile("leaq 0(%%rip), %0" : "=r"(here));
    return here;
}

INLINE void arch_device_fence(void)
{
    __asm__ volatile("mfence" : : : "memory");
}

INLINE uint64_t arch_table_entry(uint64_t address)
{
    return address | X86_PRESENT | X86_WRITABLE | X86_USER;
}

INLINE uint64_t arch_user_entry(uint64_t address, bool writable, bool executable)
{
    return address | X86_PRESENT | X86_USER | (writable ? X86_WRITABLE : 0) |
           (executable ? 0 : X86_NO_EXECUTE);
}

#endif
