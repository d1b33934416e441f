/* The local and I/O APICs: interrupts, IPIs and starting CPUs. */
#include "kernel/string.h"
#include "x86.h"

#define APIC_ENABLED 0x100U
#define APIC_MASKED 0x10000U
#define APIC_DIVIDE_BY_1 0xbU
#define APIC_BUSY 0x1000U
#define APIC_INIT 0x4500U
#define APIC_START_UP 0x4600U
#define APIC_BASE_REGISTER 0x1bU
#define APIC_BASE_ON 0x800U
#define APIC_BASE_X2 0x400U
#define IO_APIC_PINS 24U
#define IO_APIC_LEVEL 0x8000U

extern const uint8_t start_code[];
extern const uint8_t start_code_end[];
extern uintptr_t starting_stack;
extern uint64_t starting_cpu;

/* UEFI may leave a CPU in x2APIC mode, and the only way back is through switching the APIC off. */
void apic_use_memory_interface(void)
{
    uint32_t low;
    uint32_t high;

    __asm__ volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(APIC_BASE_REGISTER));
    if (low & APIC_BASE_X2) {
        low &= ~(APIC_BASE_X2 | APIC_BASE_ON);
        __asm__ volatile("wrmsr" : : "a"(low), "d"(high), "c"(APIC_BASE_REGISTER));
        __asm__ volatile("wrmsr" : : "a"(low | APIC_BASE_ON), "d"(high), "c"(APIC_BASE_REGISTER));
    }
}

void arch_init_interrupts(void)
{
    out_byte(0x21, 0xff); /* mask both 8259s */
    out_byte(0xa1, 0xff);
    memcpy(physical_to_kernel(START_PAGE), start_code, (size_t)(start_code_end - start_code));
}

void arch_init_cpu_interrupts(void)
{
    apic_use_memory_interface();
    *apic(APIC_SPURIOUS) = APIC_ENABLED | VECTOR_SPURIOUS;
    *apic(APIC_LEGACY_PIN) = APIC_MASKED;
    *apic(APIC_TIMER_DIVIDER) = APIC_DIVIDE_BY_1;
    *apic(APIC_TIMER) = VECTOR_TIMER;
}

void apic_end_of_interrupt(void)
{
    *apic(APIC_END_OF_INTERRUPT) = 0;
}

static void apic_command(uint32_t cpu, uint32_t command)
{
    const uintptr_t saved = arch_mask_interrupts();

    *apic(APIC_DESTINATION) = (uint32_t)apic_ids[cpu] << 24;
    *apic(APIC_COMMAND) = command;
    while (*apic(APIC_COMMAND) & APIC_BUSY) {
        arch_relax();
    }
    arch_restore_interrupts(saved);
}

void arch_send_ipi(uint32_t cpu)
{
    apic_command(cpu, VECTOR_IPI);
}

void arch_start_cpu(uint32_t cpu, uintptr_t stack_top)
{
    starting_stack = stack_top;
    starting_cpu = cpu;
    apic_command(cpu, APIC_INIT);
    /* A CPU that is still busy with the INIT misses the first, and a started one ignores the
     * second. */
    apic_command(cpu, APIC_START_UP | START_PAGE >> 12);
    apic_command(cpu, APIC_START_UP | START_PAGE >> 12);
}

void arch_enable_link_interrupt(uint32_t irq)
{
    volatile uint32_t *io_apic = physical_to_kernel(io_apics[irq / IO_APIC_PINS]);
    const uint32_t entry = 0x10 + 2 * (irq % IO_APIC_PINS);

    io_apic[0] = entry + 1;
    io_apic[4] = (uint32_t)apic_ids[0] << 24;
    io_apic[0] = entry;
    io_apic[4] = IO_APIC_LEVEL | VECTOR_LINK;
}
