#include "tasks.h"

#include "board.h"
#include "events.h"

#define TICK_HZ 100
#define SYSTICK_NUMBER 15
#define SAVED_WORDS 16 /* r4 to r11, then what the processor stacks */

struct task {
    struct ktrace_thread_record trace;
    int32_t priority;
    uint32_t *stack;
};

static struct task shell = {.trace = {.id = 1, .name = {"shell"}}, .priority = 1};
static struct task sensor = {.trace = {.id = 2, .name = {"sensor"}}, .priority = 0};
static struct task *running = &shell;
static volatile bool sensor_awake;

uint32_t *switch_tasks(uint32_t *stack);

__attribute__((used)) uint32_t *switch_tasks(uint32_t *stack)
{
    struct task *next = sensor_awake ? &sensor : &shell;

    running->stack = stack;
    if (next != running) {
        KTRACE(sched_switch, &running->trace.name, running->trace.id, running->priority,
               running == &sensor ? KTRACE_ASLEEP : KTRACE_PREEMPTED, &next->trace.name,
               next->trace.id, next->priority);
        ktrace_set_thread(&next->trace);
        running = next;
    }
    return running->stack;
}

/* Handlers run on the task's own stack, so one stack pointer is all there is to swap. */
__attribute__((naked)) void on_pendsv(void)
{
    __asm__("push {r4-r11}; mov r4, lr; mov r0, sp; bl switch_tasks;"
            "mov sp, r0; mov lr, r4; pop {r4-r11}; bx lr");
}

void on_systick(void)
{
    KTRACE(irq_handler_entry, SYSTICK_NUMBER, "systick");
    (void)ktrace_now(); /* keeps the 32-bit clock extended while every event is off */
    if (!sensor_awake) {
        KTRACE(sched_waking, &sensor.trace.name, sensor.trace.id, sensor.priority, 0);
        sensor_awake = true;
        INTERRUPT_CONTROL = PEND_SWITCH;
    }
    KTRACE(irq_handler_exit, SYSTICK_NUMBER, 1);
}

void sleep_until_tick(void)
{
    sensor_awake = false;
    INTERRUPT_CONTROL = PEND_SWITCH;
    __asm__ volatile("dsb; isb" : : : "memory");
}

void tasks_start(void (*worker)(void))
{
    static _Alignas(8) uint32_t stack[256];

    sensor.stack = stack + sizeof(stack) / sizeof(stack[0]) - SAVED_WORDS;
    sensor.stack[SAVED_WORDS - 2] = (uintptr_t)worker & ~1U;
    sensor.stack[SAVED_WORDS - 1] = 1U << 24; /* Thumb state */
    ktrace_set_thread(&shell.trace);
    SYSTICK->reload = CLOCK_HZ / TICK_HZ - 1;
    SYSTICK->value = 0;
    SYSTICK->control = 7; /* on, with an interrupt, from the processor's clock */
}
