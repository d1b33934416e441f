#ifndef KERNEL_SMP_H
#define KERNEL_SMP_H

#include "cpu.h"

void smp_init(void);
_Noreturn void smp_secondary_main(uint32_t cpu);
void smp_send_ipi(uint32_t targets, const char *reason);
void smp_ipi_interrupt(void);

/*
 * Runs `function` with interrupts masked on those of `targets` that are online, this CPU too if it
 * is named, and waits for them all. May block.
 */
void smp_call(uint32_t targets, void (*function)(void *), void *argument);

/* For a panic. Gives up on a CPU that does not answer. */
void smp_stop_others(void);

#endif
