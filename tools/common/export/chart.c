/* Fills a chart. Its totals and flame graphs are those of the profile that the terminal shows. */
#include "chart.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/read/diagnosis.h"
#include "text_line.h"

#define WHOLE_EVENTS 8000000U /* the most that a page holds one by one */
#define PAGE_GRAINS 100000U
#define PICTURE_GRAINS 400U
#define PAGE_PATHS 200000U
#define PICTURE_PATHS 1000U

struct departure {
    const struct group_of_rows *group;
    uint64_t time;
};

struct thread_rows {
    struct group_of_rows *group;
    struct group_of_rows *stages;
    struct chart_name *name;
    struct departure waking;
};

struct counter_rows {
    char *name;
    struct group_of_rows *group;
};

struct builder {
    struct timeline timeline;
    struct chart *chart;
    struct group_of_rows **cpus;
    TEXT_MAP(struct counter_rows) counters;
    struct map messages; /* departures, by flow */
    struct buffer title;
    struct buffer fields;
};

static const char *const categories[SPAN_KINDS] = {
    [KIND_SPAN] = "span",       [KIND_STAGE] = "stage", [KIND_INTERRUPT] = "interrupt",
    [KIND_SYSCALL] = "syscall", [KIND_LOCK] = "lock",   [KIND_CALL] = "function",
    [KIND_HOLD] = "hold",       [KIND_TIMER] = "timer", [KIND_REQUEST] = "request"};

/* The profile's reading gave each thread its last name and its running time. */
static struct thread_rows *rows_of(struct builder *builder, struct thread *thread)
{
    if (thread->view == NULL) {
        const struct thread *const finished =
            builder->chart->profile.timeline.threads.all.items[thread->index];
        const struct thread_profile *const sums = finished->view;
        struct thread_rows *const rows = alloc_zeroed(1, sizeof(*rows));
        struct buffer title = {0};

        put_thread(&title, finished);
        rows->name = chart_name(builder->chart, "thread", buffer_text(&title));
        rows->group = chart_group(builder->chart, SECTION_THREADS, title.data,
                                  UINT64_MAX - (sums != NULL ? sums->times[THREAD_RUNNING] : 0));
        buffer_free(&title);
        thread->view = rows;
    }
    return thread->view;
}

static struct chart_name *counted(struct chart_name *name, uint64_t length)
{
    name->count++;
    name->total += length;
    name->longest = MAX(name->longest, length);
    return name;
}

static struct chart_name *span_name(struct builder *builder, enum span_kind kind, const char *label)
{
    const struct profile *const profile = &builder->chart->profile;
    struct chart_name *const name =
        chart_name(builder->chart, categories[kind], kind_title(kind, label, &builder->title));

    if (name->count == 0) {
        name->tally = text_map_find(&profile->spans[kind].list.map, label);
        name->sampled = kind == KIND_CALL ? text_map_find(&profile->sampled.list.map, label) : NULL;
    }
    return name;
}

static struct row *span_row(struct builder *builder, struct thread *thread, enum span_kind kind,
                            enum lane lane, uint32_t level)
{
    static const enum row_kind kinds[LANES] = {
        [LANE_KERNEL] = ROW_KERNEL,         [LANE_SPANS] = ROW_SPANS, [LANE_CALLS] = ROW_CALLS,
        [LANE_INTERRUPTS] = ROW_INTERRUPTS, [LANE_HOLDS] = ROW_HOLDS, [LANE_LOOSE] = ROW_LOOSE};

    if (lane == LANE_INTERRUPTS) {
        return chart_row(builder->cpus[thread->cpu], ROW_INTERRUPTS, level);
    }
    struct thread_rows *const rows = rows_of(builder, thread);
    if (kind == KIND_STAGE && rows->stages == NULL) {
        rows->stages = chart_group(builder->chart, SECTION_STAGES, rows->group->title, 0);
    }
    return chart_row(kind == KIND_STAGE ? rows->stages : rows->group, kinds[lane], level);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct builder *const builder = context;
    const enum span_kind kind = span->schema->kind;
    struct buffer *const fields = &builder->fields;

