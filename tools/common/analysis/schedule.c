/*
 * Who runs on each CPU, and what each thread does while it does not. A switch says so outright, and
 * any other event shows that its thread was running. Where the two disagree, switches are missing,
 * and the time since the last sign of the running thread is unknown. A thread that waits might
 * have run in any CPU's gap, so a gap makes the state of every waiting thread unknown.
 */
#include "parts.h"

struct thread *living_thread(struct timeline *timeline, uint64_t id, uint32_t cpu)
{
    if (is_idle_id(&timeline->trace->metadata, id)) {
        return timeline->cpus[cpu].idle;
    }
    struct thread *thread = threads_find(&timeline->threads, id);
    if (thread == NULL || thread->state == THREAD_ABSENT) {
        thread = threads_start(&timeline->threads, id);
        thread->cpu = cpu;
        thread->state_since = timeline->first_time;
    }
    return thread;
}

static bool is_waiting(const struct thread *thread)
{
    return thread->state == THREAD_RUNNABLE || thread->state == THREAD_BLOCKED;
}

static bool shows(const struct timeline *timeline, const struct thread *thread, uint32_t cpu)
{
    return timeline->shows_schedule && thread->selected && timeline->cpus[cpu].selected;
}

/* Whether switches after `time` may be missing. */
static bool is_in_gap(const struct timeline *timeline, uint64_t time)
{
    const uint64_t losing = instances_losing_since(timeline, time);

    return losing != 0 && (timeline->switch_instances & ~losing) == 0;
}

/* Ends the thread's state at `time`. `wait` has what is known of how that state ended. */
static void change_state(struct timeline *timeline, struct thread *thread, enum thread_state state,
                         uint64_t time, struct wait wait)
{
    time = MAX(time, thread->state_since);
    if (thread->state != THREAD_RUNNING && thread->state != THREAD_ABSENT &&
        timeline->view->wait != NULL && shows(timeline, thread, thread->cpu) &&
        timeline_overlaps(timeline, thread->state_since, time)) {
        wait.thread = thread;
        wait.state = thread->state;
        wait.start = timeline_clip(timeline, thread->state_since);
        wait.end = timeline_clip(timeline, time);
        wait.open &= time <= timeline->to;
        wait.on = buffer_text(&thread->waits_on);
        wait.kind = thread->wait_kind;
        timeline->view->wait(timeline->context, &wait);
    }
    if (is_waiting(thread)) {
        LIST_REMOVE(thread, waiting);
    }
    thread->state = state;
    thread->state_since = time;
    thread->active &= state != THREAD_UNKNOWN;
    thread->woken &= state != THREAD_UNKNOWN;
    if (is_waiting(thread)) {
        LIST_INSERT_HEAD(&timeline->waiting, thread, waiting);
    }
}

static void show_aside(struct timeline *timeline, struct thread *thread, uint64_t time,
                       bool blocked)
{
    if (timeline->view->set_aside != NULL && timeline->shows_schedule && thread->selected &&
        time <= timeline->to) {
        timeline->view->set_aside(timeline->context, thread, MAX(time, thread->state_since),
                                  blocked);
    }
}

static void forget_wait(struct timeline *timeline, struct thread *thread, uint64_t time)
{
    show_aside(timeline, thread, time, false);
    change_state(timeline, thread, THREAD_UNKNOWN, time, (struct wait){.open = true});
}

static void forget_waits(struct timeline *timeline, uint64_t start, uint64_t until)
{
    for (struct thread *thread = LIST_FIRST(&timeline->waiting), *next; thread != NULL;
         thread = next) {
        next = LIST_NEXT(thread, waiting);
        if (thread->state_since < until) {
            forget_wait(timeline, thread, start);
            if (thread->state_since > thread->last.time &&
                instances_losing_since(timeline, thread->last.time) == 0) {
                thread->last = moment_at(timeline, thread, thread->state_since);
            }
        }
    }
}

static void set_cpu_state(struct timeline *timeline, struct timeline_cpu *cpu, enum cpu_state state,
                          uint64_t time)
{
    time = MAX(time, cpu->state_since);
    cpu->times[cpu->state] +=
        timeline_clip(timeline, time) - timeline_clip(timeline, cpu->state_since);
    cpu->state = state;
    cpu->state_since = time;
}

