/* What the hooks of ktrace_freertos.h call. It needs none of FreeRTOS's own headers. */
#include <stddef.h>
#include <stdint.h>

#include "FreeRTOSConfig.h"

#ifndef KTRACE_FREERTOS_H
#error "include your header of events, with ktrace_freertos.h, at the end of FreeRTOSConfig.h"
#endif

#if !KTRACE_DISABLED

#if defined(configMAX_TASK_NAME_LEN)
#define NAME_SIZE (configMAX_TASK_NAME_LEN)
#else
#define NAME_SIZE 16
#endif

/* FreeRTOS's `ucQueueType`. */
enum queue_type {
    MUTEX = 1,
    COUNTING_SEMAPHORE,
    BINARY_SEMAPHORE,
    RECURSIVE_MUTEX,
};

struct QueueDefinition;
const char *pcQueueGetName(struct QueueDefinition *queue);

struct ktrace_freertos ktrace_freertos = {
    .running = &ktrace_freertos.tasks[0],
    .spare = &ktrace_freertos.tasks[1],
};

/*
 * A ring knows a thread by its key. Making that from the id and the priority spares each task a
 * struct ktrace_thread of its own. The top bit keeps it apart from the keys that the library gives.
 */
KTRACE_INLINE void set_priority(struct ktrace_thread *task, uint32_t id, uint32_t priority)
{
    task->priority = (int32_t)priority;
    task->key = ~(UINTPTR_MAX >> 1) | id << 8 | priority;
}

KTRACE_INLINE void describe_task(struct ktrace_thread *task, const char *name, uint32_t id,
                                 uint32_t priority)
{
    typedef uint32_t __attribute__((may_alias)) word;
    const word *const from = (const word *)(uintptr_t)name;
    word *const to = (word *)task->record.name.words;

    to[0] = from[0];
    to[1] = NAME_SIZE > 4 ? from[1] : 0;
    to[2] = NAME_SIZE > 8 ? from[2] : 0;
    to[3] = NAME_SIZE > 12 ? from[3] : 0;
    if (NAME_SIZE > 16) {
        task->record.name.text[15] = '\0';
    }
    task->record.id = id;
    task->handle = id % KTRACE_THREAD_HANDLES;
    set_priority(task, id, priority);
}

void ktrace_freertos_switch(const char *name, uint32_t number, uint32_t priority)
{
    struct ktrace_thread *const previous = ktrace_freertos.running;
    struct ktrace_thread *const next = ktrace_freertos.spare;

    describe_task(next, name, number >> 2, priority);
    if (next->key != previous->key) {
        ktrace_freertos.running = next;
        ktrace_freertos.spare = previous;
        ktrace_switch(next, ktrace_freertos.leaving);
    }
}

void ktrace_freertos_task(const char *name, uint32_t number, uint32_t what, uint32_t value)
{
    const enum ktrace_freertos_step step = (enum ktrace_freertos_step)(what & 0xff);
    struct ktrace_thread task;

    describe_task(&task, name, number >> 2, what >> 8);
    task.record.process = 0;
    switch (step) {
    case KTRACE_FREERTOS_CREATE:
        KTRACE(freertos_task_newtask, &task);
        break;
    case KTRACE_FREERTOS_DELETE:
        KTRACE(freertos_task_delete, &task);
        break;
    case KTRACE_FREERTOS_WAKE:
        KTRACE(freertos_sched_waking, &task);
        break;
    case KTRACE_FREERTOS_SUSPEND:
        KTRACE(freertos_task_suspend, &task);
        break;
    case KTRACE_FREERTOS_NOTIFY:
        KTRACE(freertos_task_notify, &task, value);
        break;
    default:
        KTRACE(freertos_task_priority, &task, value,
               step == KTRACE_FREERTOS_INHERIT      ? "inherit"
               : step == KTRACE_FREERTOS_DISINHERIT ? "disinherit"
                                                    : "set");
        if (ktrace_freertos.running->key == task.key) {
            set_priority(ktrace_freertos.running, number >> 2, value);
        }
    }
}

/* The registry has a name for as long as the queue lives, whenever tracing began. */
static __attribute__((noinline)) const char *queue_name(void *queue, const char *unnamed)
{
#if defined(configQUEUE_REGISTRY_SIZE) && configQUEUE_REGISTRY_SIZE > 0
    const char *const name = pcQueueGetName(queue);

    return name != NULL ? name : unnamed;
#else
    return (void)queue, unnamed;
#endif
}

void ktrace_freertos_wait(const char *on, uint32_t ticks, const void *object)
{
    KTRACE(freertos_sched_wait, object, ticks, on);
}

void ktrace_freertos_queue(void *queue, uint32_t type, enum ktrace_freertos_step step,
                           uint32_t value)
{
    const bool is_mutex = type == MUTEX || type == RECURSIVE_MUTEX;
    const bool is_semaphore = type == COUNTING_SEMAPHORE || type == BINARY_SEMAPHORE;

    if (step == KTRACE_FREERTOS_WAIT) {
        KTRACE(freertos_sched_wait, queue, value,
               queue_name(queue, is_semaphore ? "semaphore" : "queue"));
    } else if (step == KTRACE_FREERTOS_WAIT_FOR_OWNER) {
        KTRACE(freertos_contention_begin, queue, value != 0 ? value >> 2 : KTRACE_NO_THREAD,
               queue_name(queue, ""));
    } else if (is_mutex && step == KTRACE_FREERTOS_TIME_OUT) {
        KTRACE(freertos_contention_end, queue, -1);
    } else if (is_mutex && step == KTRACE_FREERTOS_RECEIVE) {
        KTRACE(freertos_lock_acquired, queue, queue_name(queue, ""));
    } else if (is_mutex && step == KTRACE_FREERTOS_SEND) {
        KTRACE(freertos_lock_release, queue);
    } else if (step > KTRACE_FREERTOS_RECEIVE) {
        KTRACE(freertos_queue_failure, queue, value, queue_name(queue, ""));
    } else if (is_semaphore && step == KTRACE_FREERTOS_SEND) {
        KTRACE(freertos_semaphore_give, queue, value, queue_name(queue, ""));
    } else if (is_semaphore) {
        KTRACE(freertos_semaphore_take, queue, value, queue_name(queue, ""));
    } else if (step == KTRACE_FREERTOS_SEND) {
        KTRACE(freertos_queue_send, queue, value, queue_name(queue, ""));
    } else {
        KTRACE(freertos_queue_receive, queue, value, queue_name(queue, ""));
    }
}

KTRACE_INLINE uint16_t interrupt_number(void)
{
    uintptr_t number = 0;

#if defined(KTRACE_FREERTOS_IRQ)
    number = KTRACE_FREERTOS_IRQ();
#elif defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
    __asm__ volatile("mrs %0, ipsr" : "=r"(number));
#elif defined(__riscv)
    __asm__ volatile("csrr %0, mcause" : "=r"(number));
#endif
    return (uint16_t)number;
}

/* An interrupt that comes between the load and the store of `entered` leaves it as it was. */
void ktrace_freertos_enter_interrupt(void)
{
    const uint16_t number = interrupt_number();

    ktrace_freertos.entered |= 1U << number % 32;
    KTRACE(freertos_irq_enter, number);
}

/* portYIELD_FROM_ISR() calls this in every handler, even one whose entry is not traced. */
void ktrace_freertos_leave_interrupt(void)
{
    const uint16_t number = interrupt_number();

    if (ktrace_freertos.entered & 1U << number % 32) {
        ktrace_freertos.entered &= ~(1U << number % 32);
        KTRACE(freertos_irq_exit, number);
    }
}

#endif
