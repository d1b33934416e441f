#include "sched.h"

#include "boot.h"
#include "console.h"
#include "process.h"
#include "smp.h"

#define SLICE_MILLISECONDS 4
#define TICK_MILLISECONDS 1

struct cpu cpus[MAX_CPUS];
struct spinlock scheduler_lock;

static uint64_t ticking_until;
static bool (*on_tick)(void);

uint64_t deadline_after(uint64_t milliseconds)
{
    return arch_clock() + milliseconds * (clock_hz / 1000);
}

/* An urgent thread goes before the normal ones. */
INLINE void queue_add(struct queue *queue, struct thread *thread)
{
    struct thread **place =
        queue->last != NULL && queue->last->trace.priority <= thread->trace.priority
            ? &queue->last->next
            : &queue->first;

    while (*place != NULL && (*place)->trace.priority <= thread->trace.priority) {
        place = &(*place)->next;
    }
    thread->next = *place;
    thread->queue = queue;
    *place = thread;
    queue->last = thread->next == NULL ? thread : queue->last;
    queue->length++;
}

INLINE void queue_remove(struct thread *thread)
{
    struct queue *queue = thread->queue;
    struct thread *before = NULL;

    for (struct thread *each = queue->first; each != thread; each = each->next) {
        before = each;
    }
    *(before != NULL ? &before->next : &queue->first) = thread->next;
    queue->last = queue->last == thread ? before : queue->last;
    queue->length--;
    thread->queue = NULL;
}

/* The timer runs only while threads compete, sleep or are sampled, so a lone one is left in peace.
 */
static void update_timer(struct cpu *cpu)
{
    uint64_t deadline = cpu->sleepers != NULL ? cpu->sleepers->deadline : NEVER;

    deadline = cpu->sample_due < deadline ? cpu->sample_due : deadline;
    if (cpu->current != cpu->idle) {
        if (cpu->ready.length > 0 && cpu->slice_end < deadline) {
            deadline = cpu->slice_end;
        }
        if (ticking_until != 0 && arch_clock() < ticking_until) {
            /* Never put off: a CPU that switches often must still tick. */
            const uint64_t tick = deadline_after(TICK_MILLISECONDS);
            deadline = tick < deadline ? tick : deadline;
            deadline = cpu->timer_deadline < deadline ? cpu->timer_deadline : deadline;
        }
    }
    if (deadline != cpu->timer_deadline) {
        cpu->timer_deadline = deadline;
        arch_set_timer(deadline);
    }
}

INLINE uint32_t cpu_load(uint32_t index)
{
    return cpus[index].ready.length + (cpus[index].current != cpus[index].idle);
}

static uint32_t select_cpu(const struct thread *thread)
{
    uint32_t best = thread->cpu;

    EACH_CPU (index, thread->pinned ? 0 : online_cpus) {
        best = cpu_load(index) < cpu_load(best) ? index : best;
    }
    return best;
}

static void cancel_deadline(struct thread *thread)
{
    struct thread **place = &cpus[thread->cpu].sleepers;

    while (*place != thread) {
        place = &(*place)->next_sleeper;
    }
    *place = thread->next_sleeper;
    thread->deadline = NEVER;
}

/* Makes a CPU look at its queue and its timer again. */
static void nudge(uint32_t index)
{
    if (index == arch_cpu()) {
        update_timer(&cpus[index]);
    } else {
        this_cpu()->owed_ipis |= 1U << index;
    }
}

void sched_wake(struct thread *thread)
{
    KTRACE(sched_waking, &thread->trace, thread->cpu);
    if (ktrace_tracers_in_use & 1U << KTRACE_TRACER_WAKEUP) {
        ktrace_thread_woken(&thread->wakeup);
    }
    if (thread->queue != NULL) {
        queue_remove(thread);
    }
    if (thread->deadline != NEVER) {
        cancel_deadline(thread);
    }
    thread->state = KTRACE_RUNNABLE;
    thread->cpu = select_cpu(thread);

    struct cpu *cpu = &cpus[thread->cpu];
    queue_add(&cpu->ready, thread);
    KTRACE(sched_wakeup, &thread->trace, thread->cpu);
    if (thread->trace.priority < cpu->current->trace.priority) {
        KTRACE_STORE(cpu->reschedule, true);
    }
    nudge(thread->cpu);
}

