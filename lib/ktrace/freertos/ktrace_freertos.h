/*
 * FreeRTOS's trace macros, for V11 on one core. docs/freertos.md has the steps. In short:
 *
 *     #include "ktrace.h"                      // events.h, which FreeRTOSConfig.h includes last
 *     #include "ktrace_freertos.h"
 *     #define APP_EVENTS(GROUP, EVENT) KTRACE_FREERTOS_EVENTS(EVENT)
 *     KTRACE_DECLARE_EVENTS(APP_EVENTS);
 *
 * The macros expand inside FreeRTOS's own files, so they may read its private names.
 */
#ifndef KTRACE_FREERTOS_H
#define KTRACE_FREERTOS_H

#include "ktrace.h"

/* clang-format off */
/* Each has a C name of its own, so that the list can stand beside KTRACE_STANDARD_EVENTS. */
#define KTRACE_FREERTOS_EVENT(EVENT, group, subsystem, name, ...) \
    KTRACE_EVENT_AS(EVENT, freertos_##name, group, subsystem, name, __VA_ARGS__)
#define KTRACE_FREERTOS_QUEUE(EVENT, use) \
    KTRACE_FREERTOS_EVENT(EVENT, ipc, queue, use, "", (ptr, queue), (u32, items), (literal, name))

#define KTRACE_FREERTOS_EVENTS(EVENT) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, sched, sched_switch, KTRACE_SWITCH_ROLE, \
        (switching, prev_comm), (u64, prev_pid), (s32, prev_prio), (u32, prev_state), \
        (comm, next_comm), (u64, next_pid), (s32, next_prio)) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, sched, sched_waking, \
        "role=waking thread=pid name=comm", (thread, task)) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, sched, sched_wait, "role=block label=on", \
        (ptr, object), (u32, ticks), (literal, on)) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, task, task_newtask, \
        "role=new_thread thread=pid name=comm", (thread, task)) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, task, task_delete, "role=exit thread=pid", (thread, task)) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, task, task_suspend, "role=block thread=pid", \
        (thread, task)) \
    KTRACE_FREERTOS_EVENT(EVENT, sched, task, task_priority, "", \
        (thread, task), (u32, to), (literal, why)) \
    KTRACE_FREERTOS_EVENT(EVENT, ipc, task, task_notify, "", (thread, task), (u32, value)) \
    KTRACE_FREERTOS_QUEUE(EVENT, queue_send) \
    KTRACE_FREERTOS_QUEUE(EVENT, queue_receive) \
    KTRACE_FREERTOS_QUEUE(EVENT, queue_failure) \
    KTRACE_FREERTOS_QUEUE(EVENT, semaphore_give) \
    KTRACE_FREERTOS_QUEUE(EVENT, semaphore_take) \
    KTRACE_FREERTOS_EVENT(EVENT, contention, lock, contention_begin, \
        "role=begin kind=lock label=name id=mutex owner=owner", \
        (ptr, mutex), (u64, owner), (literal, name)) \
    KTRACE_FREERTOS_EVENT(EVENT, contention, lock, contention_end, \
        "role=end kind=lock result=ret", (ptr, mutex), (s8, ret)) \
    KTRACE_FREERTOS_EVENT(EVENT, contention, lock, lock_acquired, \
        "role=begin kind=hold label=name id=mutex", (ptr, mutex), (literal, name)) \
    KTRACE_FREERTOS_EVENT(EVENT, contention, lock, lock_release, \
        "role=end kind=hold id=mutex", (ptr, mutex)) \
    KTRACE_FREERTOS_EVENT(EVENT, irq, timer, timer_command, "", (s32, command), (literal, name)) \
    KTRACE_FREERTOS_EVENT(EVENT, irq, timer, timer_expire, "role=instant label=name", \
        (literal, name)) \
    KTRACE_FREERTOS_EVENT(EVENT, memory, heap, heap_allocate, "", (ptr, address), (u32, size)) \
    KTRACE_FREERTOS_EVENT(EVENT, memory, heap, heap_free, "", (ptr, address), (u32, size)) \
    KTRACE_FREERTOS_EVENT(EVENT, irq, irq, irq_enter, \
        "role=begin kind=interrupt label=irq names=irq:irq", (u16, irq)) \
    KTRACE_FREERTOS_EVENT(EVENT, irq, irq, irq_exit, "role=end kind=interrupt", (u16, irq))
