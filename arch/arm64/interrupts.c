/* Interrupts, through either version of the GIC, and the virtual timer. */
#include "arm.h"
#include "kernel/console.h"

#define IRQ_IPI 0U
#define IRQ_TIMER 27U
#define IRQ_MASK 0x3ffU
#define IRQ_SPURIOUS 1020U

uint64_t arch_measure_clock(void)
{
    return READ_REGISTER("cntfrq_el0");
}

void arch_init_interrupts(void)
{
    if (platform.gic == NULL) {
        panic("the device tree has no GICv2 or GICv3");
    }
    platform.gic->init();
}

void arch_init_cpu_interrupts(void)
{
    arch_switch_root(NULL); /* the identity map has done its job */
    arch_set_timer(UINT64_MAX);
    platform.gic->init_cpu(1U << IRQ_IPI | 1U << IRQ_TIMER);
}

void arch_enable_link_interrupt(uint32_t irq)
{
    platform.gic->route_to_first_cpu(irq);
    gic_distributor(GIC_ENABLE)[irq / 32] = 1U << irq % 32;
}

void arch_set_timer(uint64_t deadline)
{
    if (deadline != UINT64_MAX) {
        WRITE_REGISTER("cntv_cval_el0", deadline);
    }
    WRITE_REGISTER("cntv_ctl_el0", deadline != UINT64_MAX);
    __asm__ volatile("isb");
}

void arch_send_ipi(uint32_t cpu)
{
    arch_device_fence();
    platform.gic->send(cpu, IRQ_IPI);
}

void gic_interrupt(uintptr_t pc, uintptr_t frame_pointer)
{
    const uint32_t acknowledged = platform.gic->acknowledge();
    const uint32_t irq = acknowledged & IRQ_MASK;

    if (irq < IRQ_SPURIOUS) {
        entry_interrupt(irq == IRQ_IPI     ? INTERRUPT_IPI
                        : irq == IRQ_TIMER ? INTERRUPT_TIMER
                                           : INTERRUPT_LINK,
                        irq, pc, frame_pointer);
        platform.gic->end(acknowledged);
    }
}
