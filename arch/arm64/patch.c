/*
 * A site is two instructions. The first always copies the return address to x9, so only the second
 * ever changes, between a no-op and a call.
 */
#include "arm.h"
#include "ktrace/include/functions.h"

#define MOVE_X30_TO_X9 0xaa1e03e9U
#define NO_OP 0xd503201fU
#define CALL 0x94000000U

extern uint64_t kernel_page_table[512];

void arch_describe_patcher(struct ktrace_patcher *patcher)
{
    static const char *const registers[] = {"x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8"};

    patcher->registers = registers;
    patcher->register_count = sizeof(registers) / sizeof(registers[0]);
    patcher->result_register = "x0";
    patcher->stack_offset = 12;
}

size_t arch_site_code(uintptr_t site, uintptr_t target, uint8_t *code)
{
    const uint32_t distance = (uint32_t)(target - (site + 4)) / 4 & 0x3ffffff;
    const uint32_t instructions[] = {MOVE_X30_TO_X9, target == 0 ? NO_OP : CALL | distance};

    __builtin_memcpy(code, instructions, sizeof(instructions));
    return sizeof(instructions);
}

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

void arch_sync_instructions(const void *memory, size_t size)
{
    const uintptr_t line = 4UL << (READ_REGISTER("ctr_el0") >> 16 & 15);

    for (uintptr_t at = (uintptr_t)memory & ~(line - 1); at < (uintptr_t)memory + size;
         at += line) {
        __asm__ volatile("dc cvau, %0" : : "r"(at) : "memory");
    }
    __asm__ volatile("dsb ish; ic ialluis; dsb ish" : : : "memory");
}

void arch_serialize(void)
{
    __asm__ volatile("isb" : : : "memory");
}
