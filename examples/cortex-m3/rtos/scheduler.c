#include "scheduler.h"

#include "board.h"

#define MAX_TASKS 8
#define SAVED_WORDS 16 /* r4 to r11, then what the processor stacks */

/* NOLINTBEGIN(readability-identifier-naming): what else the macros use */
typedef uint32_t UBaseType_t;
#define listIS_CONTAINED_WITHIN(list, item) (*(item) == (list))
#define uxQueueType ucQueueType
#define queueQUEUE_IS_MUTEX 1
#define uxTaskGetTaskNumber(task) ((task)->uxTaskNumber)
const char *pcQueueGetName(struct QueueDefinition *queue);

static const char pxReadyTasksLists[configMAX_PRIORITIES];
static struct task *pxCurrentTCB;
static uint32_t xTickCount;

const char *pcQueueGetName(struct QueueDefinition *queue)
{
    return queue->name;
}
/* NOLINTEND(readability-identifier-naming) */

static struct task *tasks[MAX_TASKS];
static uint32_t task_count;

static bool is_ready(const struct task *task)
{
    return task->xStateListItem == &pxReadyTasksLists[task->uxPriority];
}

static void make_ready(struct task *task, uint32_t priority)
{
    task->uxPriority = priority;
    task->xStateListItem = &pxReadyTasksLists[priority];
    traceMOVED_TASK_TO_READY_STATE(task);
    if (pxCurrentTCB != NULL && priority > pxCurrentTCB->uxPriority) {
        INTERRUPT_CONTROL = PEND_SWITCH;
    }
}

uint32_t *switch_tasks(uint32_t *stack);

/* The tasks of the highest priority take turns. */
__attribute__((used)) uint32_t *switch_tasks(uint32_t *stack)
{
    struct task *next = NULL;

    pxCurrentTCB->stack = stack;
    traceTASK_SWITCHED_OUT();
    for (uint32_t i = 0, at = pxCurrentTCB->uxTCBNumber; i < task_count; i++, at++) {
        struct task *const task = tasks[at < task_count ? at : at - task_count];
        if (is_ready(task) && (next == NULL || task->uxPriority > next->uxPriority)) {
            next = task;
        }
    }
    pxCurrentTCB = next != NULL ? next : pxCurrentTCB;
    traceTASK_SWITCHED_IN();
    return pxCurrentTCB->stack;
}

/* In the instructions that a Cortex-M0 has too. */
__attribute__((naked)) void on_pendsv(void)
{
    __asm__("push {r4-r7}; mov r4, r8; mov r5, r9; mov r6, r10; mov r7, r11; push {r4-r7};"
            "mov r4, lr; mov r0, sp; bl switch_tasks; mov sp, r0; mov lr, r4;"
            "pop {r4-r7}; mov r8, r4; mov r9, r5; mov r10, r6; mov r11, r7; pop {r4-r7}; bx lr");
}

void on_systick(void)
{
    traceISR_ENTER();
    traceTASK_INCREMENT_TICK(xTickCount);
    xTickCount++;
    for (uint32_t i = 0; i < task_count; i++) {
        if (tasks[i]->xStateListItem == &xTickCount && tasks[i]->wake_tick <= xTickCount) {
            make_ready(tasks[i], tasks[i]->uxPriority);
        }
    }
    traceISR_EXIT();
}

static void lock(void)
{
    __asm__ volatile("cpsid i" : : : "memory");
}

/* A switch that is pending happens here. */
static void unlock(void)
{
    __asm__ volatile("cpsie i; dsb; isb" : : : "memory");
}

void task_yield(void)
{
    INTERRUPT_CONTROL = PEND_SWITCH;
    unlock();
}

void task_create(struct task *task, uint32_t priority, void (*body)(void))
{
    task->stack = task->stack_memory + STACK_WORDS - SAVED_WORDS;
    task->stack[SAVED_WORDS - 2] = (uintptr_t)body & ~1U;
    task->stack[SAVED_WORDS - 1] = 1U << 24; /* Thumb state */
    task->uxPriority = task->own_priority = priority;
    tasks[task_count++] = task;
    task->uxTCBNumber = task_count;
    traceTASK_CREATE(task);
    make_ready(task, priority);
}

void scheduler_start(void)
{
    static struct task idle = {.pcTaskName = "IDLE"};

    traceENTER_vTaskStartScheduler();
    task_create(&idle, 0, NULL);
    pxCurrentTCB = &idle;
    traceTASK_SWITCHED_IN();
    SYSTICK->reload = CLOCK_HZ / TICK_HZ - 1;
    SYSTICK->value = 0;
    SYSTICK->control = 7; /* on, with an interrupt, from the processor's clock */
    task_yield();
}

void task_sleep_until(uint32_t tick)
{
    lock();
    traceTASK_DELAY_UNTIL(tick);
    pxCurrentTCB->wake_tick = tick;
    pxCurrentTCB->xStateListItem = &xTickCount;
    task_yield();
}

void queue_give(struct QueueDefinition *queue)
{
    struct task *const owner = queue->u.xSemaphore.xMutexHolder;

    lock();
    traceQUEUE_SEND(queue);
    queue->uxMessagesWaiting++;
    queue->u.xSemaphore.xMutexHolder = NULL;
    if (owner != NULL && owner->uxPriority != owner->own_priority) {
        traceTASK_PRIORITY_DISINHERIT(owner, owner->own_priority);
        make_ready(owner, owner->own_priority);
    }
    for (uint32_t i = 0; i < task_count; i++) {
        if (tasks[i]->xStateListItem == queue) {
            make_ready(tasks[i], tasks[i]->uxPriority);
        }
    }
    unlock();
}

void queue_take(struct QueueDefinition *queue)
{
    const uint32_t xTicksToWait = UINT32_MAX; /* NOLINT(readability-identifier-naming) */

    for (lock(); queue->uxMessagesWaiting == 0; lock()) {
        struct task *const owner = queue->u.xSemaphore.xMutexHolder;

        traceBLOCKING_ON_QUEUE_RECEIVE(queue);
        if (owner != NULL && is_ready(owner) && owner->uxPriority < pxCurrentTCB->uxPriority) {
            make_ready(owner, pxCurrentTCB->uxPriority);
            traceTASK_PRIORITY_INHERIT(owner, owner->uxPriority);
        }
        pxCurrentTCB->xStateListItem = queue;
        task_yield();
    }
    traceQUEUE_RECEIVE(queue);
    queue->uxMessagesWaiting--;
    queue->u.xSemaphore.xMutexHolder = queue->ucQueueType == 1 ? pxCurrentTCB : NULL;
    unlock();
}
