/*
 * Takes the timeline's events one by one, and hands each to the part that its role is for.
 *
 * Losses. Each open span, and each CPU's running thread, has a bit for every instance that saw it
 * begin. A loss clears its instance's bit on its own CPU at once. A thread that was off its CPU may
 * have run, unseen, on the one that was losing events, so it gets the same check when it is back.
 */
#include <stdlib.h>

#include "parts.h"

#define FLOWS_IN_FLIGHT 0x20000U

static void doubt_thread(struct timeline *timeline, struct thread *thread, uint64_t instances,
                         uint64_t until)
{
    if (instances == 0) {
        return;
    }
    for (size_t lane = 0; lane < LANE_LOOSE; lane++) {
        if (lane != LANE_INTERRUPTS) {
            spans_doubt(timeline, &thread->lanes[lane], instances, thread->last,
                        timeline->last_restart > thread->last.time);
        }
        thread->outer_time[lane] = 0;
    }
    thread->complete_since = until;
    thread->kinds_seen = 0;
}

void doubt_absence(struct timeline *timeline, struct thread *thread, uint64_t now)
{
    doubt_thread(timeline, thread, instances_losing_since(timeline, thread->last.time),
                 MIN(timeline->latest_gap, now));
}

void close_thread(struct timeline *timeline, struct thread *thread, struct moment end,
                  const char *why)
{
    for (size_t lane = 0; lane < LANE_LOOSE; lane++) {
        spans_cut_all(timeline, &thread->lanes[lane], end, why);
    }
}

/* If not `exact`, all that is known is that its id has another owner by now. */
static void end_life(struct timeline *timeline, struct thread *thread, uint64_t time, bool exact)
{
    doubt_absence(timeline, thread, time);
    close_thread(timeline, thread, exact ? moment_at(timeline, thread, time) : thread->last,
                 CUT_BY_EXIT);
    schedule_death(timeline, thread, time, exact);
}

static void take_identity(struct timeline *timeline, struct thread *thread,
                          const struct trace_thread *recorded)
{
    if (thread->tid == 0) {
        thread->had_selected_name |= globs_match(timeline->threads.selected_names, recorded->name);
        return;
    }
    threads_rename(&timeline->threads, thread, recorded->name, strlen(recorded->name));
    if (recorded->process != 0) {
        threads_set_process(&timeline->threads, thread, recorded->process, recorded->process_name);
    }
}

static struct thread *thread_of(struct timeline *timeline, const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    struct thread *thread = cpu->current;

    /* A dead thread's last events may follow its switch. */
    if (thread == NULL || thread->id != event->thread->id || thread->replaced || event->resumed ||
        event->opens_block) {
        const bool lingers = thread != NULL && thread->id == event->thread->id &&
                             thread->state == THREAD_ABSENT && !thread->replaced && !event->resumed;

        thread = lingers                ? thread
                 : event_is_idle(event) ? cpu->idle
                                        : living_thread(timeline, event->thread->id, event->cpu);
        take_identity(timeline, thread, event->thread);
    }
    if (thread != cpu->current || thread->event_cpu != event->cpu || event->resumed) {
        if (thread != cpu->idle) {
            doubt_absence(timeline, thread, event->time);
        }
        /* With no switches to go by, it was away from its last event until this one. */
        if (!timeline->has_switches) {
            if (cpu->current != NULL && cpu->current->event_cpu == event->cpu) {
                thread_leaves(cpu->current, cpu->current->last.time);
            }
            thread_leaves(thread, thread->last.time);
            thread_returns(timeline, thread, event->time);
            thread->cpu = event->cpu;
        }
        cpu->current = thread;
        thread->event_cpu = event->cpu;
    }
    return thread;
}

/* If `stopped`, events were off rather than lost, and not from a known time. */
static void take_gap(struct timeline *timeline, uint32_t index, const struct trace_buffer *buffer,
                     uint64_t start, uint64_t until, bool stopped)
{
    struct timeline_cpu *const cpu = &timeline->cpus[index];
    const uint64_t instance = instance_bit(buffer);

    schedule_gap(timeline, index, instance, start, until, stopped);
    note_gap(timeline, buffer, until);
    timeline->last_restart = stopped ? MAX(timeline->last_restart, until) : timeline->last_restart;
    spans_doubt(timeline, &cpu->idle->lanes[LANE_INTERRUPTS], instance,
                moment_at(timeline, cpu->idle, start), stopped);
    spans_doubt(timeline, &timeline->loose, instance, (struct moment){.time = start}, stopped);
    doubt_thread(timeline, cpu->idle, instance, until); /* which runs nowhere else */
    if (cpu->current != NULL && cpu->current->event_cpu == index) {
        doubt_thread(timeline, cpu->current, instance, until);
    }
}

