#include "sched.h"

void mutex_lock(struct mutex *mutex)
{
    const uintptr_t saved = sched_lock();

    if (mutex->owner == NULL) {
        mutex->owner = current_thread();
    } else {
        KTRACE(contention_begin, (uintptr_t)mutex, mutex->owner->trace.record.id, mutex->name);
        sched_wait(&mutex->waiters, KTRACE_BLOCKED, NEVER);
        KTRACE(contention_end, (uintptr_t)mutex, OK);
    }
    KTRACE(lock_acquired, (uintptr_t)mutex, mutex->name);
    sched_unlock(saved);
}

void mutex_unlock(struct mutex *mutex)
{
    const uintptr_t saved = sched_lock();

    KTRACE(lock_release, (uintptr_t)mutex);
    mutex->owner = mutex->waiters.first;
    if (mutex->owner != NULL) {
        sched_wake(mutex->owner);
    }
    sched_unlock(saved);
}
