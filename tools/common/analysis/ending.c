#include "ending.h"

#include <stdlib.h>

#define STARVED_AFTER NANOSECONDS

static struct last_act *take_thread(const struct timeline *timeline, const struct thread *thread)
{
    struct last_act *const act = alloc_zeroed(1, sizeof(*act));
    const struct span *const wait = thread_open_span(thread, KIND_LOCK);
    const struct span *span;

    *act = (struct last_act){
        .thread = thread, .state = thread->state, .since = thread->state_since, .cpu = thread->cpu};
    for (size_t lane = 0; lane < LANE_INTERRUPTS; lane++) {
        for (span = innermost(thread, lane); span != NULL; span = span->parent) {
            if (act->open[span->schema->kind] == NULL &&
                timeline_sees_ends(timeline, span->schema->kind)) {
                act->open[span->schema->kind] = copy_text(span->label);
                act->open_since[span->schema->kind] = span->start.time;
            }
        }
    }
    TAILQ_FOREACH (span, &thread->lanes[LANE_HOLDS], link) {
        ARRAY_PUSH(act->holds, copy_text(span->label));
    }
    if (thread->state == THREAD_BLOCKED) {
        act->waits_on = alloc_text(thread->waits_on.data, thread->waits_on.size);
    }
    /* A lock that passed to the waiter during its wait was handed over, and it has yet to run. */
    if (act->open[KIND_LOCK] != NULL && wait != NULL &&
        (wait->lock->owner != thread || wait->lock->owner_since <= wait->start.time)) {
        act->owner = wait->lock->owner;
    }
    return act;
}

static void find_cycles(struct ending *ending, const struct timeline *timeline)
{
    size_t visit = 0;

    ARRAY_FOR (start, ending->threads) {
        struct last_act *act = *start;
        bool selected = false;
        uint64_t formed = 0;

        for (visit++; act != NULL && act->visit == 0; act = act->blocker) {
            act->visit = visit;
        }
        if (act == NULL || act->visit != visit) {
            continue;
        }
        for (; !act->deadlocked; act = act->blocker) {
            act->deadlocked = true;
            selected |= act->thread->selected && timeline->cpus[act->cpu].selected;
            formed = MAX(formed, act->open_since[KIND_LOCK]);
        }
        if (selected && formed <= timeline->to) {
            ARRAY_PUSH(ending->deadlocks, act);
        }
    }
}

static int suspicion(const struct last_act *act)
{
    return act->deadlocked                                          ? 5
           : act->open[KIND_LOCK] != NULL                           ? 4
           : act->open[KIND_STAGE] != NULL || act->holds.count != 0 ? 3
           : act->state == THREAD_RUNNING                           ? 2
                                                                    : act->state == THREAD_RUNNABLE;
}

static int by_suspicion(const void *left, const void *right)
{
    const struct last_act *const a = *(struct last_act *const *)left;
    const struct last_act *const b = *(struct last_act *const *)right;

    return suspicion(a) != suspicion(b) ? COMPARE(suspicion(b), suspicion(a))
                                        : COMPARE(a->thread->index, b->thread->index);
}

static void judge(struct ending *ending, const struct timeline *timeline)
{
    const struct metadata *const metadata = &timeline->trace->metadata;

    ARRAY_FOR (item, ending->threads) {
        const struct last_act *const act = *item;
        /* A stage that the boot went on past has only lost its end. */
        const bool passed = timeline->chain.has_milestone &&
                            act->open_since[KIND_STAGE] <= timeline->chain.boot_end;

        if (ending->in_stage == NULL && act->open[KIND_STAGE] != NULL && !passed) {
            ending->in_stage = act;
        }
        if (ending->starved == NULL && act->open[KIND_LOCK] != NULL &&
            timeline->last_time - act->open_since[KIND_LOCK] >= STARVED_AFTER) {
            ending->starved = act;
        }
    }
    ending->stuck = ending->deadlocks.count != 0 || ending->in_stage != NULL ||
                    ending->starved != NULL || metadata->panic.message != NULL ||
                    metadata->hang != NULL;
}

void ending_take(struct ending *ending, const struct timeline *timeline)
{
    struct last_act **const acts =
        alloc_zeroed(timeline->threads.all.count, sizeof(struct last_act *));

    *ending = (struct ending){.cpus = alloc_zeroed(timeline->cpu_count, sizeof(*ending->cpus)),
                              .cpu_count = timeline->cpu_count};
    ARRAY_FOR (item, timeline->threads.all) {
        const struct thread *const thread = *item;

        if (!thread->unknown && thread->state != THREAD_ABSENT &&
            (!thread->exited || thread->state == THREAD_RUNNING)) {
            acts[thread->index] = take_thread(timeline, thread);
            ARRAY_PUSH(ending->threads, acts[thread->index]);
        }
    }
    ARRAY_FOR (act, ending->threads) {
        if ((*act)->owner != NULL && !(*act)->thread->woken) {
            (*act)->blocker = acts[(*act)->owner->index];
        }
    }
    for (uint32_t i = 0; i < timeline->cpu_count; i++) {
        const struct timeline_cpu *const cpu = &timeline->cpus[i];
        const struct thread *const thread = timeline->has_switches ? cpu->running : cpu->current;
        const struct span *const interrupt = innermost(cpu->idle, LANE_INTERRUPTS);

        ending->cpus[i] = (struct cpu_act){thread != NULL ? acts[thread->index] : NULL,
                                           interrupt != NULL ? copy_text(interrupt->label) : NULL,
                                           cpu->last_time};
    }
    free(acts);
    find_cycles(ending, timeline);
    ARRAY_SORT(ending->threads, by_suspicion);
    judge(ending, timeline);
}

void ending_free(struct ending *ending)
{
    ARRAY_FOR (act, ending->threads) {
        for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
            free((*act)->open[kind]);
        }
        ARRAY_FOR (hold, (*act)->holds) {
            free(*hold);
        }
        free((*act)->holds.items);
        free((*act)->waits_on);
        free(*act);
    }
    for (uint32_t i = 0; i < ending->cpu_count; i++) {
        free(ending->cpus[i].interrupt);
    }
    free(ending->cpus);
    free(ending->threads.items);
    free(ending->deadlocks.items);
}
