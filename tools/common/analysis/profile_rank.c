/* Completes and sorts the sums of a profile, once all is read. */
#include "profile.h"

static int by_total(const void *left, const void *right)
{
    const struct tally *const a = *(struct tally *const *)left;
    const struct tally *const b = *(struct tally *const *)right;

    return a->time.total != b->time.total ? COMPARE(b->time.total, a->time.total)
           : a->calls != b->calls         ? COMPARE(b->calls, a->calls)
                                          : strcmp(a->name, b->name);
}

static int by_self(const void *left, const void *right)
{
    const struct tally *const a = *(struct tally *const *)left;
    const struct tally *const b = *(struct tally *const *)right;

    return a->time.self != b->time.self ? COMPARE(b->time.self, a->time.self)
                                        : by_total(left, right);
}

static int by_running(const void *left, const void *right)
{
    const struct thread_profile *const a = *(struct thread_profile *const *)left;
    const struct thread_profile *const b = *(struct thread_profile *const *)right;

    return a->times[THREAD_RUNNING] != b->times[THREAD_RUNNING]
               ? COMPARE(b->times[THREAD_RUNNING], a->times[THREAD_RUNNING])
               : COMPARE(a->thread->index, b->thread->index);
}

static int by_wait(const void *left, const void *right)
{
    const struct wait_sum *const a = *(struct wait_sum *const *)left;
    const struct wait_sum *const b = *(struct wait_sum *const *)right;

    return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->name, b->name);
}

static int by_part(const void *left, const void *right)
{
    const struct party *const a = *(struct party *const *)left;
    const struct party *const b = *(struct party *const *)right;

    return a->kept_waiting != b->kept_waiting ? COMPARE(b->kept_waiting, a->kept_waiting)
           : a->held != b->held               ? COMPARE(b->held, a->held)
           : a->count != b->count             ? COMPARE(b->count, a->count)
                                              : COMPARE(a->thread->index, b->thread->index);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sum_up(struct tallies *tallies)
{
    tallies->sum = (struct tally){0};
    ARRAY_FOR (item, tallies->list) {
        struct tally *const tally = *item;

        tally->calls = MAX(tally->calls, tally->entries);
        tallies->sum.calls += tally->calls;
        tallies->sum.cut += tally->cut;
        tallies->sum.time.total += tally->time.total;
        tallies->sum.time.self += tally->time.self;
        ARRAY_SORT(tally->holders.list, by_part);
    }
    ARRAY_SORT(tallies->list, by_total);
}

/*
 * With no idle events to say when a CPU sleeps, its sleep looks like work. It is taken to be the
 * own time of the one function in which idle threads spend most of theirs, and much of the trace.
 */
static void discount_idle_sleep(struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;
    struct tally *sleeper = NULL;
    uint64_t idle = 0;

    ARRAY_FOR (tally, profile->spans[KIND_CALL].list) {
        idle += (*tally)->idle_self;
        sleeper = sleeper == NULL || (*tally)->idle_self > sleeper->idle_self ? *tally : sleeper;
    }
    if (sleeper == NULL || timeline->threads.by_id.count == 0 || sleeper->idle_self <= idle / 2 ||
        sleeper->idle_self <= (window_end(timeline) - window_start(timeline)) / 20 ||
        trace_has(timeline->trace, &timeline->instances_only, ROLE_IDLE, 0)) {
        return;
    }
    profile->idle_function = sleeper->name;
    ARRAY_FOR (item, profile->calls.nodes) {
        const uint64_t sleep = (*item)->user == sleeper ? (*item)->idle_self : 0;

        (*item)->self[MEASURE_ON_CPU] -= sleep;
        sleeper->time.self -= sleep;
        for (const struct call_node *node = *item; sleep != 0 && node != NULL;
             node = node->parent) {
            struct tally *const tally = node->user;

            if (tally != NULL && !node->recursive) {
                tally->time.total -= MIN(sleep, tally->time.total);
                tally->time.longest = MIN(tally->time.longest, tally->time.total);
            }
        }
    }
}

/* A lock's waits are shown with its holds. */
static void join_holds(struct profile *profile)
{
    ARRAY_FOR (waits, profile->spans[KIND_LOCK].list) {
        const struct tally *const holds =
            text_map_find(&profile->spans[KIND_HOLD].list.map, (*waits)->name);

        for (size_t i = 0; holds != NULL && i < holds->holders.list.count; i++) {
            const struct party *const holder = holds->holders.list.items[i];
            struct party *const party = party_of(&(*waits)->holders, holder->thread, NULL);

            party->count = holder->count;
            party->held = holder->held;
            party->longest = holder->longest;
        }
    }
}

static void finish_thread(struct profile *profile, struct thread_profile *thread)
{
    uint64_t *const times = thread->times;
    const uint64_t window = window_end(&profile->timeline) - window_start(&profile->timeline);
    const uint64_t accounted = times[THREAD_UNKNOWN] + times[THREAD_RUNNING] +
                               times[THREAD_RUNNABLE] + times[THREAD_BLOCKED];
    struct call_tree *const tree = &profile->waits;

    times[profile->timeline.shows_schedule ? THREAD_ABSENT : THREAD_UNKNOWN] +=
        window - MIN(window, accounted);
    ARRAY_SORT(thread->responses, by_value);
    ARRAY_SORT(thread->waits, by_wait);
    ARRAY_FOR (wait, thread->waits) {
        ARRAY_SORT((*wait)->wakers.list, by_part);
        call_tree_child(tree, call_tree_child(tree, NULL, thread->thread->name), (*wait)->name)
            ->self[MEASURE_OFF_CPU] += (*wait)->total;
    }
    if (times[THREAD_RUNNABLE] != 0) {
        call_tree_child(tree, call_tree_child(tree, NULL, thread->thread->name), "[runnable]")
            ->self[MEASURE_OFF_CPU] += times[THREAD_RUNNABLE];
    }
}

void profile_rank(struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;

    discount_idle_sleep(profile);
    join_holds(profile);
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        sum_up(&profile->spans[kind]);
    }
    ARRAY_SORT(profile->sampled.list, by_self);
    ARRAY_FOR (thread, timeline->threads.all) {
        if (!timeline->shows_schedule && thread_is_real(*thread) && (*thread)->selected) {
            profile_of(profile, *thread);
        }
    }
    ARRAY_FOR (thread, profile->threads) {
        finish_thread(profile, *thread);
    }
    ARRAY_SORT(profile->threads, by_running);
    ARRAY_SORT(profile->wake_latencies, by_value);
}

void profile_turn_off_cpu(struct profile *profile)
{
    ARRAY_FOR (tally, profile->spans[KIND_CALL].list) {
        (*tally)->time = (*tally)->off_cpu;
    }
    sum_up(&profile->spans[KIND_CALL]);
}
