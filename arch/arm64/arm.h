/* What the files of this architecture share. */
#ifndef ARCH_ARM_H
#define ARCH_ARM_H

#include "kernel/arch.h"

/* What differs between the versions of the interrupt controller. */
struct gic {
    void (*init)(void);
    void (*init_cpu)(uint32_t interrupts); /* a bit for each of the CPU's own to enable */
    void (*stop_cpu)(void);
    void (*route_to_first_cpu)(uint32_t irq);
    void (*send)(uint32_t cpu, uint32_t irq);
    uint32_t (*acknowledge)(void);
    void (*end)(uint32_t acknowledged);
};

extern const struct gic gic_v2;
extern const struct gic gic_v3;

/* From the device tree. The boot CPU is first. */
struct platform {
    uint64_t uart;
    const struct gic *gic;
    uint64_t gic_distributor;
    uint64_t gic_cpu; /* version 2's CPU interface, or version 3's first redistributor */
    uint64_t cpu_ids[MAX_CPUS];
    bool psci_by_smc;
};

extern struct platform platform;

/* The distributor's registers that both versions have. */
#define GIC_CONTROL 0x000U
#define GIC_ENABLE 0x100U

INLINE volatile uint32_t *gic_distributor(uint32_t offset)
{
    return physical_to_kernel(platform.gic_distributor + offset);
}

void gic_interrupt(uintptr_t pc, uintptr_t frame_pointer);

#define READ_REGISTER(name)                              \
    __extension__({                                      \
        uint64_t value;                                  \
        __asm__ volatile("mrs %0, " name : "=r"(value)); \
        value;                                           \
    })
#define WRITE_REGISTER(name, value) \
    __asm__ volatile("msr " name ", %0" : : "r"((uint64_t)(value)) : "memory")

#endif
