/*
 * The pack for Cortex-M, in privileged mode. internal/arch_port.h says what a pack defines.
 *
 * The clock is the cycle counter, which ktrace_start_cpu() starts. An M0, M0+ or M23 has none, so
 * there it is SysTick, running free. If SysTick is your tick, or under QEMU, which has no cycle
 * counter, define KTRACE_CLOCK() to read a timer of the board, and KTRACE_CLOCK_BITS.
 */
#ifndef KTRACE_ARCH
#define KTRACE_ARCH_INLINE static inline __attribute__((always_inline, no_instrument_function))
#define KTRACE_ARCH "cortex-m"

#ifndef KTRACE_MAX_CPUS
#define KTRACE_MAX_CPUS 1
#endif

#ifndef KTRACE_CLOCK_BITS
#if __ARM_ARCH_ISA_THUMB == 2 || defined(KTRACE_CLOCK)
#define KTRACE_CLOCK_BITS 32
#else
#define KTRACE_CLOCK_BITS 24
#endif
#endif

#define KTRACE_ARCH_REGISTER(address) (*(volatile unsigned *)(address))

KTRACE_ARCH_INLINE unsigned long ktrace_arch_mask_interrupts(void)
{
    unsigned long saved;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(saved) : : "memory");
    return saved;
}

KTRACE_ARCH_INLINE void ktrace_arch_restore_interrupts(unsigned long saved)
{
    __asm__ volatile("msr primask, %0" : : "r"(saved) : "memory");
}

KTRACE_ARCH_INLINE int ktrace_arch_was_masked(unsigned long saved)
{
    return saved != 0;
}

KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock(void)
{
#if __ARM_ARCH_ISA_THUMB == 2
    return KTRACE_ARCH_REGISTER(0xe0001004); /* DWT_CYCCNT */
#else
    return ~KTRACE_ARCH_REGISTER(0xe000e018) & 0xffffff; /* SYST_CVR counts down */
#endif
}

/* It is the core's rate, which only the board knows. */
KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock_hz(void)
{
    return 0;
}

/* A chip with several cores numbers them in its own way: define KTRACE_CPU(). */
KTRACE_ARCH_INLINE unsigned long ktrace_arch_cpu_id(void)
{
    return 0;
}

KTRACE_ARCH_INLINE void ktrace_arch_start_cpu(unsigned cpu)
{
    (void)cpu;
#if defined(KTRACE_CLOCK)
#elif __ARM_ARCH_ISA_THUMB == 2
    KTRACE_ARCH_REGISTER(0xe000edfc) |= 1U << 24;        /* DEMCR.TRCENA */
    KTRACE_ARCH_REGISTER(0xe0001fb0) = 0xc5acce55;       /* DWT_LAR: unlocks it on an M7 */
    KTRACE_ARCH_REGISTER(0xe0001000) |= 1;               /* DWT_CTRL.CYCCNTENA */
#else
    KTRACE_ARCH_REGISTER(0xe000e014) = 0xffffff; /* SYST_RVR */
    KTRACE_ARCH_REGISTER(0xe000e018) = 0;
    KTRACE_ARCH_REGISTER(0xe000e010) = 5; /* SYST_CSR: on, at the core's rate */
#endif
}

KTRACE_ARCH_INLINE void ktrace_arch_relax(void)
{
    __asm__ volatile("yield" : : : "memory");
}

KTRACE_ARCH_INLINE void ktrace_arch_serialize(void)
{
    __asm__ volatile("isb" : : : "memory");
}

KTRACE_ARCH_INLINE void ktrace_arch_clean_data(unsigned long start, unsigned long size)
{
    /* CCR.DC is set only on a core whose data cache is on. DCCMVAC cleans a line. */
    for (unsigned long at = start & ~31UL;
         KTRACE_ARCH_REGISTER(0xe000ed14) & 1U << 16 && at < start + size; at += 32) {
        KTRACE_ARCH_REGISTER(0xe000ef68) = at;
    }
    __asm__ volatile("dsb" : : : "memory");
}

#endif
