/* Writing to code. This file has no function sites. */
#include "arm.h"

extern uint64_t kernel_page_table[512];

uint8_t *arch_alias_text(uintptr_t address)
{
    volatile uint64_t *entry = &kernel_page_table[ALIAS_PAGE];
    const uintptr_t alias = KERNEL_OFFSET + KERNEL_PHYSICAL + ALIAS_PAGE * 4096UL;

    *entry = 0;
    __asm__ volatile("dsb ishst; tlbi vaae1is, %0; dsb ish" : : "r"(alias << 8 >> 20) : "memory");
    if (address != 0) {
        *entry = ((address - KERNEL_OFFSET) & ARCH_ENTRY_ADDRESS) | ARM_PAGE | ARM_NO_EXECUTE;
    }
    __asm__ volatile("dsb ishst; isb" : : : "memory");
    return (uint8_t *)alias;
}

/* The program runs at another address, so all instruction caches are emptied. */
void arch_sync_instructions(const void *memory, size_t size)
{
    KTRACE_ARCH_EACH_LINE("dc cvau", 16, (uintptr_t)memory, size);
    __asm__ volatile("dsb ish; ic ialluis; dsb ish" : : : "memory");
}
