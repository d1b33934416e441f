/*
 * The one analysis behind every view that has durations. It reads every event of the selected
 * instances and goes by their roles, to follow who runs, what is open and what was lost. The rest
 * of the selection only chooses what a view is told, clipped to the selected window.
 *
 * An event that several instances hold counts once. Whatever a loss may have touched is cut at the
 * last moment that is certain, so that the length of a cut span is a lower bound.
 */
#ifndef TOOLS_ANALYSIS_TIMELINE_H
#define TOOLS_ANALYSIS_TIMELINE_H

#include "common/read/merge.h"
#include "threads.h"

#define UNMATCHED_POINT "its other end is not in the trace"
#define CUT_BY_LOSS "events were lost"
#define CUT_BY_EXIT "the thread ended"
#define CUT_BY_END "the trace ended"
#define CUT_UNMATCHED "no end was recorded"

/* From this time on, this thread had the lock, or nobody known did. */
struct ownership {
    uint64_t since;
    struct thread *owner;
};

struct lock {
    char *name; /* set only if the lock has no id */
    struct thread *owner;
    uint64_t owner_since;
    size_t waiters;
    ARRAY(struct ownership) owners; /* while it has waiters */
};

struct span {
    TAILQ_ENTRY(span) link;
    const struct schema *schema; /* of its begin */
    struct thread *thread;
    struct span *parent;
    const char *label;
    uint64_t label_value; /* where the label is a number or an address */
    uint64_t id;
    uint64_t number; /* counts the timeline's spans from 1 */
    struct moment start;
    struct moment certain; /* it was still open then, even if its end was never recorded */
    uint64_t child_time;
    uint64_t child_off_cpu;
    uint64_t instances; /* a bit for each that has seen all of it so far */
    uint64_t recorded_depth;
    const struct trace_buffer *buffer;
    struct map *index; /* that finds it by id, or NULL */
    struct lock *lock;
    size_t first_owner; /* of a wait, in lock->owners */
    enum lane lane;
    uint32_t cpu; /* where it began */
    uint32_t depth;
    uint32_t call_level; /* from 1 at a selected root, and 0 outside them */
    uint32_t switches;   /* that an interrupt has been open across */
    bool unended;

    bool selected;
    bool announced;
    struct span *shown_parent;
    uint32_t level; /* its depth among the selected spans, or its slot in a lane that has those */
    uint64_t shown_start;
    void *view; /* for the view that is being made */

    /* These outlast the span, to be used again. */
    struct buffer own_label;
    struct trace_event begin; /* if the view keeps begins, or has yet to be told of this one */
    struct trace_thread begin_thread;
    struct buffer begin_payload;
};

/* All of it is clipped to the window. */
struct span_end {
    uint64_t time;
    const struct trace_event *event; /* NULL if the span was cut, or goes on after the window */
    const char *cut;                 /* why, or NULL */
    uint64_t total;
    uint64_t self;    /* less its children */
    uint64_t off_cpu; /* of `total` */
    uint64_t self_off_cpu;
};

/* One thread's turn on a CPU. A CPU's runs fill the window; an `unknown` thread fills its gaps. */
struct run {
    uint32_t cpu;
    struct thread *thread;
    uint64_t start;
    uint64_t end;
    int64_t priority;
    bool first;          /* it was under way when the CPU's records begin */
    bool switched;       /* it ends with a switch, rather than with a gap or the window */
    uint64_t state;      /* of that switch */
    bool state_unknown;  /* what the thread does next cannot be told */
    struct thread *next; /* NULL if no selected run follows at once */
    bool last;           /* the trace ends with it */
};

/* A time that a thread spent in one state other than running. */
struct wait {
    struct thread *thread;
    enum thread_state state;
    uint64_t start;
    uint64_t end;
    bool open;        /* it had not ended when the trace did, or when a gap began */
    const char *on;   /* the rest is for a blocked thread */
    const char *kind; /* of what `on` names: "lock", "object", "syscall", "stage" or "state" */
    const struct thread *waker; /* or NULL */
    const char *interrupt;      /* that the waker was in, or NULL */
};

