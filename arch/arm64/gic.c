/* The GICv2 and the virtual timer. */
#include "arm.h"
#include "kernel/console.h"

enum gic_register {
    GIC_CONTROL = 0x000, /* of the distributor, and of each CPU's interface */
    GIC_PRIORITY_MASK = 0x004,
    GIC_ACKNOWLEDGE = 0x00c,
    GIC_END = 0x010,
    GIC_ENABLE = 0x100,
    GIC_TARGETS = 0x800,
    GIC_SEND = 0xf00,
};

#define IRQ_IPI 0U
#define IRQ_TIMER 27U
#define IRQ_MASK 0x3ffU
#define IRQ_SPURIOUS 1020U

INLINE volatile uint32_t *distributor(enum gic_register offset)
{
    return physical_to_kernel(platform.gic_distributor + offset);
}

INLINE volatile uint32_t *interface(enum gic_register offset)
{
    return physical_to_kernel(platform.gic_cpu + offset);
}

uint64_t arch_measure_clock(void)
{
    return READ_REGISTER("cntfrq_el0");
}

void arch_init_interrupts(void)
{
    if (platform.gic_distributor == 0) {
        panic("there is no GICv2; start QEMU with -M virt,gic-version=2");
    }
    *distributor(GIC_CONTROL) = 1;
}

void arch_init_cpu_interrupts(void)
{
    arch_switch_root(NULL); /* the identity map has done its job */
    arch_set_timer(UINT64_MAX);
    *distributor(GIC_ENABLE) = 1U << IRQ_IPI | 1U << IRQ_TIMER;
    *interface(GIC_PRIORITY_MASK) = 0xff;
    *interface(GIC_CONTROL) = 1;
}

void arch_enable_link_interrupt(uint32_t irq)
{
    ((volatile uint8_t *)distributor(GIC_TARGETS))[irq] = 1;
    distributor(GIC_ENABLE)[irq / 32] = 1U << irq % 32;
}

void arch_set_timer(uint64_t deadline)
{
    if (deadline != UINT64_MAX) {
        WRITE_REGISTER("cntv_cval_el0", deadline);
    }
    WRITE_REGISTER("cntv_ctl_el0", deadline != UINT64_MAX);
    __asm__ volatile("isb");
}

/* On virt, a CPU's interface has the number of its id. */
void arch_send_ipi(uint32_t cpu)
{
    arch_device_fence();
    *distributor(GIC_SEND) = 0x10000U << (platform.cpu_ids[cpu] & 7) | IRQ_IPI;
}

void gic_interrupt(void)
{
    const uint32_t acknowledged = *interface(GIC_ACKNOWLEDGE);
    const uint32_t irq = acknowledged & IRQ_MASK;

    if (irq < IRQ_SPURIOUS) {
        entry_interrupt(irq == IRQ_IPI     ? INTERRUPT_IPI
                        : irq == IRQ_TIMER ? INTERRUPT_TIMER
                                           : INTERRUPT_LINK,
                        irq);
        *interface(GIC_END) = acknowledged;
    }
}
