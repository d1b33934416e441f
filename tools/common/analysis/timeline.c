/*
 * Losses. Each open span, and each CPU's running thread, has a bit for every instance that saw it
 * begin. A loss clears its instance's bit on its own CPU at once. A thread that was off its CPU may
 * have run, unseen, on the one that was losing events, so it gets the same check when it is back.
 */
#include "timeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "spans.h"

#define FLOWS_IN_FLIGHT 0x20000U
/* Each instance reads the clock for itself, and an emulator may stall between two readings. */
#define SAME_EVENT_WINDOW (NANOSECONDS / 20)

struct recent_event {
    uint64_t content;
    uint64_t time;
    uint64_t instances;
};

static uint64_t instances_losing_since(const struct timeline *timeline, uint64_t time)
{
    uint64_t instances = 0;

    for (size_t i = 0; timeline->latest_gap > time && i < COUNT_OF(timeline->gap_until); i++) {
        instances |= (uint64_t)(timeline->gap_until[i] > time) << i;
    }
    return instances;
}

static void note_gap(struct timeline *timeline, const struct trace_buffer *buffer, uint64_t until)
{
    uint64_t *const gap = &timeline->gap_until[buffer->index % COUNT_OF(timeline->gap_until)];

    *gap = MAX(*gap, until);
    timeline->latest_gap = MAX(timeline->latest_gap, until);
}

static void doubt_thread(struct timeline *timeline, struct thread *thread, uint64_t instances)
{
    for (size_t lane = 0; instances != 0 && lane < LANE_INTERRUPTS; lane++) {
        spans_doubt(timeline, &thread->lanes[lane], instances, thread->last_time);
    }
}

static void close_thread(struct timeline *timeline, struct thread *thread, bool ended)
{
    doubt_thread(timeline, thread, instances_losing_since(timeline, thread->last_time));
    for (size_t lane = 0; lane < LANES; lane++) {
        spans_cut_all(timeline, &thread->lanes[lane],
                      ended ? thread->last_time : timeline->last_time,
                      ended ? CUT_BY_EXIT : CUT_BY_END);
    }
}

static struct thread *living_thread(struct timeline *timeline, uint64_t id, uint32_t cpu)
{
    struct thread *const thread =
        id != 0 ? threads_find(&timeline->threads, id) : timeline->cpus[cpu].idle;

    return thread != NULL && !thread->dead ? thread : threads_start(&timeline->threads, id);
}

static struct thread *thread_of(struct timeline *timeline, const struct trace_event *event)
{
    const struct trace_thread *const recorded = event->thread;
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    struct thread *thread = cpu->current;

    /* A dead thread's last events may follow its switch. */
    if (thread == NULL || thread->id != recorded->id || thread->replaced ||
        (thread->dead && event->resumed)) {
        thread = living_thread(timeline, recorded->id, event->cpu);
    }
    const bool arrives = thread != cpu->current || thread->cpu != event->cpu;
    if ((arrives || event->resumed) && thread != cpu->idle) {
        doubt_thread(timeline, thread, instances_losing_since(timeline, thread->last_time));
    }
    if (recorded->id != 0 && (arrives || event->resumed || event->opens_block)) {
        thread_rename(thread, recorded->name, strlen(recorded->name));
        if (recorded->process != 0) {
            threads_set_process(&timeline->threads, thread, recorded->process,
                                recorded->process_name);
        }
    }
    if (arrives) {
        cpu->current = thread;
        cpu->current_since = event->time;
        thread->cpu = event->cpu;
    }
    return thread;
}

/* Tracers differ in what else they record of one call. */
static uint64_t hash_content(const struct trace_event *event)
{
    const struct schema *const schema = event->schema;

    return schema->kind == KIND_CALL || schema->role == ROLE_FUNCTION
               ? event_attribute(event, ATTRIBUTE_LABEL) ^ event->thread->id << 48
               : hash_bytes(event->thread->id, event->payload, event->size);
}

