/*
 * A small scheduler with priorities, which calls FreeRTOS's trace macros where FreeRTOS does. The
 * macros read members by FreeRTOS's names, so those are spelt its way.
 */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include "FreeRTOSConfig.h"

/* As FreeRTOS.h does for each macro that is not defined. */
#if KTRACE_DISABLED
#define traceENTER_vTaskStartScheduler()
#define traceTASK_CREATE(task)
#define traceMOVED_TASK_TO_READY_STATE(task)
#define traceTASK_SWITCHED_OUT()
#define traceTASK_SWITCHED_IN()
#define traceTASK_INCREMENT_TICK(tick)
#define traceTASK_DELAY_UNTIL(tick)
#define traceTASK_PRIORITY_INHERIT(task, priority)
#define traceTASK_PRIORITY_DISINHERIT(task, priority)
#define traceQUEUE_SEND(queue)
#define traceQUEUE_RECEIVE(queue)
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue) (void)xTicksToWait
#define traceISR_ENTER()
#define traceISR_EXIT()
#endif

#define TICK_HZ 250
#define STACK_WORDS 256

/* NOLINTBEGIN(readability-identifier-naming) */
typedef struct task {
    uint32_t *stack;
    char pcTaskName[configMAX_TASK_NAME_LEN];
    uint32_t uxPriority;
    uint32_t uxTCBNumber;
    uint32_t uxTaskNumber;
    const void *xStateListItem; /* the ready list that it is in, or what it waits for */
    uint32_t own_priority;
    uint32_t wake_tick;
    _Alignas(8) uint32_t stack_memory[STACK_WORDS];
} TCB_t;

/* A mutex, or a queue whose items are empty. */
struct QueueDefinition {
    const char *name;
    uint8_t ucQueueType;
    uint32_t uxMessagesWaiting;
    struct {
        struct {
            struct task *xMutexHolder;
        } xSemaphore;
    } u;
};
/* NOLINTEND(readability-identifier-naming) */

#define MUTEX(text)                                              \
    {                                                            \
        .name = (text), .ucQueueType = 1, .uxMessagesWaiting = 1 \
    }
#define QUEUE(text)    \
    {                  \
        .name = (text) \
    }

/* `task` starts zeroed, but for its name. `body` must not return. */
void task_create(struct task *task, uint32_t priority, void (*body)(void));
/* The caller becomes the idle task, and this returns once no other is ready. */
void scheduler_start(void);

void task_yield(void);
void task_sleep_until(uint32_t tick);
void queue_give(struct QueueDefinition *queue);
void queue_take(struct QueueDefinition *queue);

#endif