/* The thread that an event is about. One that turns up under another name is a new one. */
static struct thread *take_subject(struct timeline *timeline, const struct trace_event *event,
                                   enum attribute id_attribute, enum attribute name_attribute)
{
    const struct field *const field = event->schema->attributes[name_attribute];
    const enum role role = event->schema->role;
    const uint64_t id = event_attribute(event, id_attribute);
    struct thread *subject = living_thread(timeline, id, event->cpu);
    size_t size = 0;
    const char *const name =
        field != NULL && (field->type == FIELD_COMM || field->type == FIELD_STRING)
            ? event_string(event, field, &size)
            : "";

    if (subject->tid == 0) {
        return subject;
    }
    const bool elsewhere = subject != timeline->cpus[event->cpu].current;
    const bool reborn = role == ROLE_NEW_THREAD
                            ? subject->born || subject->exited ||
                                  (subject->has_run && subject->state != THREAD_RUNNING)
                            : role != ROLE_RENAME && timeline->has_switches &&
                                  subject->state != THREAD_RUNNING && subject->has_run &&
                                  thread_has_other_name(subject, name, size);
    if (reborn && elsewhere) {
        const uint64_t last_sign = MAX(subject->state_since, subject->last.time);

        end_life(timeline, subject, event->time, false);
        subject = living_thread(timeline, id, event->cpu);
        subject->state_since = role == ROLE_NEW_THREAD ? subject->state_since : last_sign;
    }
    if (size != 0) {
        memset(subject->given_name, 0, sizeof(subject->given_name));
        memcpy(subject->given_name, name, MIN(size, sizeof(subject->given_name)));
        threads_rename(&timeline->threads, subject, name, size);
    }
    return subject;
}

static void take_birth(struct timeline *timeline, struct thread *subject,
                       const struct trace_event *event)
{
    const uint64_t process = event_attribute(event, ATTRIBUTE_PROCESS);

    if (subject->tid != 0 && process != 0) {
        threads_set_process(&timeline->threads, subject, process, "");
    }
    if (subject->tid != 0 && event->schema->role == ROLE_NEW_THREAD) {
        subject->born = true;
        schedule_birth(timeline, subject, event->time);
    }
}

static void take_switch(struct timeline *timeline, struct point *point)
{
    const struct trace_event *const event = point->event;
    struct thread *const thread = point->thread;

    point->subject = take_subject(timeline, event, ATTRIBUTE_NEXT, ATTRIBUTE_NEXT_NAME);
    spans_switch(timeline, event->cpu);
    schedule_switch(timeline, thread, point->subject, event);
    if (thread->state == THREAD_ABSENT) {
        close_thread(timeline, thread, moment_at(timeline, thread, event->time), CUT_BY_EXIT);
    }
}

static struct thread *named_or_running_thread(struct timeline *timeline, const struct point *point)
{
    return point->event->schema->attributes[ATTRIBUTE_THREAD] != NULL
               ? take_subject(timeline, point->event, ATTRIBUTE_THREAD, ATTRIBUTE_NAME)
               : point->thread;
}

/* A thread that ends itself still has some way to go. One that another ends is gone at once. */
static void take_exit(struct timeline *timeline, struct point *point)
{
    point->subject = named_or_running_thread(timeline, point);
    if (point->subject == point->thread || point->subject->state == THREAD_RUNNING) {
        point->subject->exited = true;
    } else if (point->subject->tid != 0) {
        end_life(timeline, point->subject, point->event->time, true);
    }
}

/* To bound memory, keep two maps of messages; when the newer fills, drop the older. */
static uint64_t take_flow(struct timeline *timeline, const struct trace_event *event)
{
    const uint64_t id = event_attribute(event, ATTRIBUTE_FLOW);
    struct map *const flows = timeline->flows;

    if (event->schema->role == ROLE_FLOW_OUT) {
        if (flows[0].count == FLOWS_IN_FLIGHT) {
            map_clear(&flows[1], NULL);
            flows[1] = flows[0];
            flows[0] = (struct map){0};
        }
        map_put(&flows[0], id, (void *)(uintptr_t)++timeline->flow_count);
        return timeline->flow_count;
    }
    const void *const flow = map_get(&flows[map_get(&flows[0], id) == NULL], id);
    map_remove(&flows[0], id);
    map_remove(&flows[1], id);
    return (uintptr_t)flow;
}

