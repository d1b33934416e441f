/* Numbers the CPUs, and stops them. It needs no atomic instruction, which a Cortex-M0 lacks. */
#include "cpus.h"

#ifdef KTRACE_ARCH

#ifdef KTRACE_ARCH_DATA
KTRACE_ARCH_DATA
#endif

/* Meetings are numbered. */
static struct {
    uint32_t called;
    uint32_t ended;
    struct {
        uintptr_t id;
        uint32_t joined;
        bool started;
    } each[KTRACE_MAX_CPUS];
} cpus_state;

unsigned ktrace_look_up_cpu(void)
{
    const uintptr_t id = ktrace_arch_cpu_id();

    for (uint32_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        if (cpus_state.each[cpu].id == id && cpus_state.each[cpu].started) {
            return cpu;
        }
    }
    return 0;
}

void ktrace_start_cpu(unsigned cpu)
{
    if (cpu >= KTRACE_MAX_CPUS) {
        return;
    }
    ktrace_arch_start_cpu(cpu);
    cpus_state.each[cpu].id = ktrace_arch_cpu_id();
    KTRACE_RELEASE(cpus_state.each[cpu].started, true);
    if (KTRACE_MAX_CPUS > 1) {
        /* Either a meeting that is being called sees this CPU, or this CPU sees the meeting. */
        KTRACE_FENCE(__ATOMIC_SEQ_CST);
        ktrace_on_interrupt();
    }
}

void ktrace_on_interrupt(void)
{
    const uint32_t meeting = KTRACE_ACQUIRE(cpus_state.called);
    uint32_t *joined = &cpus_state.each[ktrace_port_cpu()].joined;

    if (*joined != meeting) {
        KTRACE_RELEASE(*joined, meeting);
        while ((int32_t)(KTRACE_ACQUIRE(cpus_state.ended) - meeting) < 0) {
            ktrace_arch_relax();
        }
        ktrace_arch_serialize();
    }
}

void ktrace_meet_cpus(void (*interrupt)(void), void (*work)(const void *argument),
                      const void *argument)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint32_t meeting = cpus_state.each[ktrace_port_cpu()].joined = cpus_state.called + 1;

    if (work == NULL) {
        KTRACE_RELEASE(cpus_state.ended, meeting);
    }
    KTRACE_RELEASE(cpus_state.called, meeting);
    KTRACE_FENCE(__ATOMIC_SEQ_CST);
    for (uint32_t cpu = 0; cpu < KTRACE_MAX_CPUS; cpu++) {
        while (KTRACE_ACQUIRE(cpus_state.each[cpu].started) &&
               KTRACE_ACQUIRE(cpus_state.each[cpu].joined) != meeting) {
            if (interrupt != NULL) {
                interrupt();
                interrupt = NULL;
            }
            ktrace_arch_relax();
        }
    }
    if (work != NULL) {
        work(argument);
        KTRACE_RELEASE(cpus_state.ended, meeting);
        ktrace_arch_serialize();
    }
    ktrace_port_restore_interrupts(saved);
}

#endif