    if (builder->chart->still && kind != KIND_STAGE && (kind == KIND_CALL || span->level > 1)) {
        return;
    }
    fields->size = 0;
    if (!builder->chart->still) {
        put_span_fields(fields, &span->begin, end->event, false);
    }
    if (kind == KIND_CALL && end->off_cpu != 0) {
        put_format(fields, " off_cpu_ns=%" PRIu64, end->off_cpu);
    }
    if (end->cut != NULL) {
        put_format(fields, " (cut: %s)", end->cut);
    } else if (end->event == NULL || span->start.time != span->shown_start) {
        put_text(fields, " (clipped to the selected time)");
    }
    chart_add(builder->chart, span_row(builder, span->thread, kind, span->lane, span->level),
              span->shown_start, end->time,
              counted(span_name(builder, kind, span->label), end->total),
              end->cut != NULL ? BOX_CUT : BOX_PLAIN, buffer_text(fields));
}

static void on_run(void *context, const struct run *run)
{
    struct builder *const builder = context;
    struct chart *const chart = builder->chart;
    struct row *const row = chart_row(builder->cpus[run->cpu], ROW_RUNS, 0);
    struct buffer *const fields = &builder->fields;
    const uint64_t length = run->end - run->start;

    if (run->thread->unknown && length != 0) {
        chart_add(chart, row, run->start, run->end,
                  counted(chart_name(chart, "CPU", "unknown"), length), BOX_UNKNOWN, "");
    }
    if (!thread_is_real(run->thread)) {
        return;
    }
    struct thread_rows *const rows = rows_of(builder, run->thread);
    fields->size = 0;
    put_text(fields, " cpu=");
    put_decimal(fields, run->cpu);
    if (run->priority != NO_PRIORITY) {
        put_text(fields, " prio=");
        put_signed(fields, run->priority);
    }
    if (run->switched) {
        put_text(fields, " end_state=");
        put_text(fields, state_letters(run->state));
    }
    chart_add(chart, row, run->start, run->end, counted(rows->name, length), BOX_PLAIN,
              buffer_text(fields));
    chart_add(chart, chart_row(rows->group, ROW_RUNS, 0), run->start, run->end, rows->name,
              BOX_PLAIN, fields->data);
}

static void on_wait(void *context, const struct wait *wait)
{
    struct builder *const builder = context;
    const bool blocked = wait->state == THREAD_BLOCKED;
    struct buffer *const title = &builder->title;
    struct buffer *const fields = &builder->fields;

    if (!builder->timeline.has_switches || (wait->start == wait->end && !blocked) ||
        (builder->chart->still && wait->state != THREAD_UNKNOWN)) {
        return;
    }
    struct thread_rows *const rows = rows_of(builder, wait->thread);
    title->size = fields->size = 0;
    put_text(title, blocked                          ? "blocked on "
                    : wait->state == THREAD_RUNNABLE ? "runnable"
                                                     : "unknown");
    put_text(title, blocked ? wait->on : "");
    if (wait->waker != NULL && wait->interrupt != NULL) {
        put_format(fields, " woken_by=interrupt %s", wait->interrupt);
    } else if (wait->waker != NULL) {
        put_text(fields, " woken_by=");
        put_thread(fields, wait->waker);
    }
    /* Each thread's states have totals of their own, as in `ktrace-dump threads`. */
    chart_add(builder->chart, chart_row(rows->group, ROW_RUNS, 0), wait->start, wait->end,
              counted(chart_name(builder->chart, rows->name->title, buffer_text(title)),
                      wait->end - wait->start),
              blocked                          ? BOX_BLOCKED
              : wait->state == THREAD_RUNNABLE ? BOX_RUNNABLE
                                               : BOX_UNKNOWN,
              buffer_text(fields));
}

