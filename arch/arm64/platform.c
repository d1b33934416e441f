/* The PL011, and PSCI. */
#include "arm.h"

#define UART_FLAGS 6 /* in words */
#define UART_FULL 0x20U

#define PSCI_CPU_ON 0xc4000003UL
#define PSCI_SYSTEM_OFF 0x84000008UL
#define PSCI_SYSTEM_RESET 0x84000009UL

extern const uint8_t secondary_entry[];

/* Where virt has its UART, for a panic before the device tree is read. */
struct platform platform = {.uart = 0x09000000};

void arch_console_put(char character)
{
    volatile uint32_t *uart = physical_to_kernel(platform.uart);

    while (uart[UART_FLAGS] & UART_FULL) {
    }
    uart[0] = (uint8_t)character;
}

static void psci_call(uint64_t function, uint64_t first, uint64_t second, uint64_t third)
{
    const bool by_smc = platform.psci_by_smc;
    register uint64_t x0 __asm__("x0") = function;
    register uint64_t x1 __asm__("x1") = first;
    register uint64_t x2 __asm__("x2") = second;
    register uint64_t x3 __asm__("x3") = third;

    __asm__ volatile("dsb sy; cbnz %w4, 1f; hvc #0; b 2f; 1: smc #0; 2:"
                     : "+r"(x0), "+r"(x1), "+r"(x2), "+r"(x3)
                     : "r"((uint32_t)by_smc)
                     : "memory");
}

void arch_start_cpu(uint32_t cpu, uintptr_t stack_top)
{
    psci_call(PSCI_CPU_ON, platform.cpu_ids[cpu], kernel_to_physical(secondary_entry),
              stack_top + cpu);
}

void arch_halt(void)
{
    /* A pending interrupt would end each wait at once. */
    arch_set_timer(UINT64_MAX);
    if (platform.gic != NULL) {
        platform.gic->stop_cpu();
    }
    for (;;) {
        __asm__ volatile("msr daifset, #2; wfi");
    }
}

void arch_power_off(void)
{
    psci_call(PSCI_SYSTEM_OFF, 0, 0, 0);
    arch_halt();
}

void arch_reset(void)
{
    psci_call(PSCI_SYSTEM_RESET, 0, 0, 0);
    arch_halt();
}
