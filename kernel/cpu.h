/* Per-CPU state, interrupt masking and spinlocks. */
#ifndef KERNEL_CPU_H
#define KERNEL_CPU_H

#include "arch.h"
#include "events.h"

/* Threads in order of arrival: a run queue, or those that wait for one thing. */
struct queue {
    struct thread *first;
    struct thread *last;
    uint32_t length;
};

/* The kernel is preempted only on its way to user mode, so a thread keeps its CPU until then. */
struct cpu {
    struct thread *current;
    bool reschedule;
    bool in_interrupt;
    bool idling;
    uint32_t spinlocks;
    uint32_t owed_ipis; /* sent when the scheduler's lock is released */

    /* Under the scheduler's lock. */
    struct thread *idle;
    struct thread *dead;     /* for the next thread to free */
    struct thread *sleepers; /* by deadline */
    struct queue ready;
    struct address_space *space;
    uint64_t slice_end;
    uint64_t timer_deadline;
    uint64_t sample_due;
} __attribute__((aligned(128)));

extern struct cpu cpus[MAX_CPUS];
extern uint32_t online_cpus; /* a bit for each */
extern bool panicking;

/* Visits the index of each CPU in `bits`. */
#define EACH_CPU(index, bits)                                                                    \
    for (uint32_t index = 0, rest_##index = (bits); rest_##index; (index)++, rest_##index >>= 1) \
        if (rest_##index & 1)

INLINE struct cpu *this_cpu(void)
{
    return &cpus[arch_cpu_index()];
}

INLINE struct thread *current_thread(void)
{
    return this_cpu()->current;
}

/* These two tell the irqsoff tracer of a change that the caller, or the hardware, makes. */
INLINE void interrupts_now_masked(void)
{
    if (__builtin_expect(KTRACE_LOAD(ktrace_tracers_in_use) & 1U << KTRACE_TRACER_IRQSOFF, 0)) {
        ktrace_interrupts_masked(arch_here());
    }
}

INLINE void interrupts_soon_unmasked(void)
{
    if (__builtin_expect(KTRACE_LOAD(ktrace_tracers_in_use) & 1U << KTRACE_TRACER_IRQSOFF, 0)) {
        ktrace_interrupts_unmasking(arch_here());
    }
}

INLINE uintptr_t interrupts_mask(void)
{
    const uintptr_t saved = arch_mask_interrupts();

    if (!arch_was_masked(saved)) {
        interrupts_now_masked();
    }
    return saved;
}

INLINE void interrupts_unmask(void)
{
    interrupts_soon_unmasked();
    arch_unmask_interrupts();
}

INLINE void interrupts_restore(uintptr_t saved)
{
    if (!arch_was_masked(saved)) {
        interrupts_unmask();
    }
}

struct spinlock {
    uint32_t held;
};

_Noreturn void smp_stop_self(void);

/* One step of any wait for another CPU, which a panic must be able to end. */
INLINE void spin_wait(void)
{
    if (KTRACE_LOAD(panicking)) {
        smp_stop_self();
    }
    arch_relax();
}

/* Masks interrupts too. */
INLINE uintptr_t spin_lock(struct spinlock *lock)
{
    const uintptr_t saved = interrupts_mask();

    while (__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE) != 0) {
        while (KTRACE_LOAD(lock->held) != 0) {
            spin_wait();
        }
    }
    this_cpu()->spinlocks++;
    return saved;
}

INLINE void spin_release(struct spinlock *lock)
{
    this_cpu()->spinlocks--;
    __atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}

INLINE void spin_unlock(struct spinlock *lock, uintptr_t saved)
{
    spin_release(lock);
    interrupts_restore(saved);
}

#endif