void sched_wake_all(struct queue *queue)
{
    while (queue->first != NULL) {
        sched_wake(queue->first);
    }
}

void sched_kill(struct thread *thread)
{
    thread->killed = true;
    if (thread->state == KTRACE_ASLEEP) {
        sched_wake(thread);
    } else if (cpus[thread->cpu].current == thread) {
        KTRACE_STORE(cpus[thread->cpu].reschedule, true);
        nudge(thread->cpu);
    }
}

/* A CPU with nothing of its own takes a thread that waits behind another. */
static struct thread *pick_next_thread(struct cpu *cpu)
{
    struct thread *next = cpu->ready.first;

    EACH_CPU (index, next == NULL ? online_cpus : 0) {
        struct thread *each =
            cpus[index].current != cpus[index].idle ? cpus[index].ready.first : NULL;
        for (; next == NULL && each != NULL; each = each->next) {
            next = each->pinned ? NULL : each;
        }
    }
    if (next == NULL) {
        return cpu->idle;
    }
    queue_remove(next);
    return next;
}

static void finish_switch(void)
{
    struct cpu *cpu = this_cpu();

    if (cpu->current->wakeup.since != 0) {
        ktrace_thread_running(&cpu->current->wakeup);
    }
    if (cpu->dead != NULL) {
        thread_free(cpu->dead);
        cpu->dead = NULL;
    }
}

/* Needs the lock, which the next thread releases. */
static __attribute__((noinline)) void __schedule(enum ktrace_thread_state state)
{
    struct cpu *cpu = this_cpu();
    struct thread *previous = cpu->current;
    const bool runnable = state == KTRACE_RUNNABLE || state == KTRACE_PREEMPTED;

    previous->state = runnable ? KTRACE_RUNNABLE : state;
    if (runnable && previous != cpu->idle) {
        queue_add(&cpu->ready, previous);
    }
    struct thread *next = pick_next_thread(cpu);
    next->cpu = arch_cpu();
    cpu->reschedule = false;
    cpu->slice_end = deadline_after(SLICE_MILLISECONDS);
    cpu->current = next;
    update_timer(cpu);
    if (next == previous) {
        return;
    }
    vm_switch(next->process != NULL ? next->process->space : NULL);
    ktrace_switch(&next->trace, state);
    ktrace_set_call_stack(&next->calls);
    arch_switch_context(&previous->context, next->context, next->stack_top);
    finish_switch();
}

NO_SITE void sched_first_run(void)
{
    finish_switch();
    sched_release();
    interrupts_unmask();
    current_thread()->start();
    panic("a thread ran off its end");
}

bool sched_wait(struct queue *queue, enum ktrace_thread_state state, uint64_t deadline)
{
    struct thread *thread = current_thread();

    if ((state == KTRACE_ASLEEP && thread->killed) || arch_clock() >= deadline) {
        return false;
    }
    if (queue != NULL) {
        queue_add(queue, thread);
    }
    if (deadline != NEVER) {
        struct thread **place = &this_cpu()->sleepers;
        while (*place != NULL && (*place)->deadline <= deadline) {
            place = &(*place)->next_sleeper;
        }
        thread->deadline = deadline;
        thread->next_sleeper = *place;
        *place = thread;
    }
    __schedule(state);
    return true;
}

void sched_yield(enum ktrace_thread_state state)
{
    const uintptr_t saved = sched_lock();

    __schedule(state);
    sched_unlock(saved);
}

