/*
 * The pack for x86_64, in ring 0. internal/arch_port.h says what a pack defines.
 * Function sites need -fpatchable-function-entry=5.
 */
#ifndef KTRACE_ARCH
#define KTRACE_ARCH_INLINE static inline __attribute__((always_inline, no_instrument_function))
#define KTRACE_ARCH "x86_64"

KTRACE_ARCH_INLINE unsigned long ktrace_arch_mask_interrupts(void)
{
    unsigned long flags;
    __asm__ volatile("pushfq; popq %0; cli" : "=r"(flags) : : "memory");
    return flags;
}

KTRACE_ARCH_INLINE void ktrace_arch_restore_interrupts(unsigned long saved)
{
    __asm__ volatile("pushq %0; popfq" : : "r"(saved) : "memory", "cc");
}

KTRACE_ARCH_INLINE int ktrace_arch_was_masked(unsigned long saved)
{
    return !(saved & 0x200);
}

/* It needs an invariant TSC. The fence keeps an effect's time from preceding that of its cause. */
KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock(void)
{
    unsigned long ticks;
    __asm__ volatile("lfence; rdtsc; shlq $32, %%rdx; orq %%rdx, %0" : "=a"(ticks) : : "rdx", "cc");
    return ticks;
}

/* Gives eax, ebx, ecx and edx. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the instruction writes them */
KTRACE_ARCH_INLINE void ktrace_arch_cpuid(unsigned leaf, unsigned *out)
{
    __asm__ volatile("cpuid"
                     : "=a"(out[0]), "=b"(out[1]), "=c"(out[2]), "=d"(out[3])
                     : "a"(leaf), "c"(0)
                     : "memory");
}

KTRACE_ARCH_INLINE unsigned long long ktrace_arch_clock_hz(void)
{
    unsigned most[4];
    unsigned ratio[4];

    ktrace_arch_cpuid(0, most);
    ktrace_arch_cpuid(0x15, ratio);
    return most[0] >= 0x15 && ratio[0] != 0 ? (unsigned long long)ratio[2] * ratio[1] / ratio[0]
                                            : 0;
}

/* TSC_AUX where there is one, since in a virtual machine CPUID takes microseconds. */
extern unsigned char ktrace_arch_has_tsc_aux;
#define KTRACE_ARCH_DATA unsigned char ktrace_arch_has_tsc_aux;

KTRACE_ARCH_INLINE unsigned long ktrace_arch_cpu_id(void)
{
    unsigned out[4];

    if (ktrace_arch_has_tsc_aux) {
        __asm__ volatile("rdtscp" : "=a"(out[0]), "=d"(out[3]), "=c"(out[2]));
        return out[2];
    }
    ktrace_arch_cpuid(1, out);
    return out[1] >> 24;
}

KTRACE_ARCH_INLINE void ktrace_arch_start_cpu(unsigned cpu)
{
#ifdef KTRACE_CPU
    (void)cpu;
#else
    unsigned out[4];

    ktrace_arch_cpuid(0x80000001, out);
    if (out[3] & 1U << 27) {
        __asm__ volatile("wrmsr" : : "c"(0xc0000103), "a"(cpu), "d"(0));
        ktrace_arch_has_tsc_aux = 1;
    }
#endif
}

KTRACE_ARCH_INLINE void ktrace_arch_relax(void)
{
    __asm__ volatile("pause" : : : "memory");
}

KTRACE_ARCH_INLINE void ktrace_arch_serialize(void)
{
    unsigned unused[4];
    ktrace_arch_cpuid(0, unused);
}

KTRACE_ARCH_INLINE void ktrace_arch_clean_data(unsigned long start, unsigned long size)
{
    for (unsigned long at = start & ~63UL; at < start + size; at += 64) {
        __asm__ volatile("clflush (%0)" : : "r"(at) : "memory");
    }
    __asm__ volatile("mfence" : : : "memory");
}

#define KTRACE_ARCH_FRAME_OFFSET 0
#define KTRACE_ARCH_RETURN_ADDRESS(address) (address)

/* A site is one five-byte no-op, or a call. */
#define KTRACE_ARCH_SITE_SIZE 5
#define KTRACE_ARCH_CODE_UNIT unsigned char
#define KTRACE_ARCH_LANDING_PAD(word) ((word) == 0xfa1e0ff3)
#define KTRACE_ARCH_IS_FRESH_SITE(code) \
    (((code)&0xffffffffff) == 0x9090909090 || ((code)&0xffffff) == 0x441f0f)
#define KTRACE_ARCH_REGISTERS "di rdi", "si rsi", "dx rdx", "cx rcx", "r8", "r9"
#define KTRACE_ARCH_MORE_REGISTERS \
    "flags", "ax rax", "bx rbx", "bp rbp", "r10", "r11", "r12", "r13", "r14", "r15"
#define KTRACE_ARCH_RESULT_REGISTER "ax rax"
#define KTRACE_ARCH_STACK_OFFSET 7
#define KTRACE_ARCH_SLOT_OFFSET 7

KTRACE_ARCH_INLINE unsigned long long ktrace_arch_site_code(unsigned long site, unsigned kind,
                                                            unsigned long target)
{
    return kind == 0 ? 0x441f0f : 0xe8 | (unsigned long long)(unsigned)(target - (site + 5)) << 8;
}

/* The instruction cache follows stores by itself. */
KTRACE_ARCH_INLINE void ktrace_arch_sync_text(unsigned long start, unsigned long size)
{
    (void)start;
    (void)size;
}

#endif