struct point {
    const struct trace_event *event;
    struct thread *thread;
    struct thread *subject; /* whom a wake-up, a naming or an exit is about */
    uint64_t flow;          /* the same at both ends of a message, and never reused; or 0 */
    bool selected;
    bool in_gap;    /* for a wake-up: switches may be missing, so it says nothing of what follows */
    bool unmatched; /* an end whose begin is not in the trace */
    bool bounded;   /* that begin was lost, so the span lasted at least `total` */
    uint64_t total;
    uint64_t self;
};

/*
 * Any may be NULL. Times are clipped to the window. Cut spans, runs and waits come later than their
 * time, but each lane of a thread, each CPU and each thread's waits are in order.
 */
struct timeline_view {
    void (*begin)(void *context, struct span *span, const struct trace_event *event);
    void (*end)(void *context, struct span *span, const struct span_end *end);
    void (*point)(void *context, const struct point *point);
    void (*run)(void *context, const struct run *run);
    void (*wait)(void *context, const struct wait *wait);
    /* With no switch, a waiting thread is `blocked` by another, or a gap makes its state unknown.
     */
    void (*set_aside)(void *context, struct thread *thread, uint64_t time, bool blocked);
    /* A thread that was woken at thread->woken_at begins to run. */
    void (*dispatch)(void *context, struct thread *thread, uint64_t time);
    /* A thread is woken to work. `response` comes if all is seen until it blocks again. */
    void (*activation)(void *context, struct thread *thread);
    void (*response)(void *context, struct thread *thread, uint64_t duration);
    bool keeps_begins;    /* it reads span->begin at the end */
    bool nests_points;    /* spans are to be begun before the points within them */
    bool sees_all_points; /* also those that are not selected */
    bool follows_wakes;   /* it wants the wake-up chain */
};

enum cpu_state {
    CPU_UNKNOWN,
    CPU_BUSY,
    CPU_IDLE,
    CPU_STATES,
};

struct timeline_cpu {
    bool selected;
    struct thread *idle;
    struct thread *unknown;
    struct thread *unselected; /* for a view that needs someone on the CPU at all times */
    struct thread *current;    /* whose the latest event was */
    uint64_t last_time;
    struct thread *running;
    struct thread *previous; /* whose last events may follow its switch */
    uint64_t running_since;
    uint64_t running_known_until;
    uint64_t running_instances; /* that vouch for it */
    bool has_switched;
    enum cpu_state state;
    uint64_t state_since;
    uint64_t times[CPU_STATES];
    uint64_t interrupt_time; /* lies within those */
    uint64_t interrupts_cut;
    ARRAY(struct recent_event) tick; /* its events at the latest time, if instances are merged */
    uint64_t tick_instance;
    size_t tick_matched;
    bool refused_end; /* the latest event closed nothing, but another instance's copy may */
};

/* Where the records of a ring that was cut short stop. */
struct ring_stop {
    uint64_t time;
    const struct trace_ring *ring;
};

struct wake {
    const struct thread *waker;
    const struct thread *thread;
    const char *interrupt; /* that the waker was in, or NULL */
    uint64_t time;
    uint64_t latency; /* UINT64_MAX until the thread runs */
    const struct wake *cause;
};

/* The wake-ups that the end of boot waited on. */
struct wake_chain {
    ARRAY(struct wake *) all;
    TEXT_MAP(struct named) interrupts;
    bool has_milestone;
    bool settled;
    uint64_t boot_end; /* the first user instruction, or the end of the last stage, or 0 */
    const struct thread *ender;
    const struct wake *last;
};

struct timeline {
    struct trace *trace;
    const struct selection *selection;
    const struct timeline_view *view;
    void *context;
    struct selection instances_only;
    struct merge *merge;
    bool *schema_selected;
    uint64_t from; /* the selected window */
    uint64_t to;
    uint64_t first_time; /* of the whole trace */
    uint64_t last_time;
    uint64_t events; /* that were selected, each counted once */
    bool started;