/* Ends the CPU's run as `run` says, and begins that of run.next. */
static void hand_over(struct timeline *timeline, struct run run)
{
    struct timeline_cpu *const cpu = &timeline->cpus[run.cpu];
    struct thread *const next = run.next;
    const uint64_t time = MAX(run.end, cpu->running_since);

    run.thread = cpu->running;
    if (timeline->view->run != NULL && shows(timeline, run.thread, run.cpu) &&
        timeline_overlaps(timeline, cpu->running_since, time)) {
        run.start = timeline_clip(timeline, cpu->running_since);
        run.end = timeline_clip(timeline, time);
        run.priority = run.thread->priority;
        run.first = !cpu->has_switched && cpu->running_since >= timeline->from;
        run.switched &= time <= timeline->to;
        run.last &= time <= timeline->to;
        run.next = next != NULL && next->selected && time <= timeline->to ? next : NULL;
        timeline->view->run(timeline->context, &run);
    }
    set_cpu_state(timeline, cpu,
                  next == NULL || next->unknown ? CPU_UNKNOWN
                  : next->tid == 0              ? CPU_IDLE
                                                : CPU_BUSY,
                  time);
    thread_leaves(run.thread, time);
    cpu->running = next;
    cpu->running_since = cpu->running_known_until = time;
}

static void lose_running(struct timeline *timeline, uint32_t index)
{
    struct timeline_cpu *const cpu = &timeline->cpus[index];
    struct thread *const thread = cpu->running;

    if (thread != cpu->unknown) {
        hand_over(timeline, (struct run){.cpu = index,
                                         .end = cpu->running_known_until,
                                         .state_unknown = true,
                                         .next = cpu->unknown});
        cpu->has_switched = true;
        if (thread_is_real(thread)) {
            change_state(timeline, thread, THREAD_UNKNOWN, cpu->running_since, (struct wait){0});
        }
    }
}

static void activate(struct timeline *timeline, struct thread *thread, uint64_t time)
{
    thread->active = true;
    thread->active_since = time;
    thread->activation_shown =
        shows(timeline, thread, thread->cpu) && timeline_clip(timeline, time) == time;
    if (thread->activation_shown && timeline->view->activation != NULL) {
        timeline->view->activation(timeline->context, thread);
    }
}

static void deactivate(struct timeline *timeline, struct thread *thread, uint64_t time)
{
    if (thread->active && thread->activation_shown && timeline->view->response != NULL) {
        timeline->view->response(timeline->context, thread, time - MIN(time, thread->active_since));
    }
    thread->active = false;
}

/* Getting a lock goes on with the work at hand. Any other wake-up begins new work. */
static bool begins_work(const struct thread *thread)
{
    return thread->state != THREAD_RUNNABLE && !thread->active &&
           thread_open_span(thread, KIND_LOCK) == NULL;
}

/* Before the thread is put on another CPU. With a coarse clock, its switch there may follow. */
static void take_off_cpu(struct timeline *timeline, struct thread *thread, uint64_t time)
{
    struct timeline_cpu *const cpu = &timeline->cpus[thread->cpu];

    if (!thread_is_real(thread) || thread->state != THREAD_RUNNING) {
        return;
    }
    if (merge_has_tie(timeline->merge, thread->cpu)) {
        hand_over(
            timeline,
            (struct run){.cpu = thread->cpu, .end = time, .switched = true, .next = cpu->unknown});
        change_state(timeline, thread, THREAD_RUNNABLE, time, (struct wait){0});
        cpu->previous = thread;
        cpu->has_switched = true;
    } else {
        lose_running(timeline, thread->cpu);
    }
}

static void put_on_cpu(struct timeline *timeline, struct thread *thread, uint32_t cpu,
                       uint64_t time, bool switched)
{
    thread_returns(timeline, thread, time);
    if (!thread_is_real(thread)) {
        return;
    }
    /* With no switch, or with no wake-up where a filter may hide one, the wait's end is unknown. */
    if (is_waiting(thread) && (!switched || (thread->state == THREAD_BLOCKED &&
                                             timeline->filtered && timeline->has_wakes))) {
        forget_wait(timeline, thread, thread->state_since);
    }
    if (thread->woken && time >= thread->woken_at) {
        if (thread->last_wake != NULL && thread->last_wake->latency == UINT64_MAX) {
            thread->last_wake->latency = time - thread->woken_at;
        }
        if (timeline->view->dispatch != NULL && shows(timeline, thread, cpu) &&
            timeline_clip(timeline, thread->woken_at) == thread->woken_at) {
            timeline->view->dispatch(timeline->context, thread, time);
        }
    }
    const bool activated = thread->state == THREAD_BLOCKED && begins_work(thread);
    /* A wait for a CPU counts for the CPU that ends it, and any other wait for the one it left. */
    thread->cpu = thread->state == THREAD_RUNNABLE ? cpu : thread->cpu;
    change_state(timeline, thread, THREAD_RUNNING, time, (struct wait){0});
    thread->cpu = cpu;
    thread->woken = false;
    thread->has_run = true;
    thread->wait_kind = NULL;
    if (activated) {
        activate(timeline, thread, time);
    }
}