/* clang-format on */

#if !KTRACE_DISABLED

#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > 1
#error "ktrace's hooks for FreeRTOS are for one core"
#endif

/* It gives each task and queue the members that the hooks use. */
#undef configUSE_TRACE_FACILITY
#define configUSE_TRACE_FACILITY 1

#ifdef __cplusplus
extern "C" {
#endif

/* A task's `uxTaskNumber`, which FreeRTOS leaves to tracers, is its id times 4 plus these. */
enum ktrace_freertos_flag {
    KTRACE_FREERTOS_READY = 1,
    KTRACE_FREERTOS_DELETED = 2,
};

enum ktrace_freertos_step {
    KTRACE_FREERTOS_CREATE,
    KTRACE_FREERTOS_DELETE,
    KTRACE_FREERTOS_WAKE,
    KTRACE_FREERTOS_SUSPEND,
    KTRACE_FREERTOS_NOTIFY,
    KTRACE_FREERTOS_SET_PRIORITY,
    KTRACE_FREERTOS_INHERIT,
    KTRACE_FREERTOS_DISINHERIT,
    /* These are a queue's. */
    KTRACE_FREERTOS_SEND,
    KTRACE_FREERTOS_RECEIVE,
    KTRACE_FREERTOS_FAIL,
    KTRACE_FREERTOS_TIME_OUT,
    KTRACE_FREERTOS_WAIT,
    KTRACE_FREERTOS_WAIT_FOR_OWNER,
};

struct ktrace_freertos {
    struct ktrace_thread *running; /* one of `tasks`; the next to run takes the other */
    struct ktrace_thread *spare;
    uint16_t leaving; /* enum ktrace_thread_state: why the running task is being switched out */
    bool idle_is_next;
    uint32_t entered; /* a bit for each interrupt that has called traceISR_ENTER(), modulo 32 */
    struct ktrace_thread tasks[2];
};

extern struct ktrace_freertos ktrace_freertos;

/* `name` is word-aligned, and `number` is the task's `uxTaskNumber`. */
void ktrace_freertos_switch(const char *name, uint32_t number, uint32_t priority);
/* `what` is a step, plus the task's priority times 256. */
void ktrace_freertos_task(const char *name, uint32_t number, uint32_t what, uint32_t value);
/* `value` is the items before the step; for a wait, its ticks or the owner's `uxTaskNumber`. */
void ktrace_freertos_queue(void *queue, uint32_t type, enum ktrace_freertos_step step,
                           uint32_t value);
void ktrace_freertos_wait(const char *on, uint32_t ticks, const void *object);
void ktrace_freertos_enter_interrupt(void);
void ktrace_freertos_leave_interrupt(void);

#ifdef __cplusplus
}
#endif

/* ---- Tasks ---- */

#define KTRACE_FREERTOS_TASK(task, step, value)                                      \
    ktrace_freertos_task((task)->pcTaskName, (uint32_t)(task)->uxTaskNumber,         \
                         (uint32_t)(task)->uxPriority << 8 | KTRACE_FREERTOS_##step, \
                         (uint32_t)(value))

/* The scheduler's first act is to create the idle task, which gets the id 0. */
#define traceENTER_vTaskStartScheduler() (ktrace_freertos.idle_is_next = true)

#define traceTASK_CREATE(task)                               \
    do {                                                     \
        if (ktrace_freertos.idle_is_next) {                  \
            ktrace_freertos.idle_is_next = false;            \
            (task)->uxTaskNumber = KTRACE_FREERTOS_READY;    \
        } else {                                             \
            (task)->uxTaskNumber = (task)->uxTCBNumber << 2; \
            KTRACE_FREERTOS_TASK(task, CREATE, 0);           \
        }                                                    \
    } while (0)

