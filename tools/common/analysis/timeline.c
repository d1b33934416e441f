/* The start and the end of a reading. */
#include <inttypes.h>
#include <stdlib.h>

#include "common/read/clock.h"
#include "parts.h"

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct ring_stop *)right)->time, ((const struct ring_stop *)left)->time);
}

/* A ring that begins with a loss, or is cut short or missing, hides what ran on its CPU. */
static void find_gaps(struct timeline *timeline)
{
    const struct trace *const trace = timeline->trace;
    size_t *const rings = alloc_zeroed(trace->buffers.count, sizeof(*rings));

    ARRAY_FOR (item, trace->rings) {
        const struct trace_ring *const ring = *item;

        if (!selection_has_buffer(timeline->selection, ring->buffer)) {
            continue;
        }
        rings[ring->buffer->index] +=
            ring->stretches.count != 0 && !ring->stretches.items[0].after_damage;
        timeline->filtered |= (ring->buffer->flags & KTRACE_BUFFER_FILTERED) != 0;
        if (!trace->complete || !ring->closed) {
            ARRAY_PUSH(timeline->stops,
                       (struct ring_stop){trace_time(trace, ring_last_ticks(trace, ring)), ring});
        }
    }
    ARRAY_SORT(timeline->stops, latest_first);
    ARRAY_FOR (buffer, trace->buffers) {
        const bool lacks_ring = trace->notes.damage != 0 && rings[(*buffer)->index] < trace->cpus &&
                                selection_has_buffer(timeline->selection, *buffer);

        note_gap(timeline, *buffer,
                 lacks_ring ? UINT64_MAX : merge_incomplete_until(timeline->merge, *buffer));
    }
    free(rings);
}

static void add_cpus(struct timeline *timeline)
{
    timeline->cpu_count = MAX(timeline->trace->cpus, 1);
    timeline->cpus = alloc_zeroed(timeline->cpu_count, sizeof(*timeline->cpus));
    for (uint32_t index = 0; index < timeline->cpu_count; index++) {
        struct timeline_cpu *const cpu = &timeline->cpus[index];

        timeline->scratch.size = 0;
        put_format(&timeline->scratch, timeline->trace->has_threads ? "swapper/%u" : "CPU %u",
                   index);
        cpu->selected = selection_has_cpu(timeline->selection, index);
        cpu->idle = threads_add(&timeline->threads, 0, timeline->scratch.data);
        cpu->idle->cpu = cpu->idle->event_cpu = index;
    }
    for (uint32_t index = 0; timeline->has_switches && index < timeline->cpu_count; index++) {
        struct timeline_cpu *const cpu = &timeline->cpus[index];

        cpu->running = cpu->unknown =
            threads_add(&timeline->threads, threads_invent_id(&timeline->threads), "<unknown>");
        cpu->unselected = threads_add(&timeline->threads, threads_invent_id(&timeline->threads),
                                      "<not selected>");
        cpu->unknown->unknown = cpu->unknown->selected = cpu->unselected->unknown = true;
    }
}

static void begin_reading(struct timeline *timeline)
{
    struct trace *const trace = timeline->trace;
    const struct selection *const selection = timeline->selection;
    const struct selection *const all = &timeline->instances_only;

    timeline->instances_only.instances = selection->instances;
    timeline->from = selection->from;
    timeline->to = selection->has_end ? selection->to : UINT64_MAX;
    timeline->threads.selected_names = &selection->thread_names;
    timeline->schema_selected = alloc_zeroed(trace->metadata.schemas.count, sizeof(bool));
    ARRAY_FOR (schema, trace->metadata.schemas) {
        timeline->schema_selected[(*schema)->index] = selection_has_schema(selection, *schema);
    }
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        timeline->has_begins[kind] = trace_has(trace, all, ROLE_BEGIN, kind);
        timeline->has_ends[kind] = trace_has(trace, all, ROLE_END, kind);
    }
    timeline->merges_instances = selection_busy_buffers(selection, trace) > 1;
    timeline->has_switches = trace_has(trace, all, ROLE_SWITCH, 0);
    timeline->has_waking = trace_has(trace, all, ROLE_WAKING, 0);
    timeline->has_wakes = timeline->has_waking || trace_has(trace, all, ROLE_WAKEUP, 0);
    timeline->shows_schedule = trace_has(trace, selection, ROLE_SWITCH, 0);
    timeline->shows_idle = !timeline->has_switches && trace_has(trace, selection, ROLE_IDLE, 0);
    TAILQ_INIT(&timeline->spare_spans);
    TAILQ_INIT(&timeline->loose);
    timeline->merge = merge_create(trace, all);
    add_cpus(timeline);
    find_gaps(timeline);
    chain_start(timeline);
}

