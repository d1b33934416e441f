#include "x86.h"

extern const uint64_t kernel_root[512];

void arch_init_root(uint64_t *root)
{
    root[256] = kernel_root[256];
    root[511] = kernel_root[511];
}

void arch_switch_root(const uint64_t *root)
{
    const uint64_t address =
        root != NULL ? kernel_to_physical(root) : (uintptr_t)kernel_root - KERNEL_OFFSET;

    __asm__ volatile("movq %0, %%cr3" : : "r"(address) : "memory");
}