static void on_dispatch(void *context, struct thread *thread, uint64_t time)
{
    struct builder *const builder = context;
    struct thread_rows *const rows = rows_of(builder, thread);

    if (rows->waking.group != NULL && rows->waking.time == thread->woken_at &&
        time <= builder->timeline.to) {
        chart_add_arrow(builder->chart, false, rows->waking.group, rows->waking.time, rows->group,
                        time);
    }
}

/* A loss with no event before it, or none after, reaches past that end of the trace. */
static void add_loss(struct builder *builder, const struct trace_event *event)
{
    struct chart *const chart = builder->chart;
    const bool leads =
        event->until == event->time && builder->timeline.cpus[event->cpu].current == NULL;
    const uint64_t start = leads ? chart->start : timeline_clip(&builder->timeline, event->time);

    builder->title.size = builder->fields.size = 0;
    put_field(&builder->title, event, &event->schema->fields.items[0]);
    put_text(&builder->title, " events lost");
    put_span_fields(&builder->fields, event, NULL, true);
    put_format(&builder->fields, " instance=%s%s", event_instance(event),
               leads                        ? " (since before the trace)"
               : event->until == UINT64_MAX ? " (until after the trace)"
                                            : "");
    chart_add(chart, chart_row(builder->cpus[event->cpu], ROW_LOSSES, 0), start,
              MAX(start, MIN(event->until, chart->end)),
              counted(chart_name(chart, "loss", buffer_text(&builder->title)), 0), BOX_LOST,
              builder->fields.data);
}

static void add_counter(struct builder *builder, const struct trace_event *event)
{
    struct chart *const chart = builder->chart;
    const char *const label = event_label(event, &builder->title);
    struct counter_rows *const counter = TEXT_MAP_ITEM(builder->counters, label);

    if (counter->group == NULL) {
        counter->group = chart_group(chart, SECTION_COUNTERS, label, 0);
    }
    builder->fields.size = 0;
    put_text(&builder->fields, " value=");
    put_field(&builder->fields, event, event->schema->attributes[ATTRIBUTE_VALUE]);
    chart_add(chart, chart_row(counter->group, ROW_COUNTER, 0), event->time, event->time,
              counted(chart_name(chart, "counter", label), 0), BOX_PLAIN,
              buffer_text(&builder->fields));
}

static void follow_arrows(struct builder *builder, const struct point *point,
                          const struct group_of_rows *group)
{
    const struct trace_event *const event = point->event;
    const enum role role = event->schema->role;
    struct departure *const sent =
        point->flow != 0 ? map_get(&builder->messages, point->flow) : NULL;

    if ((role == ROLE_WAKING || role == ROLE_WAKEUP) && thread_is_real(point->subject) &&
        point->subject->selected) {
        rows_of(builder, point->subject)->waking = (struct departure){group, event->time};
    } else if (role == ROLE_FLOW_OUT) {
        map_put(&builder->messages, point->flow,
                memcpy(alloc_zeroed(1, sizeof(*sent)), &(struct departure){group, event->time},
                       sizeof(*sent)));
    } else if (sent != NULL) {
        chart_add_arrow(builder->chart, true, sent->group, sent->time, group, event->time);
        map_remove(&builder->messages, point->flow);
        free(sent);
    }
}

static void add_mark(struct builder *builder, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const enum role role = event->schema->role;
    const bool on_cpu =
        event->buffer == NULL || role == ROLE_IDLE ||
        (point->thread->tid == 0 && event->trace->has_threads && role != ROLE_FUNCTION);
    struct group_of_rows *const group =
        on_cpu ? builder->cpus[event->cpu] : rows_of(builder, point->thread)->group;
    struct chart_name *name;

    builder->fields.size = 0;
    put_span_fields(&builder->fields, event, NULL, !point_is_labelled(point));
    if (role == ROLE_FUNCTION) {
        name = span_name(builder, KIND_CALL,
                         timeline_label(&builder->timeline, event, &builder->timeline.scratch));
    } else {
        name = chart_name(builder->chart,
                          point_is_labelled(point) ? event->schema->short_name : "event",
                          point_title(point, &builder->title));
    }
    if (point->unmatched) {
        put_text(&builder->fields, " (" UNMATCHED_POINT ")");
    }
    chart_add(builder->chart,
              chart_row(group,
                        role == ROLE_FUNCTION ? ROW_ENTRIES
                        : role == ROLE_SAMPLE ? ROW_SAMPLES
                                              : ROW_MARKS,
                        0),
              event->time, event->time, counted(name, 0),
              event->buffer == NULL || role == ROLE_FAULT || role == ROLE_OVERRUN ? BOX_ALARM
                                                                                  : BOX_PLAIN,
              buffer_text(&builder->fields));
    follow_arrows(builder, point, group);
}

