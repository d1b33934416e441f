/* Tracks and the schedule as viewers want them, for the formats that have those. */
#ifndef TOOLS_EXPORT_TRACKS_H
#define TOOLS_EXPORT_TRACKS_H

#include "common/analysis/timeline.h"

/* The first are the lanes. Points lie on LANE_KERNEL, which is the thread's own track. */
enum {
    TRACK_LOSSES = LANES,
    TRACK_KINDS
};

/* Slices nest within a track, at most 500 deep. A lane that cannot keep to that has several. */
struct track {
    uint64_t number; /* from 1 */
    struct thread *thread;
    uint32_t kind;
    uint32_t part;
    uint32_t tid; /* for a format in which each track is a thread */
};

struct tracks {
    ARRAY(struct track *) all;
    struct map by_key;
    struct track *last;
};

/* Adds the track to `all` if it is new. */
struct track *track_of(struct tracks *tracks, struct thread *thread, uint32_t kind, uint32_t part);
void tracks_free(struct tracks *tracks);

static inline uint32_t span_part(const struct span *span)
{
    return span->lane >= LANE_HOLDS ? span->level : span->level / 500;
}

static inline uint32_t point_track(const struct point *point)
{
    return point->event->schema->role == ROLE_LOST ? TRACK_LOSSES : LANE_KERNEL;
}

/* Whether a viewer is to take the point as the one that makes its subject runnable. */
static inline bool point_makes_runnable(const struct timeline *timeline, const struct point *point)
{
    const struct trace_event *const event = point->event;

    return event->schema->role == (timeline->has_waking ? ROLE_WAKING : ROLE_WAKEUP) &&
           !point->in_gap && thread_is_real(point->subject) && point->subject->selected &&
           timeline->cpus[point->subject->cpu].selected &&
           timeline->schema_selected[event->schema->index] &&
           timeline_clip(timeline, event->time) == event->time;
}

/* The depth of a CPU's sleep, or -1 when it wakes. */
static inline uint64_t idle_level(const struct trace_event *event)
{
    const uint64_t state = event_attribute(event, ATTRIBUTE_VALUE);

    return (uint32_t)state == IDLE_EXIT ? UINT64_MAX : state;
}

static inline uint64_t double_bits(double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

/* It lasts until `scratch` changes. */
const char *track_name(const struct trace *trace, const struct track *track,
                       struct buffer *scratch);

/* A CPU passes from one thread to the next. */
struct handover {
    uint32_t cpu;
    uint64_t time;
    struct thread *previous;
    struct thread *next;
    uint64_t state;
    bool state_unknown; /* of `previous`, from now on */
};

typedef void handover_fn(void *context, const struct handover *handover);

/* Turns runs into an unbroken chain of switches for each CPU. */
struct switcher {
    struct timeline *timeline;
    handover_fn *write;
    void *context;
    struct switcher_cpu *cpus;
    struct map left_at; /* by thread: the CPU that it left last, plus 1 */
};

void switcher_run(struct switcher *switcher, const struct run *run);
void switcher_free(struct switcher *switcher);

#endif
