/* Starting the other CPUs, calling functions on them, and stopping them. */
#include "smp.h"

#include "boot.h"
#include "console.h"
#include "sched.h"

#define START_TIMEOUT_MILLISECONDS 10000
#define FIRST_STEPS_PER_SECOND 100000
#define STOP_TIMEOUT_MILLISECONDS 2000

uint32_t online_cpus;

static struct queue starter;
static uint32_t stopped_cpus;

static struct mutex call_mutex = {.name = "smp_call"};
static void (*call_function)(void *);
static void *call_argument;
static uint32_t call_pending;

NO_SITE void smp_secondary_main(uint32_t cpu)
{
    struct thread *idle = cpus[cpu].idle;

    cpus[cpu].current = idle;
    ktrace_switch(&idle->trace, KTRACE_RUNNABLE);
    arch_init_cpu_interrupts();
    KTRACE(cpu_online, cpu);

    sched_lock();
    KTRACE_STORE(online_cpus, online_cpus | 1U << cpu);
    sched_wake_all(&starter);
    sched_release();
    interrupts_unmask();
    sched_run_idle();
}

/*
 * Waits in steps that double. When QEMU counts instructions, an x86 CPU that is being started uses
 * up all the time until the next timer, which would otherwise be 100 ms away.
 */
static void start_cpu(uint32_t cpu)
{
    const uint64_t deadline = deadline_after(START_TIMEOUT_MILLISECONDS);
    const uintptr_t saved = sched_lock();

    arch_start_cpu(cpu, cpus[cpu].idle->stack_top);
    for (uint64_t step = clock_hz / FIRST_STEPS_PER_SECOND + 1; !(online_cpus & 1U << cpu);
         step *= 2) {
        if (arch_clock() > deadline) {
            panic("CPU %u did not start", cpu);
        }
        sched_wait(&starter, KTRACE_BLOCKED, arch_clock() + step);
    }
    sched_unlock(saved);
}

void smp_init(void)
{
    for (uint32_t cpu = 1; cpu < boot_info.cpus; cpu++) {
        start_cpu(cpu);
    }
    trace_milestone("cpus_online");
    sched_start_sampling();
}

void smp_send_ipi(uint32_t targets, const char *reason)
{
    KTRACE(ipi_raise, targets, reason);
    EACH_CPU (cpu, targets) {
        arch_send_ipi(cpu);
    }
}

void smp_ipi_interrupt(void)
{
    const uint32_t self = 1U << arch_cpu();

    if (KTRACE_LOAD(panicking)) {
        smp_stop_self();
    }
    ktrace_on_interrupt();
    if (KTRACE_ACQUIRE(call_pending) & self) {
        call_function(call_argument);
        __atomic_fetch_and(&call_pending, ~self, __ATOMIC_RELEASE);
    }
}

void smp_call(uint32_t targets, void (*function)(void *), void *argument)
{
    mutex_lock(&call_mutex);
    const uint32_t self = 1U << arch_cpu();
    const uint32_t others = targets & KTRACE_LOAD(online_cpus) & ~self;

    call_function = function;
    call_argument = argument;
    KTRACE_RELEASE(call_pending, others);
    if (others != 0) {
        smp_send_ipi(others, "call");
    }
    if (targets & self) {
        const uintptr_t saved = interrupts_mask();
        function(argument);
        interrupts_restore(saved);
    }
    while (KTRACE_ACQUIRE(call_pending) != 0) {
        spin_wait();
    }
    mutex_unlock(&call_mutex);
}

void smp_stop_self(void)
{
    arch_mask_interrupts();
    __atomic_fetch_or(&stopped_cpus, 1U << arch_cpu(), __ATOMIC_RELEASE);
    arch_halt();
}

void smp_stop_others(void)
{
    const uint32_t others = KTRACE_LOAD(online_cpus) & ~(1U << arch_cpu());
    const uint64_t deadline = deadline_after(STOP_TIMEOUT_MILLISECONDS);

    if (others != 0) {
        smp_send_ipi(others, "stop");
    }
    while ((KTRACE_ACQUIRE(stopped_cpus) & others) != others && arch_clock() < deadline) {
        arch_relax();
    }
}