static void add_remainder(struct builder *builder, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const enum span_kind kind = event->schema->kind;
    const uint64_t end = timeline_clip(&builder->timeline, event->time);
    struct chart_name *const name = span_name(
        builder, kind, timeline_label(&builder->timeline, event, &builder->timeline.scratch));
    const bool interrupt = kind == KIND_INTERRUPT;

    chart_add(builder->chart,
              span_row(builder, interrupt ? builder->timeline.cpus[event->cpu].idle : point->thread,
                       kind,
                       interrupt           ? LANE_INTERRUPTS
                       : kind == KIND_SPAN ? LANE_SPANS
                                           : LANE_KERNEL,
                       0),
              end - point->total, end, counted(name, point->total), BOX_CUT,
              " (cut: its begin was lost)");
}

static void on_point(void *context, const struct point *point)
{
    struct builder *const builder = context;
    const enum role role = point->event->schema->role;

    if (role == ROLE_LOST) {
        add_loss(builder, point->event);
    } else if (point->bounded) {
        add_remainder(builder, point);
    } else if (role == ROLE_SWITCH || (builder->chart->still && point->event->buffer != NULL)) {
        return;
    } else if (role == ROLE_COUNTER) {
        add_counter(builder, point->event);
    } else {
        add_mark(builder, point);
    }
}

static int by_offset(const void *left, const void *right)
{
    const struct call_node *const a = *(struct call_node *const *)left;
    const struct call_node *const b = *(struct call_node *const *)right;

    return COMPARE(a->offset, b->offset);
}

/* If there are too many paths, the narrowest are left out; their amounts stay in their callers. */
static void add_flame_graph(struct builder *builder, enum section section, struct call_tree *tree,
                            enum measure measure, const char *unit)
{
    struct chart *const chart = builder->chart;
    ARRAY(const struct call_node *) nodes = {0};

    chart->flame_sizes[section] = call_tree_lay_out(tree, measure);
    chart->flame_units[section] = unit;
    for (uint64_t least = 1;
         least == 1 || (least != 0 && nodes.count > (chart->still ? PICTURE_PATHS : PAGE_PATHS));
         least *= 2) {
        nodes.count = 0;
        ARRAY_FOR (node, tree->nodes) {
            if ((*node)->total >= least) {
                ARRAY_PUSH(nodes, *node);
            }
        }
    }
    ARRAY_SORT(nodes, by_offset);
    struct group_of_rows *const group =
        nodes.count != 0 ? chart_group(chart, section, "", 0) : NULL;
    ARRAY_FOR (item, nodes) {
        const struct call_node *const node = *item;
        const bool function = node->parent != NULL && tree != &chart->profile.waits;

        builder->fields.size = 0;
        put_format(&builder->fields, " self%s=%" PRIu64, unit == NULL ? "_ns" : "",
                   node->self[measure]);
        if (node->calls != 0) {
            put_format(&builder->fields, " calls=%" PRIu64 " cut=%" PRIu64, node->calls, node->cut);
        }
        chart_add(chart, chart_row(group, ROW_FLAME, node->depth - 1), node->offset,
                  node->offset + node->total,
                  function
                      ? span_name(builder, KIND_CALL, node->name)
                      : chart_name(chart, node->parent != NULL ? "wait" : "threads", node->name),
                  node->cut != 0 ? BOX_CUT : BOX_PLAIN, builder->fields.data);
    }
    free(nodes.items);
}

