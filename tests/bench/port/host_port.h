/* The port of examples/hosted, but inline, and with the clock that the peers use. */
#include <stdint.h>

#define KTRACE_INLINE_PORT
#define KTRACE_MAX_CPUS 2
#define KTRACE_SETTINGS 0

extern _Thread_local uint32_t this_cpu __attribute__((tls_model("local-exec")));

static inline uintptr_t ktrace_port_mask_interrupts(void)
{
    return 0;
}

static inline void ktrace_port_restore_interrupts(uintptr_t saved)
{
    (void)saved;
}

static inline uint32_t ktrace_port_cpu(void)
{
    return this_cpu;
}

static inline uint64_t ktrace_port_clock(void)
{
    return __builtin_ia32_rdtsc();
}