#define traceTASK_DELETE(task) \
    ((task)->uxTaskNumber |= KTRACE_FREERTOS_DELETED, KTRACE_FREERTOS_TASK(task, DELETE, 0))

/* A change of priority also moves a task to a ready list, but wakes nothing. */
#define traceMOVED_TASK_TO_READY_STATE(task)                   \
    do {                                                       \
        if (!((task)->uxTaskNumber & KTRACE_FREERTOS_READY)) { \
            (task)->uxTaskNumber |= KTRACE_FREERTOS_READY;     \
            KTRACE_FREERTOS_TASK(task, WAKE, 0);               \
        }                                                      \
    } while (0)

#define KTRACE_FREERTOS_UNREADY(task) ((task)->uxTaskNumber &= ~(UBaseType_t)KTRACE_FREERTOS_READY)
#define traceTASK_SUSPEND(task) \
    (KTRACE_FREERTOS_UNREADY(task), KTRACE_FREERTOS_TASK(task, SUSPEND, 0))

#define traceTASK_SWITCHED_OUT()                                                              \
    do {                                                                                      \
        TCB_t *const ktrace_task = pxCurrentTCB;                                              \
        ktrace_freertos.leaving =                                                             \
            listIS_CONTAINED_WITHIN(&pxReadyTasksLists[ktrace_task->uxPriority],              \
                                    &ktrace_task->xStateListItem)                             \
                ? KTRACE_PREEMPTED                                                            \
            : KTRACE_FREERTOS_UNREADY(ktrace_task) & KTRACE_FREERTOS_DELETED ? KTRACE_DEAD    \
                                                                             : KTRACE_ASLEEP; \
    } while (0)

#define traceTASK_SWITCHED_IN()                                                              \
    do {                                                                                     \
        const TCB_t *const ktrace_task = pxCurrentTCB;                                       \
        ktrace_freertos_switch(ktrace_task->pcTaskName, (uint32_t)ktrace_task->uxTaskNumber, \
                               (uint32_t)ktrace_task->uxPriority);                           \
    } while (0)

#define traceTASK_PRIORITY_SET(task, priority) KTRACE_FREERTOS_TASK(task, SET_PRIORITY, priority)
#define traceTASK_PRIORITY_INHERIT(task, priority) KTRACE_FREERTOS_TASK(task, INHERIT, priority)
#define traceTASK_PRIORITY_DISINHERIT(task, priority) \
    KTRACE_FREERTOS_TASK(task, DISINHERIT, priority)

#define traceTASK_NOTIFY(index) KTRACE_FREERTOS_TASK(pxTCB, NOTIFY, pxTCB->ulNotifiedValue[index])
#define traceTASK_NOTIFY_FROM_ISR traceTASK_NOTIFY
#define traceTASK_NOTIFY_GIVE_FROM_ISR traceTASK_NOTIFY

/* ---- Waits ---- */

#define KTRACE_FREERTOS_WAITS(on, ticks, object) ktrace_freertos_wait(on, (uint32_t)(ticks), object)
#define traceTASK_DELAY() KTRACE_FREERTOS_WAITS("delay", xTicksToDelay, 0)
#define traceTASK_DELAY_UNTIL(tick) KTRACE_FREERTOS_WAITS("delay", (tick)-xTickCount, 0)
#define traceTASK_NOTIFY_TAKE_BLOCK(index) KTRACE_FREERTOS_WAITS("notification", xTicksToWait, 0)
#define traceTASK_NOTIFY_WAIT_BLOCK traceTASK_NOTIFY_TAKE_BLOCK
#define traceEVENT_GROUP_WAIT_BITS_BLOCK(group, ...) \
    KTRACE_FREERTOS_WAITS("event group", xTicksToWait, group)
