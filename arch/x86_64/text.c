/* Writing to code. This file has no function sites. */
#include "x86.h"

extern uint64_t kernel_page_table[512];

uint8_t *arch_alias_text(uintptr_t address)
{
    const uint64_t page = (address - KERNEL_OFFSET) & ARCH_ENTRY_ADDRESS;
    uint8_t *alias = (uint8_t *)(KERNEL_OFFSET + KERNEL_PHYSICAL + ALIAS_PAGE * 4096UL);

    kernel_page_table[ALIAS_PAGE] =
        address != 0 ? page | X86_PRESENT | X86_WRITABLE | X86_NO_EXECUTE : 0;
    __asm__ volatile("invlpg (%0)" : : "r"(alias) : "memory");
    return alias;
}

void arch_sync_instructions(const void *memory, size_t size)
{
    /* The instruction cache follows stores by itself. */
    (void)memory;
    (void)size;
}
