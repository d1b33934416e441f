/* Each CPU runs its threads in turn, a tick at a time. Its thread 0 is the idle one. */
#include "kernel.h"

#define THREADS 4
#define SAVED_REGISTERS 14
#define FOR_EVER UINT32_MAX

struct thread {
    uintptr_t *stack;
    void (*body)(void);
    uint32_t asleep; /* ticks */
    struct traced_thread traced;
};

void switch_stack(uintptr_t **from, uintptr_t *to);

static struct cpu {
    struct thread threads[THREADS];
    uint32_t created;
    uint32_t current;
} cpus[CPUS];

static _Alignas(STACK_SIZE) uintptr_t stacks[CPUS][THREADS][STACK_SIZE / sizeof(uintptr_t)];

/* With interrupts masked. */
static void schedule(enum ktrace_thread_state state)
{
    struct cpu *cpu = &cpus[this_cpu()];
    struct thread *from = &cpu->threads[cpu->current];
    uint32_t next = 0;

    for (uint32_t step = THREADS; step > 0; step--) {
        const uint32_t each = (cpu->current + step) % THREADS;
        next = cpu->threads[each].body != NULL && cpu->threads[each].asleep == 0 ? each : next;
    }
    struct thread *to = &cpu->threads[next];
    if (to != from) {
        tracing_switch(&to->traced, state);
        cpu->current = next;
        switch_stack(&from->stack, to->stack);
    }
}

void thread_sleep(uint32_t ticks)
{
    __asm__ volatile("csrci sstatus, 2" : : : "memory");
    cpus[this_cpu()].threads[cpus[this_cpu()].current].asleep = ticks;
    schedule(ticks == FOR_EVER ? KTRACE_DEAD : KTRACE_ASLEEP);
    __asm__ volatile("csrsi sstatus, 2" : : : "memory");
}

void on_tick(void)
{
    KTRACE(irq_handler_entry, 5, "timer");
    for (uint32_t i = 1; i < THREADS; i++) {
        struct thread *thread = &cpus[this_cpu()].threads[i];
        if (thread->asleep != 0 && thread->asleep != FOR_EVER && --thread->asleep == 0) {
            KTRACE(sched_waking, &thread->traced.thread.record.name,
                   thread->traced.thread.record.id, 0, this_cpu());
        }
    }
    KTRACE(irq_handler_exit, 5, 1);
    schedule(KTRACE_PREEMPTED);
}

static void thread_main(void)
{
    __asm__ volatile("csrsi sstatus, 2" : : : "memory");
    cpus[this_cpu()].threads[cpus[this_cpu()].current].body();
    thread_sleep(FOR_EVER);
}

void thread_create(uint32_t cpu, const char *name, void (*body)(void))
{
    const uint32_t index = ++cpus[cpu].created;
    struct thread *thread = &cpus[cpu].threads[index];

    thread->stack = stacks[cpu][index] + STACK_SIZE / sizeof(uintptr_t) - SAVED_REGISTERS;
    thread->stack[0] = (uintptr_t)thread_main;
    thread->body = body;
    tracing_new_thread(&thread->traced, cpu * THREADS + index, name);
}

/* It has no site, since the CPU has no shadow stack yet. */
__attribute__((patchable_function_entry(0))) void thread_adopt_idle(void)
{
    tracing_new_thread(&cpus[this_cpu()].threads[0].traced, 0, "idle");
    tracing_switch(&cpus[this_cpu()].threads[0].traced, KTRACE_RUNNABLE);
}