void sched_exit(void)
{
    sched_lock();
    this_cpu()->dead = current_thread();
    __schedule(KTRACE_DEAD);
    panic("a dead thread ran");
}

void sched_timer_interrupt(void)
{
    const uintptr_t saved = sched_lock();
    struct cpu *cpu = this_cpu();
    const uint64_t now = arch_clock();

    cpu->timer_deadline = NEVER;
    arch_set_timer(NEVER);
    while (cpu->sleepers != NULL && cpu->sleepers->deadline <= now) {
        sched_wake(cpu->sleepers);
    }
    if (now < ticking_until && on_tick()) {
        ticking_until = 0;
    }
    if (cpu->ready.length > 0 && now >= cpu->slice_end) {
        cpu->reschedule = true;
        cpu->slice_end = deadline_after(SLICE_MILLISECONDS);
    }
    update_timer(cpu);
    sched_unlock(saved);
}

void sched_ipi_interrupt(void)
{
    /* An idle CPU is about to schedule anyway, and need not fight the waker for the lock. */
    if (current_thread() != this_cpu()->idle) {
        const uintptr_t saved = sched_lock();
        update_timer(this_cpu());
        sched_unlock(saved);
    }
}

void sched_keep_ticking(uint64_t until, bool (*tick)(void))
{
    const uintptr_t saved = sched_lock();
    const bool ticking = arch_clock() < ticking_until;

    ticking_until = until;
    on_tick = tick;
    EACH_CPU (index, ticking ? 0 : online_cpus) {
        if (cpus[index].current != cpus[index].idle) {
            nudge(index);
        }
    }
    sched_unlock(saved);
}

void sched_start_sampling(void)
{
    if (!ktrace_is_sampling()) {
        return;
    }
    const uintptr_t saved = sched_lock();
    EACH_CPU (index, online_cpus) {
        cpus[index].sample_due = arch_clock();
        /* An idle CPU looks at its timer only when it schedules. */
        if (cpus[index].current == cpus[index].idle) {
            KTRACE_STORE(cpus[index].reschedule, true);
        }
        nudge(index);
    }
    sched_unlock(saved);
}

void sched_leave_idle(void)
{
    if (this_cpu()->idling) {
        this_cpu()->idling = false;
        KTRACE(cpu_idle, KTRACE_IDLE_EXIT, arch_cpu());
    }
}

static __attribute__((noinline)) void idle_wait(void)
{
    const uintptr_t saved = interrupts_mask();

    if (!KTRACE_LOAD(this_cpu()->reschedule)) {
        this_cpu()->idling = true;
        KTRACE(cpu_idle, 1, arch_cpu());
        interrupts_soon_unmasked();
        arch_wait_for_interrupt();
        interrupts_now_masked();
        sched_leave_idle();
    }
    interrupts_restore(saved);
}

NO_SITE void sched_run_idle(void)
{
    for (;;) {
        while (!KTRACE_LOAD(this_cpu()->reschedule)) {
            idle_wait();
        }
        sched_yield(KTRACE_RUNNABLE);
    }
}

void sched_init(void)
{
    for (uint32_t index = 0; index < boot_info.cpus; index++) {
        char name[sizeof(union ktrace_name)];
        struct ktrace_text text = {name, 0, sizeof(name)};
        ktrace_print(&text, "swapper/%u", index);
        cpus[index].idle = thread_create(name, sched_run_idle, true);
        if (cpus[index].idle == NULL) {
            panic("there is not enough memory for the idle threads");
        }
        cpus[index].idle->cpu = index;
        cpus[index].timer_deadline = cpus[index].sample_due = NEVER;
    }
#ifdef EXTRA_BOOT_WORK
    /* A known slowdown, for the test of `ktrace-dump diff`. */
    __asm__ volatile(".rept %c0\n\tnop\n\t.endr" : : "i"(EXTRA_BOOT_WORK));
#endif
    online_cpus = 1;
    trace_milestone("scheduler");
    sched_start_sampling();
    interrupts_unmask();
}
