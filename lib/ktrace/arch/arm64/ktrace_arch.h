/*
 * The pack for arm64, at EL1 or EL2. internal/arch_port.h says what a pack defines.
 * Function sites need -fpatchable-function-entry=2.
 */
#ifndef KTRACE_ARCH
#define KTRACE_ARCH_INLINE static inline __attribute__((always_inline, no_instrument_function))
#define KTRACE_ARCH "arm64"

KTRACE_ARCH_INLINE unsigned long ktrace_arch_mask_interrupts(void)
{
    unsigned long flags;
    __asm__ volatile("mrs %0, daif; msr daifset, #2" : "=r"(flags) : : "memory");
    return flags;
}

KTRACE_ARCH_INLINE void ktrace_arch_restore_interrupts(unsigned long saved)
{
    __asm__ volatile("msr daif, %0" : : "r"(saved) : "memory");
}

KTRACE_ARCH_INLINE int ktrace_arch_was_masked(unsigned long saved)
{
    return (saved & 0x80) != 0;
}

/* The barrier keeps an effect's time from preceding that of its cause. */
KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock(void)
{
    unsigned long ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock_hz(void)
{
    unsigned long hz;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hz));
    return hz;
}

KTRACE_ARCH_INLINE unsigned long ktrace_arch_cpu_id(void)
{
    unsigned long id;
    __asm__ volatile("mrs %0, mpidr_el1" : "=r"(id));
    return id;
}

KTRACE_ARCH_INLINE void ktrace_arch_start_cpu(unsigned cpu)
{
    (void)cpu;
}

KTRACE_ARCH_INLINE void ktrace_arch_relax(void)
{
    __asm__ volatile("yield" : : : "memory");
}

KTRACE_ARCH_INLINE void ktrace_arch_serialize(void)
{
    __asm__ volatile("isb" : : : "memory");
}

/* `shift` is where CTR_EL0 has the smallest line of the data or the instruction caches. */
KTRACE_ARCH_INLINE unsigned long ktrace_arch_line_size(unsigned shift)
{
    unsigned long type;
    __asm__ volatile("mrs %0, ctr_el0" : "=r"(type));
    return 4UL << (type >> shift & 15);
}

#define KTRACE_ARCH_EACH_LINE(instruction, shift, start, size)                          \
    for (unsigned long line = ktrace_arch_line_size(shift), at = (start) & ~(line - 1); \
         at < (start) + (size); at += line)                                             \
    __asm__ volatile(instruction ", %0" : : "r"(at) : "memory")

KTRACE_ARCH_INLINE void ktrace_arch_clean_data(unsigned long start, unsigned long size)
{
    KTRACE_ARCH_EACH_LINE("dc cvac", 16, start, size);
    __asm__ volatile("dsb sy" : : : "memory");
}

#define KTRACE_ARCH_FRAME_OFFSET 0

/* Takes off the signature of pointer authentication. Where there is none, XPACLRI is a no-op. */
#define KTRACE_ARCH_RETURN_ADDRESS(address) ktrace_arch_strip(address)

KTRACE_ARCH_INLINE unsigned long ktrace_arch_strip(unsigned long address)
{
    __asm__("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");
    return address;
}

/*
 * A site is two instructions. The first always copies the return address to x9, so a thread may be
 * preempted between them while the second changes from a no-op to a call.
 */
#define KTRACE_ARCH_SITE_SIZE 8
#define KTRACE_ARCH_CODE_UNIT unsigned int
#define KTRACE_ARCH_LANDING_PAD(word) (((word) & ~0xc0U) == 0xd503241f)
#define KTRACE_ARCH_IS_FRESH_SITE(code) ((code) == 0xd503201fd503201f)
#define KTRACE_ARCH_REGISTERS "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x30 lr"
#define KTRACE_ARCH_MORE_REGISTERS                                                             \
    "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21", "x22", \
        "x23", "x24", "x25", "x26", "x27", "x28", "x29 fp"
#define KTRACE_ARCH_RESULT_REGISTER "x0"
#define KTRACE_ARCH_STACK_OFFSET 12
#define KTRACE_ARCH_SLOT_OFFSET 9

KTRACE_ARCH_INLINE unsigned long long ktrace_arch_site_code(unsigned long site, unsigned kind,
                                                            unsigned long target)
{
    const unsigned long long call = 0x94000000 | ((target - (site + 4)) / 4 & 0x3ffffff);

    return 0xaa1e03e9 | (kind == 0 ? 0xd503201f : call) << 32;
}

KTRACE_ARCH_INLINE void ktrace_arch_sync_text(unsigned long start, unsigned long size)
{
    KTRACE_ARCH_EACH_LINE("dc cvau", 16, start, size);
    __asm__ volatile("dsb ish" : : : "memory");
    KTRACE_ARCH_EACH_LINE("ic ivau", 0, start, size);
    __asm__ volatile("dsb ish" : : : "memory");
}

#endif
