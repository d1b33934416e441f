/* The GICv2: each CPU has an interface in memory. */
#include "arm.h"

enum gic_v2_register {
    INTERFACE_CONTROL = 0x000,
    INTERFACE_PRIORITY_MASK = 0x004,
    INTERFACE_ACKNOWLEDGE = 0x00c,
    INTERFACE_END = 0x010,
    DISTRIBUTOR_TARGETS = 0x800,
    DISTRIBUTOR_SEND = 0xf00,
};

/* Each CPU's bit in a list of targets. */
static uint8_t target_bits[MAX_CPUS];

INLINE volatile uint32_t *interface(enum gic_v2_register offset)
{
    return physical_to_kernel(platform.gic_cpu + offset);
}

static void init_v2(void)
{
    *gic_distributor(GIC_CONTROL) = 1;
}

static void init_v2_cpu(uint32_t interrupts)
{
    /* A CPU's own interrupts read as aimed at it. */
    target_bits[arch_cpu()] = (uint8_t)*gic_distributor(DISTRIBUTOR_TARGETS);
    *gic_distributor(GIC_ENABLE) = interrupts;
    *interface(INTERFACE_PRIORITY_MASK) = 0xff;
    *interface(INTERFACE_CONTROL) = 1;
}

static void stop_v2_cpu(void)
{
    *interface(INTERFACE_CONTROL) = 0;
}

static void route_v2(uint32_t irq)
{
    ((volatile uint8_t *)gic_distributor(DISTRIBUTOR_TARGETS))[irq] = target_bits[0];
}

static void send_v2(uint32_t cpu, uint32_t irq)
{
    /* With one CPU there are no target bits, and this mode means "myself". */
    *gic_distributor(DISTRIBUTOR_SEND) =
        (target_bits[cpu] != 0 ? (uint32_t)target_bits[cpu] << 16 : 2U << 24) | irq;
}

static NO_SITE uint32_t acknowledge_v2(void)
{
    return *interface(INTERFACE_ACKNOWLEDGE);
}

static NO_SITE void end_v2(uint32_t acknowledged)
{
    *interface(INTERFACE_END) = acknowledged;
}

const struct gic gic_v2 = {init_v2, init_v2_cpu,    stop_v2_cpu, route_v2,
                           send_v2, acknowledge_v2, end_v2};
