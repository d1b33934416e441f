/*
 * Threads and the scheduler. Each CPU has its own run queue and timer; one lock covers them all and
 * every wait queue, which makes lost wake-ups impossible and keeps the events in causal order.
 *
 *     const uintptr_t saved = sched_lock();
 *     while (!condition && sched_wait(&queue, KTRACE_ASLEEP, NEVER)) {
 *     }
 *     sched_unlock(saved);
 */
#ifndef KERNEL_SCHED_H
#define KERNEL_SCHED_H

#include "abi.h"
#include "smp.h"

#define NEVER UINT64_MAX
#define STACK_SIZE 16384UL
#define CALL_STACK_DEPTH 48

/* Linux's numbers: lower runs first. */
enum priority {
    PRIORITY_URGENT = 100,
    PRIORITY_NORMAL = 120,
    PRIORITY_IDLE = 140,
};

struct thread {
    struct ktrace_thread trace; /* its id, names and priority */
    struct process *process;
    struct thread *sibling; /* in its process */
    struct task *task;      /* completed when it ends */
    uintptr_t context;
    uintptr_t stack_top;
    void (*start)(void);
    uintptr_t user_entry;
    uintptr_t user_stack;
    uintptr_t user_arguments[2];

    /* Under the scheduler's lock. */
    enum ktrace_thread_state state; /* asleep can be cut short by a kill; blocked cannot */
    uint32_t cpu;
    bool pinned;
    bool killed;
    struct queue *queue;
    struct thread *next;
    struct thread *next_sleeper;
    uint64_t deadline;

    struct ktrace_wakeup wakeup;
    struct ktrace_call_stack calls;
    struct ktrace_call call_space[CALL_STACK_DEPTH + 1];
};

extern struct spinlock scheduler_lock;

INLINE uintptr_t sched_lock(void)
{
    return spin_lock(&scheduler_lock);
}

/* A CPU that was interrupted any sooner would only spin on the lock. */
INLINE void sched_release(void)
{
    const uint32_t targets = this_cpu()->owed_ipis;

    spin_release(&scheduler_lock);
    if (targets != 0) {
        this_cpu()->owed_ipis = 0;
        smp_send_ipi(targets, "reschedule");
    }
}

INLINE void sched_unlock(uintptr_t saved)
{
    sched_release();
    interrupts_restore(saved);
}

/* thread.c */
void thread_adopt_boot(void);
/* A thread that is not yet runnable. It calls `start` with interrupts unmasked. */
struct thread *thread_create(const char *name, void (*start)(void), bool idle);
void thread_free(struct thread *thread);
void thread_rename(const char *name);

void sched_init(void);
_Noreturn void sched_run_idle(void);
void sched_leave_idle(void);
void sched_yield(enum ktrace_thread_state state); /* runnable or preempted */
void sched_timer_interrupt(void);
void sched_ipi_interrupt(void);
/* Busy CPUs call `tick` each millisecond, with the lock held, until then or until it is true. */
void sched_keep_ticking(uint64_t until, bool (*tick)(void));
/* Starts every CPU's timer if the tracer wants samples. Each stops again by itself. */
void sched_start_sampling(void);
_Noreturn void sched_first_run(void);
_Noreturn void sched_exit(void);
uint64_t deadline_after(uint64_t milliseconds);

/* These need the lock. sched_wait() is false if the deadline has passed or the thread is killed. */
bool sched_wait(struct queue *queue, enum ktrace_thread_state state, uint64_t deadline);
void sched_wake(struct thread *thread);
void sched_wake_all(struct queue *queue);
void sched_kill(struct thread *thread);

/* mutex.c. Handed straight to the longest waiter. */
struct mutex {
    const char *name;
    struct thread *owner;
    struct queue waiters;
};

void mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);

#endif