static bool is_repeat(struct timeline *timeline, const struct trace_event *event)
{
    const uint64_t key = event->schema->name_hash + event->cpu;
    const uint64_t content = hash_content(event);
    const uint64_t instance = instance_bit(event->buffer);
    struct recent_event *recent = map_get(&timeline->recent, key);

    if (recent == NULL) {
        recent = alloc_zeroed(1, sizeof(*recent));
        map_put(&timeline->recent, key, recent);
    } else if (recent->content == content && (recent->instances & instance) == 0 &&
               event->time - recent->time <= SAME_EVENT_WINDOW) {
        recent->instances |= instance;
        return true;
    }
    *recent = (struct recent_event){content, event->time, instance};
    return false;
}

static void hand_over(struct timeline *timeline, struct handover handover)
{
    struct timeline_cpu *const cpu = &timeline->cpus[handover.cpu];

    handover.first = cpu->running == NULL;
    handover.previous = handover.first ? cpu->current : cpu->running;
    handover.since = handover.first ? cpu->current_since : cpu->running_since;
    handover.time = MAX(handover.time, handover.since);
    handover.previous_priority = cpu->running_priority;
    if (timeline->view->handover != NULL) {
        timeline->view->handover(timeline->context, &handover);
    }
    cpu->running = handover.next;
    cpu->running_priority = handover.next_priority;
    cpu->running_since = cpu->running_known_until = handover.time;
}

/* From the last sign of the running thread, nobody knows who had the CPU. */
static void lose_running(struct timeline *timeline, uint32_t index)
{
    struct timeline_cpu *const cpu = &timeline->cpus[index];

    if (cpu->unknown == NULL) {
        cpu->unknown =
            threads_add(&timeline->threads, threads_invent_id(&timeline->threads), "<unknown>");
        cpu->unknown->unknown = true;
    }
    if (cpu->running != cpu->unknown) {
        hand_over(timeline, (struct handover){.cpu = index,
                                              .time = cpu->running_known_until,
                                              .next = cpu->unknown});
    }
}

static void name_from(struct thread *thread, const struct trace_event *event,
                      enum attribute attribute)
{
    const struct field *const field = event->schema->attributes[attribute];
    size_t size;

    if (thread->id != 0 && field != NULL &&
        (field->type == FIELD_COMM || field->type == FIELD_STRING)) {
        const char *const name = event_string(event, field, &size);

        thread_rename(thread, name, size);
    }
}

static void take_switch(struct timeline *timeline, struct thread *thread,
                        const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    const uint64_t state = event_attribute(event, ATTRIBUTE_STATE);
    struct thread *const next =
        living_thread(timeline, event_attribute(event, ATTRIBUTE_NEXT), event->cpu);

    name_from(next, event, ATTRIBUTE_NEXT_NAME);
    if (cpu->running != NULL && cpu->running != thread) {
        lose_running(timeline, event->cpu);
        hand_over(timeline,
                  (struct handover){
                      .cpu = event->cpu, .time = cpu->current_since, .state = 1, .next = thread});
    }
    hand_over(timeline,
              (struct handover){.cpu = event->cpu,
                                .time = event->time,
                                .state = state,
                                .next = next,
                                .next_priority = event_attribute(event, ATTRIBUTE_NEXT_PRIORITY),
                                .event = event});
    cpu->running_instances = instance_bit(event->buffer);
    if (state == STATE_DEAD && thread->id != 0) {
        thread->dead = true;
        thread->last_time = event->time;
        close_thread(timeline, thread, true);
    }
}