    struct threads threads;
    struct timeline_cpu *cpus;
    uint32_t cpu_count;
    LIST_HEAD(, thread) waiting;
    bool has_switches;
    bool has_waking; /* otherwise a wake-up stands for its waking too */
    bool has_wakes;
    bool shows_schedule;
    bool shows_idle; /* with no switches, idle events tell busy from idle */
    bool filtered;
    uint64_t switch_instances;
    uint64_t last_switch;
    uint64_t missing_switches;
    struct wake_chain chain;

    uint64_t gap_until[64]; /* by instance bit */
    uint64_t latest_gap;
    uint64_t last_restart;
    ARRAY(struct ring_stop) stops; /* the earliest last */
    bool merges_instances;
    struct map recent;

    uint64_t spans;
    struct span_list spare_spans;
    struct span_list loose; /* open on behalf of no thread */
    struct map by_id[SPAN_KINDS];
    struct map by_begin;
    struct map survey;
    uint64_t surveyed;
    struct map functions; /* labels by address */
    TEXT_MAP(struct function_name) function_names;
    struct map locks;
    TEXT_MAP(struct lock) named_locks;
    bool has_begins[SPAN_KINDS];
    bool has_ends[SPAN_KINDS];
    uint64_t last_end[SPAN_KINDS];
    uint64_t missing_ends[SPAN_KINDS];
    uint64_t too_deep;
    uint64_t overrun_calls; /* that the target left out, in the selection */

    struct map flows[2];
    uint64_t flow_count;
    struct buffer scratch;
};

/* Start, step until that gives false or enough has been seen, then finish. */
void timeline_start(struct timeline *timeline, struct trace *trace,
                    const struct selection *selection, const struct timeline_view *view,
                    void *context);
/* When it gives false, the threads hold what is certain to be open at the end. */
bool timeline_step(struct timeline *timeline);
/* Ends what is still open. The threads last until timeline_free(). */
void timeline_finish(struct timeline *timeline);
void timeline_free(struct timeline *timeline);

/* A line for each thing that the events could not tell, such as ends that were never recorded. */
void put_timeline_doubts(struct buffer *out, const struct timeline *timeline);

static inline uint64_t timeline_clip(const struct timeline *timeline, uint64_t time)
{
    return MIN(MAX(time, timeline->from), timeline->to);
}

/* The part of the window that the trace covers. Its end is known once all is read. */
static inline uint64_t window_start(const struct timeline *timeline)
{
    return timeline_clip(timeline, timeline->first_time);
}

static inline uint64_t window_end(const struct timeline *timeline)
{
    return timeline_clip(timeline, timeline->last_time);
}

/* Whether a time from `start` to `end` has a part in the window. */
static inline bool timeline_overlaps(const struct timeline *timeline, uint64_t start, uint64_t end)
{
    return start <= timeline->to && (end > timeline->from || start >= timeline->from);
}

/* False if ends of this kind are being left out, so that a span may be over with no sign of it. */
static inline bool timeline_sees_ends(const struct timeline *timeline, enum span_kind kind)
{
    return timeline->missing_ends[kind] == 0 || (timeline->has_ends[kind] && !timeline->filtered);
}

/* The innermost open span of that kind in the thread's kernel lane, or NULL. */
struct span *thread_open_span(const struct thread *thread, enum span_kind kind);

/* The event's label, or a symbol's name, told apart from other functions of the same name. */
const char *timeline_label(struct timeline *timeline, const struct trace_event *event,
                           struct buffer *scratch);
const char *timeline_symbol_name(struct timeline *timeline, const struct symbol *symbol);

/* Whether the point is called by its label, rather than by its event's name. */
static inline bool point_is_labelled(const struct point *point)
{
    const struct schema *const schema = point->event->schema;

    return !point->unmatched && schema->attributes[ATTRIBUTE_LABEL] != NULL &&
           schema->role != ROLE_PROBE_ENTRY && schema->role != ROLE_PROBE_RETURN &&
           schema->role != ROLE_BLOCK;
}

/* What viewers call a span and a point. Each lasts until `scratch` changes. */
const char *span_title(const struct span *span, struct buffer *scratch);
const char *point_title(const struct point *point, struct buffer *scratch);
const char *kind_title(enum span_kind kind, const char *label, struct buffer *scratch);

#endif
