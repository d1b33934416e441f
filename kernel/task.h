/* What a handle to a process or a thread names: its end, which outlives it. */
#ifndef KERNEL_TASK_H
#define KERNEL_TASK_H

#include "handle.h"

struct task {
    struct object object;
    struct queue waiters;
    bool done;
    uint8_t status;
};

extern const struct object_type task_type;

struct task *task_create(void);
/* A handle for the running process to wait on, or an enum status. */
int64_t task_handle(struct task *task);
/* Wakes the waiters and gives up the creator's reference. `task` may be NULL. */
void task_complete(struct task *task);
/* Returns the exit status. */
int64_t task_wait(struct task *task);

#endif