static void take_loss(struct timeline *timeline, const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    const uint64_t instance = instance_bit(event->buffer);

    note_gap(timeline, event->buffer, event->until);
    spans_doubt(timeline, &cpu->idle->lanes[LANE_INTERRUPTS], instance, event->time);
    doubt_thread(timeline, cpu->idle, instance); /* which runs nowhere else */
    if (cpu->current != NULL && cpu->current->cpu == event->cpu) {
        doubt_thread(timeline, cpu->current, instance);
    }
    const bool sole_witness =
        cpu->running != NULL ? cpu->running_instances == instance : !timeline->merges_instances;
    cpu->running_instances &= ~instance;
    if (sole_witness && cpu->current != NULL && timeline->has_switches) {
        cpu->running_known_until = event->time;
        lose_running(timeline, event->cpu);
        cpu->current = NULL;
    }
}

/* What happened while tracing was off is as unknown as what was lost. */
static void take_restart(struct timeline *timeline, const struct trace_event *event)
{
    const struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    struct trace_event gap = *event;

    gap.until = MIN(trace_time(event->trace, event->restarted), event->time);
    gap.time = cpu->current != NULL && cpu->current->cpu == event->cpu ? cpu->current->last_time
                                                                       : cpu->running_known_until;
    take_loss(timeline, &gap);
}

static struct thread *take_subject(struct timeline *timeline, struct thread *thread,
                                   const struct trace_event *event)
{
    const uint64_t id = event_attribute(event, ATTRIBUTE_THREAD);
    const uint64_t process = event_attribute(event, ATTRIBUTE_PROCESS);
    struct thread *subject = id == thread->id ? thread : living_thread(timeline, id, event->cpu);

    if (event->schema->role == ROLE_NEW_THREAD && id != 0) {
        if ((subject->born || subject->exited) && subject != thread) {
            close_thread(timeline, subject, true);
            subject = threads_start(&timeline->threads, id);
        }
        subject->born = true;
    }
    name_from(subject, event, ATTRIBUTE_NAME);
    if (process != 0 && id != 0) {
        threads_set_process(&timeline->threads, subject, process, "");
    }
    return subject;
}

/* Messages that are never read are forgotten two generations later. */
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
    struct map *const holder = map_get(&flows[0], id) != NULL ? &flows[0] : &flows[1];
    const void *const read = timeline; /* no flow has this number */
    const void *const flow = map_get(holder, id);
    if (flow == NULL || flow == read) {
        return 0;
    }
    map_put(holder, id, timeline);
    return (uintptr_t)flow;
}

/* Returns whether the event is left to be shown as a point. */
static bool take_role(struct timeline *timeline, struct point *point)
{
    const struct trace_event *const event = point->event;

    switch (event->schema->role) {
    case ROLE_BEGIN:
        return point->unmatched = !spans_begin(timeline, point->thread, event);
    case ROLE_END:
        return point->unmatched = !spans_end(timeline, point->thread, event);
    case ROLE_SWITCH:
        take_switch(timeline, point->thread, event);
        return false;
    case ROLE_WAKING:
    case ROLE_WAKEUP:
    case ROLE_NEW_THREAD:
    case ROLE_RENAME:
        point->subject = take_subject(timeline, point->thread, event);
        return true;
    case ROLE_FLOW_OUT:
    case ROLE_FLOW_IN:
        point->flow = take_flow(timeline, event);
        return true;
    case ROLE_EXIT:
        point->thread->exited = true;
        return true;
    default:
        return true;
    }
}

static void show_point(struct timeline *timeline, const struct point *point)
{
    if (timeline->view->point != NULL) {
        timeline->view->point(timeline->context, point);
    }
}

