/*
 * The port, made of an architecture's pack. Your KTRACE_CONFIG header may replace two of its parts
 * with expressions of your own: KTRACE_CPU() and KTRACE_CLOCK().
 *
 * A pack, arch/NAME/ktrace_arch.h, defines KTRACE_ARCH as its name, and these ktrace_arch_
 * functions: mask_interrupts, restore_interrupts, was_masked, clock, clock_hz (0 if it cannot know)
 *   cpu_id         any number that differs between CPUs; start_cpu makes it and the clock work
 *   relax          one step of a wait for another CPU
 *   serialize      makes this CPU fetch its instructions afresh
 *   clean_data     writes a range back to RAM, where a reset or a debugger finds it
 * For backtraces it defines KTRACE_ARCH_FRAME_OFFSET, the words from a frame pointer to the saved
 * one, which the return address follows. For patching it has ktrace_trampolines.S, and defines:
 *   KTRACE_ARCH_SITE_SIZE, KTRACE_ARCH_LANDING_PAD, KTRACE_ARCH_IS_FRESH_SITE (as compiled)
 *   KTRACE_ARCH_CODE_UNIT, a type as wide as instructions are aligned
 *   KTRACE_ARCH_REGISTERS, _MORE_REGISTERS, _RESULT_REGISTER, _STACK_OFFSET and _SLOT_OFFSET
 *   site_code      a site's bytes, for an enum ktrace_site_kind and its trampoline
 *   sync_text      makes stores to a range reach the instruction caches
 */
#ifndef KTRACE_ARCH_PORT_H
#define KTRACE_ARCH_PORT_H

#include "../config.h"

#ifdef KTRACE_ARCH
#define KTRACE_INLINE_PORT

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Call it first of all on each CPU, the first one too, with a number from 0 up. Until then a CPU's
 * events count as those of CPU 0.
 */
void ktrace_start_cpu(unsigned cpu);

/* The number that this CPU gave to ktrace_start_cpu(). */
unsigned ktrace_look_up_cpu(void);

#ifdef __cplusplus
}
#endif

KTRACE_ARCH_INLINE __UINTPTR_TYPE__ ktrace_port_mask_interrupts(void)
{
    return ktrace_arch_mask_interrupts();
}

KTRACE_ARCH_INLINE void ktrace_port_restore_interrupts(__UINTPTR_TYPE__ saved)
{
    ktrace_arch_restore_interrupts(saved);
}

/* A macro, so that a word-sized KTRACE_CPU() indexes tables with no widening. */
#ifdef KTRACE_CPU
#define ktrace_port_cpu() (KTRACE_CPU())
#else
#define ktrace_port_cpu() (KTRACE_MAX_CPUS > 1 ? ktrace_look_up_cpu() : 0U)
#endif

KTRACE_ARCH_INLINE __UINT64_TYPE__ ktrace_port_clock(void)
{
#ifdef KTRACE_CLOCK
    return KTRACE_CLOCK();
#else
    return ktrace_arch_clock();
#endif
}

#endif
#endif
