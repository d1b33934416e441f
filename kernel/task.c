#include "task.h"

#include "page.h"
#include "process.h"

static void task_destroy(struct object *object)
{
    kfree(object, sizeof(struct task));
}

const struct object_type task_type = {.destroy = task_destroy};

struct task *task_create(void)
{
    return (struct task *)object_create(&task_type, sizeof(struct task));
}

int64_t task_handle(struct task *task)
{
    object_retain(&task->object);
    return handle_add(&current_thread()->process->handles, &task->object, RIGHT_WAIT);
}

void task_complete(struct task *task)
{
    if (task != NULL) {
        const uintptr_t saved = sched_lock();
        task->done = true;
        sched_wake_all(&task->waiters);
        sched_unlock(saved);
        object_release(&task->object);
    }
}

int64_t task_wait(struct task *task)
{
    const uintptr_t saved = sched_lock();

    while (!task->done && sched_wait(&task->waiters, KTRACE_ASLEEP, NEVER)) {
    }
    const int64_t result = task->done ? task->status : ERR_CANCELED;
    sched_unlock(saved);
    return result;
}