/*
 * A thread is selected for its whole life, by the name that it ends with, so a first reading finds
 * those. A name that no thread ends with selects the threads that once had it.
 */
static void select_threads(struct timeline *timeline)
{
    static const struct timeline_view nothing = {0};
    const struct selection *const selection = timeline->selection;
    struct timeline first = {.trace = timeline->trace, .selection = selection, .view = &nothing};
    bool by_last_name = false;

    begin_reading(&first);
    while (timeline_step(&first)) {
    }
    timeline_finish(&first);
    ARRAY_FOR (thread, first.threads.all) {
        by_last_name |= globs_match(&selection->thread_names, (*thread)->name);
    }
    timeline->threads.selected_count = first.threads.all.count;
    timeline->threads.selected = alloc_zeroed(first.threads.all.count, sizeof(bool));
    ARRAY_FOR (thread, first.threads.all) {
        bool *const selected = &timeline->threads.selected[(*thread)->index];

        *selected = by_last_name ? globs_match(&selection->thread_names, (*thread)->name)
                                 : (*thread)->had_selected_name;
        ARRAY_FOR (id, selection->thread_ids) {
            *selected |= (*thread)->tid != 0 ? *id == (*thread)->id
                                             : is_idle_id(&timeline->trace->metadata, *id);
        }
    }
    timeline_free(&first);
}

void timeline_start(struct timeline *timeline, struct trace *trace,
                    const struct selection *selection, const struct timeline_view *view,
                    void *context)
{
    *timeline =
        (struct timeline){.trace = trace, .selection = selection, .view = view, .context = context};
    pair_probes(trace);
    if (selection->thread_ids.count + selection->thread_names.count != 0) {
        select_threads(timeline);
    }
    begin_reading(timeline);
    survey_spans(timeline);
}

bool timeline_step(struct timeline *timeline)
{
    const struct trace_event *const event = merge_next(timeline->merge);

    if (event != NULL) {
        timeline_take(timeline, event);
        return true;
    }
    ARRAY_FOR (thread, timeline->threads.all) {
        if ((*thread)->tid != 0 && (*thread)->state != THREAD_RUNNING) {
            doubt_absence(timeline, *thread, timeline->last_time);
        }
    }
    return false;
}

void timeline_finish(struct timeline *timeline)
{
    merge_destroy(timeline->merge);
    spans_cut_all(timeline, &timeline->loose, (struct moment){.time = timeline->last_time},
                  CUT_BY_END);
    ARRAY_FOR (item, timeline->threads.all) {
        struct thread *const thread = *item;
        const bool ended = thread->exited || thread->state == THREAD_ABSENT;

        close_thread(timeline, thread,
                     ended ? thread->last : moment_at(timeline, thread, timeline->last_time),
                     ended ? CUT_BY_EXIT : CUT_BY_END);
    }
    schedule_finish(timeline);
}

void timeline_free(struct timeline *timeline)
{
    spans_free(timeline);
    locks_free(timeline);
    chain_free(&timeline->chain);
    threads_free(&timeline->threads);
    repeats_free(timeline);
    map_clear(&timeline->flows[0], NULL);
    map_clear(&timeline->flows[1], NULL);
    buffer_free(&timeline->scratch);
    free(timeline->stops.items);
    free(timeline->schema_selected);
    free(timeline->cpus);
}

void put_timeline_doubts(struct buffer *out, const struct timeline *timeline)
{
    static const char *const missing[SPAN_KINDS] = {
        [KIND_SPAN] = "spans have no end",
        [KIND_STAGE] = "stages have no end",
        [KIND_INTERRUPT] = "interrupts have no exit",
        [KIND_SYSCALL] = "syscalls have no exit",
        [KIND_LOCK] = "lock waits have no end",
        [KIND_CALL] = "calls never returned, as after a longjmp",
        [KIND_HOLD] = "holds of a lock have no release",
        [KIND_TIMER] = "timer callbacks have no exit",
        [KIND_REQUEST] = "requests have no end before their id is used again",
    };

    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        if (timeline->missing_ends[kind] != 0) {
            put_format(out, "%" PRIu64 " %s, so their times are lower bounds\n",
                       timeline->missing_ends[kind], missing[kind]);
        }
    }
    if (timeline->missing_switches != 0 && timeline->filtered) {
        put_text(out, "a filter left out some switches; a thread that it let leave a CPU and come "
                      "back unseen is shown as running meanwhile\n");
    }
    if (timeline->too_deep != 0) {
        put_format(out, "spans nest more than %u levels deep, and are cut there\n", DEPTH_LIMIT);
    }
    if (timeline->overrun_calls != 0) {
        put_format(out,
                   "%" PRIu64 " calls are left out, because they overran the shadow stack; raise "
                   "ktrace.shadow_depth\n",
                   timeline->overrun_calls);
    }
}
