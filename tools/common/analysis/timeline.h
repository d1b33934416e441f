/*
 * The one slice builder. It goes by the schemas' roles, and gives a view well-nested spans, each
 * CPU's unbroken schedule, and every other event as a point. An event that several instances hold
 * is given once. Whatever a loss may have touched is cut at the last moment that is certain.
 */
#ifndef TOOLS_ANALYSIS_TIMELINE_H
#define TOOLS_ANALYSIS_TIMELINE_H

#include "common/read/merge.h"
#include "threads.h"

#define UNMATCHED_POINT "its other end is not in the trace"

struct span_end {
    uint64_t time;
    const struct trace_event *event; /* NULL if the span was cut */
    const char *cut;                 /* why, or NULL */
};

/* A CPU passes from one thread to the next. */
struct handover {
    uint32_t cpu;
    uint64_t time;
    struct thread *previous;
    uint64_t since; /* when `previous` began to run */
    bool first;     /* no switch to `previous` was seen */
    uint64_t state;
    uint64_t previous_priority; /* these two are 0 where no switch gave them */
    uint64_t next_priority;
    struct thread *next;             /* NULL at the end of the trace */
    const struct trace_event *event; /* NULL around a gap, which an `unknown` thread fills */
};

struct point {
    const struct trace_event *event;
    struct thread *thread;
    struct thread *subject; /* whom a wake-up or a naming is about */
    uint64_t flow;          /* the same at both ends of a message, and never reused; or 0 */
    bool unmatched;         /* an end whose begin is not in the trace, or a begin too deep */
};

/* Any may be NULL. Spans that are cut, and handovers around gaps, come later than their time. */
struct timeline_view {
    void (*begin)(void *context, struct span *span, const struct trace_event *event);
    void (*end)(void *context, struct span *span, const struct span_end *end);
    void (*handover)(void *context, const struct handover *handover);
    void (*point)(void *context, const struct point *point);
};

struct timeline_cpu {
    struct thread *idle;
    struct thread *unknown;
    struct thread *current; /* whose the latest event was */
    uint64_t current_since;
    struct thread *running; /* by the switches; NULL before the first */
    uint64_t running_since;
    uint64_t running_priority;
    uint64_t running_known_until;
    uint64_t running_instances;
    bool refused_end; /* the latest event closed nothing, but another instance's copy may */
};

struct timeline {
    struct trace *trace;
    const struct selection *selection;
    struct merge *merge;
    const struct timeline_view *view;
    void *context;
    struct threads threads;
    struct timeline_cpu *cpus;
    uint32_t cpu_count;
    bool has_switches;
    bool has_waking; /* otherwise a wake-up stands for its waking too */
    uint64_t first_time;
    uint64_t last_time;
    uint64_t events; /* each counted once */
    uint64_t spans;
    uint64_t gap_until[64]; /* by instance bit */
    uint64_t latest_gap;
    struct thread *stage_owner;
    bool merges_instances;
    struct map recent;
    struct map flows[2];
    uint64_t flow_count;
    struct buffer scratch;
};

/* Start, step until that gives false or enough has been seen, then finish. */
void timeline_start(struct timeline *timeline, struct trace *trace,
                    const struct selection *selection, const struct timeline_view *view,
                    void *context);
bool timeline_step(struct timeline *timeline);
/* Ends what is still open. The threads last until timeline_free(). */
void timeline_finish(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

static inline enum lane span_lane(const struct schema *schema)
{
    static const enum lane lanes[SPAN_KINDS] = {
        [KIND_SPAN] = LANE_SPANS,           [KIND_STAGE] = LANE_KERNEL,
        [KIND_INTERRUPT] = LANE_INTERRUPTS, [KIND_SYSCALL] = LANE_KERNEL,
        [KIND_LOCK] = LANE_KERNEL,          [KIND_CALL] = LANE_CALLS};

    return lanes[schema->kind];
}

static inline const struct span *span_parent(const struct span *span)
{
    return span->depth != 0 ? span - 1 : NULL;
}

static inline uint64_t span_self_time(const struct span *span, const struct span_end *end)
{
    const uint64_t total = end->time - span->start;

    return total > span->child_time ? total - span->child_time : 0;
}

/* What viewers call a span and a point. Each lasts until `scratch` changes. */
const char *span_title(const struct span *span, struct buffer *scratch);
const char *point_title(const struct point *point, struct buffer *scratch);

#endif
