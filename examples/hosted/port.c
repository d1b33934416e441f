/*
 * The whole port. Each thread is a CPU with a ring of its own, so there is nothing to mask. A
 * signal handler that interrupts an event is like an NMI: its own event is counted as dropped.
 */
#include "port.h"

#include <time.h>

#include "ktrace.h"

_Thread_local uint32_t this_cpu;

uintptr_t ktrace_port_mask_interrupts(void)
{
    return 0;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    (void)saved;
}

uint32_t ktrace_port_cpu(void)
{
    return this_cpu;
}

uint64_t ktrace_port_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