void schedule_sign(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    const bool lost_here = cpu->running == cpu->unknown;

    if (thread == cpu->previous && thread != cpu->running &&
        (lost_here ? event->time == cpu->running_since
                   : !event->resumed && event->schema->role != ROLE_SWITCH)) {
        return;
    }
    cpu->previous = NULL;
    if (thread != cpu->running) {
        if (!lost_here && event->time > cpu->running_known_until) {
            timeline->missing_switches++;
            forget_waits(timeline, cpu->running_known_until, event->time);
        }
        lose_running(timeline, event->cpu);
        take_off_cpu(timeline, thread, event->time);
        hand_over(timeline, (struct run){.cpu = event->cpu, .end = event->time, .next = thread});
        put_on_cpu(timeline, thread, event->cpu, event->time, false);
        cpu->running_instances = timeline->switch_instances;
    }
    cpu->running_known_until = MAX(cpu->running_known_until, event->time);
    /* A wake-up that found it running does not end a wait that it begins afterwards. */
    thread->woken &= event->schema->role != ROLE_BLOCK && event->schema->kind != KIND_LOCK;
}

static void set_wait(struct thread *thread, const char *kind, const char *name)
{
    thread->wait_kind = kind;
    thread->waits_on.size = 0;
    put_text(&thread->waits_on, name);
}

void schedule_block(struct timeline *timeline, struct thread *thread,
                    const struct trace_event *event)
{
    /* Another thread may suspend one that waits. */
    if (thread->state == THREAD_RUNNABLE) {
        show_aside(timeline, thread, event->time, true);
    }
    if (is_waiting(thread)) {
        change_state(timeline, thread, THREAD_BLOCKED, event->time, (struct wait){0});
        deactivate(timeline, thread, event->time);
        thread->woken = false;
    }
    if (thread->state == THREAD_RUNNING || thread->state == THREAD_BLOCKED) {
        set_wait(thread, "object", event_label(event, &timeline->scratch));
    }
}

static void block(struct timeline *timeline, struct thread *thread, uint64_t state, uint64_t time)
{
    const struct span *const lock = thread_open_span(thread, KIND_LOCK);
    const struct span *const syscall = thread_open_span(thread, KIND_SYSCALL);
    const struct span *const stage = thread_open_span(thread, KIND_STAGE);

    if (lock != NULL) {
        set_wait(thread, "lock", lock->label);
        return;
    }
    deactivate(timeline, thread, time);
    if (thread->wait_kind != NULL) {
        return;
    }
    if (syscall != NULL) {
        set_wait(thread, "syscall", syscall->label);
    } else if (stage != NULL) {
        set_wait(thread, "stage", stage->label);
    } else {
        set_wait(thread, "state", *state_letters(state) == 'S' ? "sleep" : "(not recorded)");
    }
}

void schedule_switch(struct timeline *timeline, struct thread *thread, struct thread *next,
                     const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    const uint64_t state = event_attribute(event, ATTRIBUTE_STATE);
    const bool leaves = thread == cpu->running && thread_is_real(thread);

    timeline->switch_instances |= instance_bit(event->buffer);
    timeline->last_switch = event->time;
    const bool unknown = state != STATE_DEAD && is_in_gap(timeline, event->time);
    if (next != thread) {
        take_off_cpu(timeline, next, event->time);
    }
    if (event->schema->attributes[ATTRIBUTE_NEXT_PRIORITY] != NULL) {
        next->priority = (int64_t)event_attribute(event, ATTRIBUTE_NEXT_PRIORITY);
    }
    hand_over(timeline, (struct run){.cpu = event->cpu,
                                     .end = event->time,
                                     .switched = true,
                                     .state = state,
                                     .state_unknown = unknown,
                                     .next = next});
    if (leaves) {
        const bool runnable = *state_letters(state) == 'R';

        if (state == STATE_DEAD) {
            deactivate(timeline, thread, event->time);
        } else if (!runnable) {
            block(timeline, thread, state, event->time);
        }
        thread->woken &= !runnable;
        change_state(timeline, thread,
                     state == STATE_DEAD ? THREAD_ABSENT
                     : unknown           ? THREAD_UNKNOWN
                     : runnable          ? THREAD_RUNNABLE
                                         : THREAD_BLOCKED,
                     event->time, (struct wait){0});
    }
    put_on_cpu(timeline, next, event->cpu, event->time, true);
    cpu->previous = thread;
    cpu->has_switched = true;
    cpu->running_instances = instance_bit(event->buffer);
}