/* Returns whether the event is left to be shown as a point. */
static bool take_role(struct timeline *timeline, struct point *point)
{
    const struct trace_event *const event = point->event;

    switch (event->schema->role) {
    case ROLE_BEGIN:
        spans_begin(timeline, point->thread, event);
        return false;
    case ROLE_END:
        spans_end(timeline, point);
        return point->unmatched;
    case ROLE_SWITCH:
        take_switch(timeline, point);
        break;
    case ROLE_WAKING:
    case ROLE_WAKEUP:
        point->subject = take_subject(timeline, event, ATTRIBUTE_THREAD, ATTRIBUTE_NAME);
        schedule_wake(timeline, point);
        break;
    case ROLE_NEW_THREAD:
    case ROLE_RENAME:
        point->subject = take_subject(timeline, event, ATTRIBUTE_THREAD, ATTRIBUTE_NAME);
        take_birth(timeline, point->subject, event);
        break;
    case ROLE_EXIT:
        take_exit(timeline, point);
        break;
    case ROLE_BLOCK:
        point->subject = named_or_running_thread(timeline, point);
        schedule_block(timeline, point->subject, event);
        break;
    case ROLE_IDLE:
        if ((uint32_t)event_attribute(event, ATTRIBUTE_VALUE) != IDLE_EXIT) {
            spans_leave_interrupts(timeline, event->cpu);
        }
        schedule_idle(timeline, point->thread, event);
        break;
    case ROLE_FLOW_OUT:
    case ROLE_FLOW_IN:
        point->flow = take_flow(timeline, event);
        break;
    default:
        break;
    }
    return true;
}

static void show_point(struct timeline *timeline, const struct point *point)
{
    if (timeline->view->nests_points && timeline->from != 0 && point->selected) {
        spans_announce(timeline, point->thread);
    }
    if (timeline->view->point != NULL && (point->selected || timeline->view->sees_all_points)) {
        timeline->view->point(timeline->context, point);
    }
}

static void take_loss(struct timeline *timeline, const struct trace_event *event)
{
    const struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];

    take_gap(timeline, event->cpu, event->buffer, event->time, event->until, false);
    show_point(timeline, &(struct point){.event = event,
                                         .thread = cpu->idle,
                                         .selected = cpu->selected && event->time <= timeline->to &&
                                                     event->until >= timeline->from});
}

static void take_time(struct timeline *timeline, uint64_t time)
{
    for (uint32_t i = 0; !timeline->started && i < timeline->cpu_count; i++) {
        timeline->first_time = timeline->cpus[i].running_since = timeline->cpus[i].state_since =
            timeline->cpus[i].last_time = time;
    }
    timeline->started = true;
    timeline->last_time = MAX(timeline->last_time, time);
    while (timeline->stops.count != 0 &&
           timeline->stops.items[timeline->stops.count - 1].time < time) {
        const struct ring_stop stop = timeline->stops.items[--timeline->stops.count];

        take_gap(timeline, stop.ring->cpu, stop.ring->buffer, MAX(stop.time, timeline->first_time),
                 UINT64_MAX, false);
    }
}

void timeline_take(struct timeline *timeline, const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    const enum role role = event->schema->role;
    const bool repeat =
        timeline->merges_instances && role != ROLE_LOST && repeats_event(timeline, event);

    if (!repeat) {
        take_time(timeline, event->time);
    }
    if (role == ROLE_LOST) {
        take_loss(timeline, event);
        return;
    }
    if (event->restarted != 0) {
        take_gap(timeline, event->cpu, event->buffer, cpu->last_time,
                 MIN(trace_time(event->trace, event->restarted), event->time), true);
    }
    timeline->surveyed += timeline->survey.count != 0 && is_surveyed(event->schema);
    if (repeat && role == ROLE_SWITCH) {
        cpu->running_instances |= instance_bit(event->buffer);
        timeline->switch_instances |= instance_bit(event->buffer);
    } else if (repeat && role == ROLE_BEGIN && cpu->current != NULL) {
        spans_confirm(timeline, cpu->current, event);
    }
    if (repeat && !(role == ROLE_END && cpu->refused_end)) {
        return;
    }
    struct point point = {.event = event, .thread = thread_of(timeline, event)};
    /* A panic's time is when the last CPU stopped, which says nothing of its thread. */
    if (timeline->has_switches && event->buffer != NULL && point.thread->state != THREAD_ABSENT) {
        schedule_sign(timeline, point.thread, event);
    }
    const bool chosen = !repeat && point.thread->selected && cpu->selected &&
                        timeline->schema_selected[event->schema->index];
    const bool in_window = timeline_clip(timeline, event->time) == event->time;
    if (take_role(timeline, &point) && !repeat) {
        point.selected = chosen && (in_window || point.bounded);
        show_point(timeline, &point);
    }
    if (timeline->view->follows_wakes) {
        chain_follow(&timeline->chain, point.thread, event);
    }
    cpu->refused_end = point.unmatched;
    cpu->last_time = event->time;
    point.thread->last = moment_at(timeline, point.thread, event->time);
    if (chosen && in_window && event->buffer != NULL) {
        timeline->events++;
        timeline->overrun_calls +=
            role == ROLE_OVERRUN ? event_attribute(event, ATTRIBUTE_VALUE) : 0;
    }
}
