/*
 * The port: all that the library needs from your kernel. Define these four functions anywhere or,
 * for the fastest events, as static inline in your KTRACE_CONFIG header with KTRACE_INLINE_PORT
 * defined. They must not emit events.
 */
#ifndef KTRACE_PORT_H
#define KTRACE_PORT_H

#include "internal/types.h"

#include "internal/arch_port.h"

#ifndef KTRACE_INLINE_PORT
#ifdef __cplusplus
extern "C" {
#endif

/* Keeps interrupts, and with them preemption, off this CPU. Returns what restoring needs. */
uintptr_t ktrace_port_mask_interrupts(void);
void ktrace_port_restore_interrupts(uintptr_t saved);

/* From 0 to one less than the number of CPUs. Called with interrupts masked. */
uint32_t ktrace_port_cpu(void);

/* Counts up, alike on all CPUs, in KTRACE_CLOCK_BITS bits. Called with interrupts masked. */
uint64_t ktrace_port_clock(void);

#ifdef __cplusplus
}
#endif
#endif

#endif