void schedule_wake(struct timeline *timeline, struct point *point)
{
    const struct trace_event *const event = point->event;
    const struct span *const handler =
        TAILQ_FIRST(&timeline->cpus[event->cpu].idle->lanes[LANE_INTERRUPTS]);
    const char *const interrupt = handler != NULL ? handler->label : NULL;
    struct thread *const thread = point->subject;

    if (!thread_is_real(thread)) {
        return;
    }
    if (timeline->view->follows_wakes &&
        (event->schema->role == ROLE_WAKING || !timeline->has_waking)) {
        chain_add(timeline, point, interrupt);
    }
    point->in_gap = is_in_gap(timeline, event->time);
    if (!timeline->has_switches || point->in_gap) {
        return;
    }
    /* The latency runs from the last of a waking and a wake-up, when it is on a run queue. */
    if (thread->state != THREAD_RUNNABLE || thread->woken || !thread->has_run) {
        thread->woken = true;
        thread->woken_at = event->time;
    }
    if (thread->state == THREAD_BLOCKED || thread->state == THREAD_UNKNOWN) {
        const bool activated = begins_work(thread);

        change_state(timeline, thread, THREAD_RUNNABLE, event->time,
                     (struct wait){.waker = point->thread, .interrupt = interrupt});
        if (activated) {
            activate(timeline, thread, event->time);
        }
    }
}

void schedule_idle(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event)
{
    const bool sleeps = (uint32_t)event_attribute(event, ATTRIBUTE_VALUE) != IDLE_EXIT;

    if (!timeline->has_switches) {
        set_cpu_state(timeline, &timeline->cpus[event->cpu], sleeps ? CPU_IDLE : CPU_BUSY,
                      event->time);
    }
    if (sleeps) {
        thread_leaves(thread, event->time);
    } else {
        thread_returns(timeline, thread, event->time);
    }
}

void schedule_birth(struct timeline *timeline, struct thread *thread, uint64_t time)
{
    if (thread->state == THREAD_UNKNOWN && thread->state_since == timeline->first_time) {
        thread->state = THREAD_ABSENT;
        set_wait(thread, "state", "start");
        change_state(timeline, thread,
                     !timeline->has_switches || is_in_gap(timeline, time) ? THREAD_UNKNOWN
                     : timeline->has_wakes                                ? THREAD_BLOCKED
                                                                          : THREAD_RUNNABLE,
                     time, (struct wait){0});
    }
}

void schedule_death(struct timeline *timeline, struct thread *thread, uint64_t time, bool exact)
{
    if (thread->state == THREAD_RUNNING) {
        lose_running(timeline, thread->cpu);
    }
    if (!exact && is_waiting(thread)) {
        forget_wait(timeline, thread, thread->state_since);
    }
    change_state(timeline, thread, THREAD_ABSENT, thread->exited ? thread->state_since : time,
                 (struct wait){0});
}

void schedule_gap(struct timeline *timeline, uint32_t index, uint64_t instance, uint64_t start,
                  uint64_t until, bool stopped)
{
    struct timeline_cpu *const cpu = &timeline->cpus[index];
    const uint64_t others = timeline->switch_instances & ~instance;

    if (!timeline->has_switches) {
        set_cpu_state(timeline, cpu, CPU_UNKNOWN, start);
        return;
    }
    cpu->running_instances &= ~instance;
    if (cpu->running_instances != 0 || (!cpu->has_switched && others != 0)) {
        return;
    }
    cpu->previous = NULL;
    cpu->running_known_until =
        stopped ? cpu->running_known_until : MAX(cpu->running_known_until, start);
    forget_waits(timeline, stopped ? MIN(start, timeline->last_switch) : start, until);
    lose_running(timeline, index);
}

void schedule_finish(struct timeline *timeline)
{
    const uint64_t end = timeline->last_time;

    for (uint32_t index = 0; index < timeline->cpu_count; index++) {
        if (timeline->has_switches) {
            hand_over(timeline, (struct run){.cpu = index, .end = end, .last = true});
        }
        set_cpu_state(timeline, &timeline->cpus[index], CPU_UNKNOWN, end);
    }
    ARRAY_FOR (item, timeline->threads.all) {
        struct thread *const thread = *item;

        if (thread_is_real(thread)) {
            change_state(timeline, thread, THREAD_ABSENT,
                         thread->exited ? thread->state_since : end,
                         (struct wait){.open = !thread->exited});
        }
    }
}
