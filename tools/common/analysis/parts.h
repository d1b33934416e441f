/* What the files of the timeline call in each other. Views need only timeline.h. */
#ifndef TOOLS_ANALYSIS_PARTS_H
#define TOOLS_ANALYSIS_PARTS_H

#include "timeline.h"

#define DEPTH_LIMIT 10000U

static inline uint64_t instance_bit(const struct trace_buffer *buffer)
{
    return buffer != NULL ? UINT64_C(1) << buffer->index % 64 : 0;
}

static inline void note_gap(struct timeline *timeline, const struct trace_buffer *buffer,
                            uint64_t until)
{
    uint64_t *const gap = &timeline->gap_until[buffer->index % COUNT_OF(timeline->gap_until)];

    *gap = MAX(*gap, until);
    timeline->latest_gap = MAX(timeline->latest_gap, until);
}

/* The instances with a gap that has begun, and that ends after `time`. */
static inline uint64_t instances_losing_since(const struct timeline *timeline, uint64_t time)
{
    uint64_t instances = 0;

    for (size_t i = 0; timeline->latest_gap > time && i < COUNT_OF(timeline->gap_until); i++) {
        instances |= (uint64_t)(timeline->gap_until[i] > time) << i;
    }
    return instances;
}

/* `time` may not be before the thread last came back to a CPU. */
static inline struct moment moment_at(const struct timeline *timeline, const struct thread *thread,
                                      uint64_t time)
{
    const bool away = thread->away && time > thread->left_at;

    return (struct moment){
        time,
        thread->off_cpu +
            (away ? timeline_clip(timeline, time) - timeline_clip(timeline, thread->left_at) : 0)};
}

static inline void thread_leaves(struct thread *thread, uint64_t time)
{
    thread->left_at = thread->away ? thread->left_at : time;
    thread->away = true;
}

static inline void thread_returns(const struct timeline *timeline, struct thread *thread,
                                  uint64_t time)
{
    thread->off_cpu = moment_at(timeline, thread, time).off_cpu;
    thread->away = false;
}

/* ---- events.c ---- */

void timeline_take(struct timeline *timeline, const struct trace_event *event);
/* Cuts the thread's spans if it may have run in a gap since it was last seen. */
void doubt_absence(struct timeline *timeline, struct thread *thread, uint64_t now);
void close_thread(struct timeline *timeline, struct thread *thread, struct moment end,
                  const char *why);

/* ---- repeats.c ---- */

bool repeats_event(struct timeline *timeline, const struct trace_event *event);
void repeats_free(struct timeline *timeline);

/* ---- open_spans.c: a span's life, and what the view is told of it ---- */

struct span *span_open(struct timeline *timeline, struct thread *thread, enum lane lane,
                       const struct trace_event *event);
/* `event` is its end, or else `cut` says why there is none. */
void span_close(struct timeline *timeline, struct span *span, struct moment at,
                const struct trace_event *event, const char *cut);
void spans_announce(struct timeline *timeline, const struct thread *thread);
void spans_free(struct timeline *timeline);

/* ---- spans.c: which end belongs to which begin ---- */

void spans_begin(struct timeline *timeline, struct thread *thread, const struct trace_event *event);
/* Sets point->unmatched if the event closes nothing. */
void spans_end(struct timeline *timeline, struct point *point);
/* Another instance has the begin that was just seen. */
void spans_confirm(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event);
/* The CPU is seen to be in no handler, so those that are open have no exit. */
void spans_leave_interrupts(struct timeline *timeline, uint32_t cpu);
void spans_switch(struct timeline *timeline, uint32_t cpu);

/*
 * Those instances may have missed something from `certain` on: cuts the spans that no other one
 * vouches for. If `stopped`, some events were turned off at a time that is not known.
 */
void spans_doubt(struct timeline *timeline, struct span_list *open, uint64_t instances,
                 struct moment certain, bool stopped);
void spans_cut_all(struct timeline *timeline, struct span_list *open, struct moment end,
                   const char *why);

/* ---- survey.c: a first reading, for the spans that do not nest ---- */

enum survey_mark {
    SURVEY_NESTED,
    SURVEY_UNENDED,
    SURVEY_LOOSE,
    SURVEY_END_OF, /* plus the ordinal of the loose begin that this event ends */
};

/* Fills timeline->survey with marks, by the ordinal from 1 of the events that are surveyed. */
void survey_spans(struct timeline *timeline);
bool is_surveyed(const struct schema *schema);
/* Makes a begin and an end of the entry probe and the return probe of one function. */
void pair_probes(struct trace *trace);

/* ---- locks.c ---- */

/* The lock that a wait's or a hold's begin names. */
struct lock *lock_of(struct timeline *timeline, const struct trace_event *event);
void lock_set_owner(struct lock *lock, struct thread *owner, uint64_t time);
void lock_add_waiter(struct timeline *timeline, struct span *wait, const struct trace_event *event);
void locks_free(struct timeline *timeline);

/* ---- schedule.c ---- */

/* The thread that has the id now, which is new if none has. */
struct thread *living_thread(struct timeline *timeline, uint64_t id, uint32_t cpu);
/* An event of `thread` shows that it runs. */
void schedule_sign(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event);
void schedule_switch(struct timeline *timeline, struct thread *thread, struct thread *next,
                     const struct trace_event *event);
void schedule_wake(struct timeline *timeline, struct point *point);
void schedule_block(struct timeline *timeline, struct thread *thread,
                    const struct trace_event *event);
void schedule_idle(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event);
void schedule_birth(struct timeline *timeline, struct thread *thread, uint64_t time);
/* The thread is gone by `time`. If not `exact`, it went at some time since it was last seen. */
void schedule_death(struct timeline *timeline, struct thread *thread, uint64_t time, bool exact);
/* The instance lacks events of the CPU from `start` to `until`. */
void schedule_gap(struct timeline *timeline, uint32_t index, uint64_t instance, uint64_t start,
                  uint64_t until, bool stopped);
void schedule_finish(struct timeline *timeline);

/* ---- wake_chain.c ---- */

void chain_start(struct timeline *timeline);
void chain_follow(struct wake_chain *chain, const struct thread *thread,
                  const struct trace_event *event);
void chain_add(struct timeline *timeline, const struct point *point, const char *interrupt);
void chain_free(struct wake_chain *chain);

#endif