static void take_event(struct timeline *timeline, const struct trace_event *event)
{
    struct timeline_cpu *const cpu = &timeline->cpus[event->cpu];
    const enum role role = event->schema->role;
    const bool repeat =
        timeline->merges_instances && role != ROLE_LOST && is_repeat(timeline, event);

    if (!repeat) {
        timeline->first_time = MIN(timeline->first_time, event->time);
        timeline->last_time = MAX(timeline->last_time, event->time);
    }
    if (role == ROLE_LOST) {
        take_loss(timeline, event);
        show_point(timeline, &(struct point){.event = event, .thread = cpu->idle});
        return;
    }
    if (event->restarted != 0) {
        take_restart(timeline, event);
    }
    if (repeat && role == ROLE_SWITCH) {
        cpu->running_instances |= instance_bit(event->buffer);
    } else if (repeat && role == ROLE_BEGIN && cpu->current != NULL) {
        spans_confirm(timeline, cpu->current, event);
    }
    if (repeat && !(role == ROLE_END && cpu->refused_end)) {
        return;
    }
    struct point point = {.event = event, .thread = thread_of(timeline, event)};
    if (point.thread == cpu->running) {
        cpu->running_known_until = event->time;
    }
    if (take_role(timeline, &point) && !repeat) {
        show_point(timeline, &point);
    }
    cpu->refused_end = role == ROLE_END && point.unmatched;
    point.thread->last_time = event->time;
    timeline->events += event->buffer != NULL && !repeat;
}

static bool is_whole(const struct trace_ring *ring)
{
    return ring->closed && ring->stretches.count != 0 && !ring->stretches.items[0].after_damage;
}

void timeline_start(struct timeline *timeline, struct trace *trace,
                    const struct selection *selection, const struct timeline_view *view,
                    void *context)
{
    struct merge *const merge = merge_create(trace, selection);

    *timeline = (struct timeline){trace, selection, merge, view, context, .first_time = UINT64_MAX};
    timeline->cpu_count = MAX(trace->cpus, 1);
    timeline->cpus = alloc_zeroed(timeline->cpu_count, sizeof(*timeline->cpus));
    for (uint32_t cpu = 0; cpu < timeline->cpu_count; cpu++) {
        timeline->scratch.size = 0;
        put_format(&timeline->scratch, trace->has_threads ? "swapper/%u" : "CPU %u", cpu);
        timeline->cpus[cpu].idle = threads_add(&timeline->threads, 0, timeline->scratch.data);
        timeline->cpus[cpu].idle->cpu = cpu;
    }
    ARRAY_FOR (buffer, trace->buffers) {
        note_gap(timeline, *buffer, merge_incomplete_until(merge, *buffer));
    }
    /* A ring that is cut short or not selected hides what threads did on its CPU. */
    ARRAY_FOR (ring, trace->rings) {
        if (!trace->complete || !is_whole(*ring) || !selection_has_cpu(selection, (*ring)->cpu)) {
            note_gap(timeline, (*ring)->buffer, UINT64_MAX);
        }
    }
    timeline->merges_instances = selection_busy_buffers(selection, trace) > 1;
    timeline->has_switches = trace_has(trace, selection, ROLE_SWITCH, 0);
    timeline->has_waking = trace_has(trace, selection, ROLE_WAKING, 0);
}

bool timeline_step(struct timeline *timeline)
{
    const struct trace_event *const event = merge_next(timeline->merge);

    if (event != NULL) {
        take_event(timeline, event);
    }
    return event != NULL;
}

void timeline_finish(struct timeline *timeline)
{
    const struct trace *const trace = timeline->trace;

    merge_destroy(timeline->merge);
    timeline->first_time = MIN(timeline->first_time, timeline->last_time);
    for (uint32_t index = 0; timeline->has_switches && index < timeline->cpu_count; index++) {
        const struct timeline_cpu *const cpu = &timeline->cpus[index];

        if (cpu->running != NULL && !trace->complete) {
            lose_running(timeline, index);
        }
        if (cpu->running != NULL || cpu->current != NULL) {
            hand_over(timeline, (struct handover){.cpu = index, .time = timeline->last_time});
        }
    }
    ARRAY_FOR (thread, timeline->threads.all) {
        close_thread(timeline, *thread, (*thread)->exited || (*thread)->dead);
    }
}

void timeline_free(struct timeline *timeline)
{
    threads_free(&timeline->threads);
    map_clear(&timeline->recent, free);
    map_clear(&timeline->flows[0], NULL);
    map_clear(&timeline->flows[1], NULL);
    buffer_free(&timeline->scratch);
    free(timeline->cpus);
}