#define traceEVENT_GROUP_SYNC_BLOCK traceEVENT_GROUP_WAIT_BITS_BLOCK

/* ---- Queues, semaphores and mutexes, which are all queues to FreeRTOS ---- */

#define KTRACE_FREERTOS_STEP(queue, step, value) \
    ktrace_freertos_queue(queue, (queue)->ucQueueType, step, (uint32_t)(value))
#define KTRACE_FREERTOS_USE(queue, step) \
    KTRACE_FREERTOS_STEP(queue, step, (queue)->uxMessagesWaiting)
#define KTRACE_FREERTOS_IS_MUTEX(queue) ((queue)->uxQueueType == queueQUEUE_IS_MUTEX)
#define KTRACE_FREERTOS_OWNER(queue) ((queue)->u.xSemaphore.xMutexHolder)

/* A new mutex is given once, though nobody has taken it. */
#define traceQUEUE_SEND(queue)                                                  \
    do {                                                                        \
        if (!KTRACE_FREERTOS_IS_MUTEX(queue) || KTRACE_FREERTOS_OWNER(queue)) { \
            KTRACE_FREERTOS_USE(queue, KTRACE_FREERTOS_SEND);                   \
        }                                                                       \
    } while (0)
#define traceQUEUE_SEND_FROM_ISR(queue) KTRACE_FREERTOS_USE(queue, KTRACE_FREERTOS_SEND)
#define traceQUEUE_RECEIVE(queue) KTRACE_FREERTOS_USE(queue, KTRACE_FREERTOS_RECEIVE)
#define traceQUEUE_RECEIVE_FROM_ISR traceQUEUE_RECEIVE
#define traceQUEUE_SEND_FAILED(queue) KTRACE_FREERTOS_USE(queue, KTRACE_FREERTOS_FAIL)
#define traceQUEUE_SEND_FROM_ISR_FAILED traceQUEUE_SEND_FAILED
#define traceQUEUE_RECEIVE_FROM_ISR_FAILED traceQUEUE_SEND_FAILED
#define traceQUEUE_RECEIVE_FAILED(queue) \
    KTRACE_FREERTOS_USE(queue, xEntryTimeSet ? KTRACE_FREERTOS_TIME_OUT : KTRACE_FREERTOS_FAIL)

#define traceBLOCKING_ON_QUEUE_SEND(queue) \
    KTRACE_FREERTOS_STEP(queue, KTRACE_FREERTOS_WAIT, xTicksToWait)
#define traceBLOCKING_ON_QUEUE_PEEK traceBLOCKING_ON_QUEUE_SEND
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue)                                      \
    (KTRACE_FREERTOS_IS_MUTEX(queue)                                               \
         ? KTRACE_FREERTOS_STEP(queue, KTRACE_FREERTOS_WAIT_FOR_OWNER,             \
                                uxTaskGetTaskNumber(KTRACE_FREERTOS_OWNER(queue))) \
         : traceBLOCKING_ON_QUEUE_SEND(queue))

/* ---- Timers, the heap and interrupts ---- */

#define traceTIMER_COMMAND_RECEIVED(timer, command, value) \
    KTRACE(freertos_timer_command, (int32_t)(command), (timer)->pcTimerName)
#define traceTIMER_EXPIRED(timer) KTRACE(freertos_timer_expire, (timer)->pcTimerName)

#define traceMALLOC(address, size) KTRACE(freertos_heap_allocate, address, (uint32_t)(size))
#define traceFREE(address, size) KTRACE(freertos_heap_free, address, (uint32_t)(size))

#define traceISR_ENTER() ktrace_freertos_enter_interrupt()
#define traceISR_EXIT() ktrace_freertos_leave_interrupt()
#define traceISR_EXIT_TO_SCHEDULER traceISR_EXIT

#if KTRACE_CLOCK_BITS < 64
/* Keeps a narrow clock extended through any time with no events. */
#define traceTASK_INCREMENT_TICK(tick) ((void)ktrace_now())
#endif

#endif
#endif
