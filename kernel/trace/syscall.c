/* ktrace_control, ktrace_read and ktrace_write. */
#include "trace.h"

#include "kernel/page.h"
#include "kernel/syscall.h"
#include "kernel/vm.h"

/* How long after a consuming read the busy CPUs watch for rings that fill. */
#define WATCH_MILLISECONDS 2000

/* Each handle has a reader of its own. */
struct tracer {
    struct object object;
    struct ktrace_session session;
};

struct mutex trace_mutex = {.name = "ktrace"};

/* Under the scheduler's lock. */
static struct queue backlog_waiters;
static bool backlog;

static void tracer_destroy(struct object *object)
{
    struct tracer *tracer = (struct tracer *)object;

    ktrace_close_session(&tracer->session);
    kfree(tracer, sizeof(*tracer));
}

static struct object *tracer_create(void)
{
    return object_create(&tracer_type, sizeof(struct tracer));
}

const struct object_type tracer_type = {.destroy = tracer_destroy, .clone = tracer_create};

enum status trace_check_right(uint64_t handle)
{
    struct object *tracer = NULL;
    const enum status status = handle_get(handle, &tracer_type, RIGHT_TRACE, &tracer);

    if (status == OK) {
        object_release(tracer);
    }
    return status;
}

static bool wake_for_backlog(void)
{
    if (!ktrace_backlog()) {
        return false;
    }
    backlog = true;
    sched_wake_all(&backlog_waiters);
    return true;
}

static enum status wait_for_backlog(void)
{
    const uintptr_t saved = sched_lock();

    while (!backlog && sched_wait(&backlog_waiters, KTRACE_ASLEEP, NEVER)) {
    }
    const enum status status = backlog ? OK : ERR_CANCELED;
    backlog = false;
    sched_unlock(saved);
    return status;
}

SYSCALL(ktrace_control, handle, action, options, pointer)
{
    struct object *tracer = NULL;
    int32_t status = handle_get(handle, &tracer_type, RIGHT_TRACE, &tracer);

    if (status != OK) {
        return status;
    }
    if ((action | options) > UINT32_MAX) {
        status = ERR_INVALID_ARGS;
    } else if (action == KTRACE_ACTION_WAIT) {
        status = wait_for_backlog();
    } else {
        mutex_lock(&trace_mutex);
        status = ktrace_sys_control(&((struct tracer *)tracer)->session, (uint32_t)action,
                                    (uint32_t)options, pointer);
        mutex_unlock(&trace_mutex);
        sched_start_sampling();
    }
    object_release(tracer);
    return status;
}

SYSCALL(ktrace_read, handle, data, offset, size, actual)
{
    struct object *tracer = NULL;
    int64_t result = handle_get(handle, &tracer_type, RIGHT_TRACE, &tracer);

    if (result != OK) {
        return result;
    }
    result = ERR_INVALID_ARGS;
    if (user_range_writable(actual, sizeof(result))) {
        mutex_lock(&trace_mutex);
        struct ktrace_session *session = &((struct tracer *)tracer)->session;
        if (session->flags & KTRACE_READ_CONSUME) {
            sched_keep_ticking(deadline_after(WATCH_MILLISECONDS), wake_for_backlog);
        }
        result = ktrace_sys_read(session, data, offset, size);
        mutex_unlock(&trace_mutex);
    }
    object_release(tracer);
    if (result < 0) {
        return result;
    }
    return copy_to_user(actual, &result, sizeof(result)) ? OK : ERR_INVALID_ARGS;
}

SYSCALL(ktrace_write, kind, user_name, size, value)
{
    char name[MAX_EVENT_NAME + 1];

    if (!copy_string_from_user(name, sizeof(name), user_name, size)) {
        return ERR_INVALID_ARGS;
    }
    switch (kind) {
    case KTRACE_USER_BEGIN:
        KTRACE(begin, name, (int64_t)value);
        return OK;
    case KTRACE_USER_END:
        KTRACE(end, name, (int64_t)value);
        return OK;
    case KTRACE_USER_MARK:
        KTRACE(mark, name, (int64_t)value);
        return OK;
    case KTRACE_USER_COUNTER:
        KTRACE(counter, name, (int64_t)value);
        return OK;
    default:
        return ERR_INVALID_ARGS;
    }
}
