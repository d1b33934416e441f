/* A site is one five-byte no-op, or a call. */
#include "ktrace/include/functions.h"
#include "x86.h"

#define SITE_SIZE 5

extern uint64_t kernel_page_table[512];

void arch_describe_patcher(struct ktrace_patcher *patcher)
{
    static const char *const registers[] = {"di rdi", "si rsi", "dx rdx", "cx rcx", "r8", "r9"};

    patcher->registers = registers;
    patcher->register_count = sizeof(registers) / sizeof(registers[0]);
    patcher->result_register = "ax rax";
    patcher->stack_offset = 7;
}

size_t arch_site_code(uintptr_t site, uintptr_t target, uint8_t *code)
{
    const uint32_t distance = (uint32_t)(target - (site + SITE_SIZE));
    const uint64_t instruction = target == 0 ? 0x441f0f : 0xe8 | (uint64_t)distance << 8;

    __builtin_memcpy(code, &instruction, ARCH_MAX_SITE);
    return SITE_SIZE;
}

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

void arch_serialize(void)
{
    uint32_t leaf = 0;
    __asm__ volatile("cpuid" : "+a"(leaf) : : "ebx", "ecx", "edx", "memory");
}
