/* The whole port. */
#include "board.h"
#include "ktrace.h"

uintptr_t ktrace_port_mask_interrupts(void)
{
    uintptr_t saved;
    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(saved) : : "memory");
    return saved;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    __asm__ volatile("msr primask, %0" : : "r"(saved) : "memory");
}

uint32_t ktrace_port_cpu(void)
{
    return 0;
}

uint64_t ktrace_port_clock(void)
{
    return ~TIMER->value; /* the timer counts down */
}