static void add_flame_graphs(struct builder *builder)
{
    struct profile *const profile = &builder->chart->profile;
    const bool timed = profile->calls.nodes.count != 0;

    add_flame_graph(builder, SECTION_ON_CPU, timed ? &profile->calls : &profile->entries,
                    MEASURE_ON_CPU, timed ? NULL : "calls");
    add_flame_graph(builder, SECTION_SAMPLES, &profile->samples, MEASURE_ON_CPU, "samples");
    if (!builder->chart->still) {
        add_flame_graph(builder, SECTION_OFF_CPU, profile_tree(profile, MEASURE_OFF_CPU),
                        MEASURE_OFF_CPU, NULL);
    }
}

static void add_remarks(struct chart *chart, const struct export_job *job)
{
    const struct timeline *const timeline = &chart->profile.timeline;

    put_timeline_summary(&chart->title, timeline);
    ARRAY_FOR (cycle, chart->profile.ending.deadlocks) {
        put_format(&chart->remarks,
                   "the trace ends in a deadlock on %s; `ktrace-dump report` shows the cycle\n",
                   (*cycle)->open[KIND_LOCK]);
    }
    if (chart->grain != 0 && !chart->still) {
        put_format(&chart->remarks, "there are more than %u events, so boxes within ",
                   WHOLE_EVENTS);
        put_duration(&chart->remarks, chart->grain);
        put_text(&chart->remarks, " are merged; --from and --to chart a part in full\n");
    }
    if (chart->names.count == 0 && trace_kept(job->trace) != 0) {
        put_format(&chart->remarks,
                   "the selection matches none of the %" PRIu64 " events, which run from ",
                   trace_kept(job->trace));
        put_duration(&chart->remarks, timeline->first_time);
        put_text(&chart->remarks, " to ");
        put_duration(&chart->remarks, timeline->last_time);
        put_char(&chart->remarks, '\n');
    }
    put_diagnosis(&chart->remarks, job->trace);
    put_timeline_doubts(&chart->remarks, timeline);
}

void chart_build(struct chart *chart, struct export_job *job, bool still)
{
    const struct timeline_view view = {.end = on_end,
                                       .point = on_point,
                                       .run = on_run,
                                       .wait = on_wait,
                                       .dispatch = on_dispatch,
                                       .keeps_begins = !still};
    const struct timeline *const whole = &chart->profile.timeline;
    struct builder builder = {.chart = chart};

    *chart = (struct chart){.still = still};
    export_profile(job, &chart->profile);
    chart->start = window_start(whole);
    chart->end = window_end(whole);
    chart->grain = still || whole->events > WHOLE_EVENTS
                       ? (chart->end - chart->start) / (still ? PICTURE_GRAINS : PAGE_GRAINS) + 1
                       : 0;
    builder.cpus = alloc_zeroed(whole->cpu_count, sizeof(struct group_of_rows *));
    for (uint32_t cpu = 0; cpu < whole->cpu_count; cpu++) {
        builder.title.size = 0;
        put_format(&builder.title, "CPU %u", cpu);
        builder.cpus[cpu] = chart_group(chart, SECTION_CPUS, builder.title.data, cpu);
    }
    timeline_start(&builder.timeline, job->trace, job->selection, &view, &builder);
    while (timeline_step(&builder.timeline)) {
    }
    timeline_finish(&builder.timeline);
    add_flame_graphs(&builder);
    chart_arrange(chart);
    add_remarks(chart, job);
    ARRAY_FOR (thread, builder.timeline.threads.all) {
        free((*thread)->view);
    }
    timeline_free(&builder.timeline);
    text_map_clear(&builder.counters.map);
    map_clear(&builder.messages, free);
    buffer_free(&builder.title);
    buffer_free(&builder.fields);
    free(builder.cpus);
}
