/* The GICv3: each CPU has a redistributor in memory, and its interface in system registers. */
#include "arm.h"
#include "kernel/console.h"

enum gic_v3_register {
    GROUPS = 0x080, /* of the distributor, and of a redistributor's second frame */
    DISTRIBUTOR_ROUTES = 0x6000,
    REDISTRIBUTOR_TYPE = 0x008,
    REDISTRIBUTOR_AFFINITY = 0x00c,
    REDISTRIBUTOR_WAKER = 0x014,
};

#define FRAME 0x10000UL
#define AFFINITY_ROUTING 0x10U
#define GROUP_1_ON 0x2U
#define WRITE_PENDING 0x80000000U
#define HAS_VIRTUAL_FRAMES 0x2U
#define IS_LAST 0x10U
#define CHILDREN_ASLEEP 0x4U

INLINE volatile uint32_t *word_at(uint64_t address)
{
    return physical_to_kernel(address);
}

static void init_v3(void)
{
    *gic_distributor(GIC_CONTROL) = AFFINITY_ROUTING | GROUP_1_ON;
    while (*gic_distributor(GIC_CONTROL) & WRITE_PENDING) {
    }
}

static uint64_t find_redistributor(uint64_t id)
{
    const uint32_t affinity = (uint32_t)(id >> 32 << 24 | (id & 0xffffff));
    uint64_t base = platform.gic_cpu;

    while (*word_at(base + REDISTRIBUTOR_AFFINITY) != affinity) {
        const uint32_t type = *word_at(base + REDISTRIBUTOR_TYPE);
        if (type & IS_LAST) {
            panic("the GIC has no redistributor for CPU %u", arch_cpu());
        }
        base += (type & HAS_VIRTUAL_FRAMES ? 4 : 2) * FRAME;
    }
    return base;
}

static void init_v3_cpu(uint32_t interrupts)
{
    const uint64_t base = find_redistributor(platform.cpu_ids[arch_cpu()]);

    *word_at(base + REDISTRIBUTOR_WAKER) = 0;
    while (*word_at(base + REDISTRIBUTOR_WAKER) & CHILDREN_ASLEEP) {
    }
    *word_at(base + FRAME + GROUPS) = interrupts;
    *word_at(base + FRAME + GIC_ENABLE) = interrupts;
    WRITE_REGISTER("icc_sre_el1", READ_REGISTER("icc_sre_el1") | 1);
    __asm__ volatile("isb");
    WRITE_REGISTER("icc_pmr_el1", 0xff);
    WRITE_REGISTER("icc_ctlr_el1", 0); /* the end of an interrupt also deactivates it */
    WRITE_REGISTER("icc_igrpen1_el1", 1);
    __asm__ volatile("isb");
}

static void stop_v3_cpu(void)
{
    WRITE_REGISTER("icc_igrpen1_el1", 0);
}

static void route_v3(uint32_t irq)
{
    gic_distributor(GROUPS)[irq / 32] |= 1U << irq % 32;
    ((volatile uint64_t *)gic_distributor(DISTRIBUTOR_ROUTES))[irq] = platform.cpu_ids[0];
}

static void send_v3(uint32_t cpu, uint32_t irq)
{
    const uint64_t id = platform.cpu_ids[cpu];
    const uint64_t cluster =
        (id >> 32 & 0xff) << 48 | (id >> 16 & 0xff) << 32 | (id >> 8 & 0xff) << 16;

    WRITE_REGISTER("icc_sgi1r_el1", cluster | (id >> 4 & 0xf) << 44 | irq << 24 | 1U << (id & 0xf));
    __asm__ volatile("isb");
}

static NO_SITE uint32_t acknowledge_v3(void)
{
    const uint32_t irq = (uint32_t)READ_REGISTER("icc_iar1_el1");

    __asm__ volatile("dsb sy" : : : "memory"); /* before the handler reads what the sender wrote */
    return irq;
}

static NO_SITE void end_v3(uint32_t acknowledged)
{
    WRITE_REGISTER("icc_eoir1_el1", acknowledged);
}

const struct gic gic_v3 = {init_v3, init_v3_cpu,    stop_v3_cpu, route_v3,
                           send_v3, acknowledge_v3, end_v3};
