/* What each CPU and thread was doing when the trace ended, and whether that looks like a hang. */
#ifndef TOOLS_ANALYSIS_ENDING_H
#define TOOLS_ANALYSIS_ENDING_H

#include "timeline.h"

struct last_act {
    const struct thread *thread;
    enum thread_state state;
    uint64_t since;
    uint32_t cpu;
    char *open[SPAN_KINDS]; /* the label of its innermost span of each kind, or NULL */
    uint64_t open_since[SPAN_KINDS];
    char *waits_on; /* if it is blocked, or NULL */
    ARRAY(char *) holds;
    const struct thread *owner; /* of the lock that it waits for, or NULL */
    struct last_act *blocker;   /* that owner, if nothing shows that the wait is over */
    bool deadlocked;
    size_t visit;
};

struct cpu_act {
    const struct last_act *running; /* NULL if that is not known */
    char *interrupt;                /* that it was handling, or NULL */
    uint64_t last_event;
};

struct ending {
    ARRAY(struct last_act *) threads; /* those alive, the likeliest to be at fault first */
    struct cpu_act *cpus;
    uint32_t cpu_count;
    ARRAY(const struct last_act *) deadlocks; /* one thread of each cycle; follow `blocker` */
    const struct last_act *in_stage;          /* a thread whose boot stage never ended, or NULL */
    const struct last_act *starved;           /* one that has waited very long for a lock */
    bool stuck; /* for any of those reasons, a panic, or because the host gave up on it */
};

/* Call it when the timeline has no more steps, before timeline_finish(). */
void ending_take(struct ending *ending, const struct timeline *timeline);
void ending_free(struct ending *ending);

#endif
