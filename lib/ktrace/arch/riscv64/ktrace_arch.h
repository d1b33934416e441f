/*
 * The pack for RISC-V, in supervisor mode or, with KTRACE_MACHINE_MODE defined, in machine mode.
 * internal/arch_port.h says what a pack defines. Function sites need -fpatchable-function-entry=4
 * and 64 bits; the rest serves rv32 too.
 */
#ifndef KTRACE_ARCH
#define KTRACE_ARCH_INLINE static inline __attribute__((always_inline, no_instrument_function))
#if __riscv_xlen == 64
#define KTRACE_ARCH "riscv64"
#else
#define KTRACE_ARCH "riscv32"
#endif

/* The status register and its bit that enables interrupts. By number, they need no Zicsr flag. */
#ifdef KTRACE_MACHINE_MODE
#define KTRACE_ARCH_STATUS "0x300"
#define KTRACE_ARCH_ENABLED 8
#else
#define KTRACE_ARCH_STATUS "0x100"
#define KTRACE_ARCH_ENABLED 2
#endif

KTRACE_ARCH_INLINE unsigned long ktrace_arch_mask_interrupts(void)
{
    unsigned long status;
    __asm__ volatile(".insn i 0x73, 7, %0, x%1, " KTRACE_ARCH_STATUS /* csrrci */
                     : "=r"(status)
                     : "i"(KTRACE_ARCH_ENABLED)
                     : "memory");
    return status & KTRACE_ARCH_ENABLED;
}

KTRACE_ARCH_INLINE void ktrace_arch_restore_interrupts(unsigned long saved)
{
    __asm__ volatile(".insn i 0x73, 2, x0, %0, " KTRACE_ARCH_STATUS /* csrs */
                     :
                     : "r"(saved)
                     : "memory");
}

KTRACE_ARCH_INLINE int ktrace_arch_was_masked(unsigned long saved)
{
    return saved == 0;
}

#define KTRACE_ARCH_READ_CSR(number, to) \
    __asm__ volatile(".insn i 0x73, 2, %0, x0, " #number " - 0x1000" : "=r"(to))

/* The `time` register. Machine mode must allow it in mcounteren, as SBI firmware does. */
KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock(void)
{
    unsigned long low;
#if __riscv_xlen == 64
    KTRACE_ARCH_READ_CSR(0xc01, low);
    return low;
#else
    unsigned long high;
    unsigned long again;
    do {
        KTRACE_ARCH_READ_CSR(0xc81, high);
        KTRACE_ARCH_READ_CSR(0xc01, low);
        KTRACE_ARCH_READ_CSR(0xc81, again);
    } while (high != again);
    return (unsigned long long)high << 32 | low;
#endif
}

/* Only the device tree knows it, as timebase-frequency. */
KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock_hz(void)
{
    return 0;
}

/* Supervisor mode cannot read the hart's id. Kernels keep it, or a pointer of the hart's, in tp. */
KTRACE_ARCH_INLINE unsigned long ktrace_arch_cpu_id(void)
{
    unsigned long id;
#ifdef KTRACE_MACHINE_MODE
    KTRACE_ARCH_READ_CSR(0xf14, id);
#else
    __asm__ volatile("mv %0, tp" : "=r"(id));
#endif
    return id;
}

KTRACE_ARCH_INLINE void ktrace_arch_start_cpu(unsigned cpu)
{
    (void)cpu;
}

KTRACE_ARCH_INLINE void ktrace_arch_relax(void)
{
    __asm__ volatile(".insn i 0x0f, 0, x0, x0, 0x010" : : : "memory"); /* pause */
}

KTRACE_ARCH_INLINE void ktrace_arch_serialize(void)
{
    __asm__ volatile(".insn i 0x0f, 1, x0, x0, 0" : : : "memory"); /* fence.i */
}

/* The base architecture cannot write a cache back. */
KTRACE_ARCH_INLINE void ktrace_arch_clean_data(unsigned long start, unsigned long size)
{
    (void)start;
    (void)size;
    __asm__ volatile("fence" : : : "memory");
}

#define KTRACE_ARCH_FRAME_OFFSET (-2)
#define KTRACE_ARCH_RETURN_ADDRESS(address) (address)

#if __riscv_xlen == 64
#define KTRACE_ARCH_SITE_SIZE 8
#define KTRACE_ARCH_CODE_UNIT unsigned short
#define KTRACE_ARCH_LANDING_PAD(word) (((word)&0xfff) == 0x017)
#define KTRACE_ARCH_IS_FRESH_SITE(code) \
    ((code) == 0x0001000100010001 || (code) == 0x0000001300000013)
#define KTRACE_ARCH_REGISTERS "a0", "a1", "a2", "a3", "a4", "a5", "a6", "a7", "ra"
#define KTRACE_ARCH_MORE_REGISTERS                                                                 \
    "s0 fp", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t1", "t2", "t3", \
        "t4", "t5", "t6", "gp", "tp"
#define KTRACE_ARCH_RESULT_REGISTER "a0"
#define KTRACE_ARCH_STACK_OFFSET 10
#define KTRACE_ARCH_SLOT_OFFSET 0

extern const char ktrace_trampoline_table[];

/*
 * A site is `auipc t0`, and then a no-op or `jalr t0`. A thread may be preempted between them, so
 * the first never changes. It puts the middle of the table within the 4 KiB that jalr reaches, and
 * so at least one of the table's two halves.
 */
KTRACE_ARCH_INLINE unsigned long long ktrace_arch_site_code(unsigned long site, unsigned kind,
                                                            unsigned long target)
{
    const unsigned long distance = (unsigned long)ktrace_trampoline_table + 16 - site;
    const unsigned long upper = (distance + 0x800) & ~0xfffUL;
    const long middle = (long)(distance - upper);
    const unsigned long lower = (unsigned long)(middle - (middle > 0 ? 16 : 0)) + 4UL * (kind - 1);

    (void)target;
    return (upper & 0xffffffff) | 0x297 |
           (kind == 0 ? 0x13 : (lower & 0xfff) << 20 | 0x282e7) << 32;
}

/* Each hart then runs fence.i. */
KTRACE_ARCH_INLINE void ktrace_arch_sync_text(unsigned long start, unsigned long size)
{
    (void)start;
    (void)size;
    __asm__ volatile("fence" : : : "memory");
}
#endif

#endif
