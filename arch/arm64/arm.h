/* What the files of this architecture share. */
#ifndef ARCH_ARM_H
#define ARCH_ARM_H

#include "kernel/arch.h"

/* From the device tree. The boot CPU is first. */
struct platform {
    uint64_t uart;
    uint64_t gic_distributor;
    uint64_t gic_cpu;
    uint64_t cpu_ids[MAX_CPUS];
    bool psci_by_smc;
};

extern struct platform platform;

void gic_interrupt(void);

#define READ_REGISTER(name)                              \
    __extension__({                                      \
        uint64_t value;                                  \
        __asm__ volatile("mrs %0, " name : "=r"(value)); \
        value;                                           \
    })
#define WRITE_REGISTER(name, value) \
    __asm__ volatile("msr " name ", %0" : : "r"((uint64_t)(value)) : "memory")

#endif
