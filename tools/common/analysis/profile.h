/* The sums behind `report`, `funcs` and `diff`. Times are in nanoseconds. */
#ifndef TOOLS_ANALYSIS_PROFILE_H
#define TOOLS_ANALYSIS_PROFILE_H

#include "timeline.h"

/* The spans of one name. Those that were cut are counted, but have no known time to add. */
struct tally {
    char *name;
    uint64_t calls;
    uint64_t entries; /* from the function tracer, which may have seen the same calls */
    uint64_t cut;
    uint64_t total;
    uint64_t self;
    uint64_t longest;
};

struct tallies {
    TEXT_MAP(struct tally) list; /* the most time first */
    struct tally sum;
};

struct wake {
    const struct thread *waker;
    const struct thread *thread;
    const struct tally *interrupt; /* that the waker was in, or NULL */
    uint64_t time;
    uint64_t latency; /* UINT64_MAX until the thread runs */
    const struct wake *cause;
};

struct thread_profile {
    const struct thread *thread;
    uint64_t running;
    uint64_t faults;
    bool woken;
    uint64_t woken_at;
    struct wake *last_wake; /* before the end of boot */
};

struct cpu_profile {
    uint64_t busy;
    uint64_t idle;
    uint64_t unknown;
    uint64_t interrupts; /* lies within the three above */
    uint64_t changed_at; /* these two follow idle events, where there are no switches */
    bool is_idle;
    bool seen;
};

struct profile {
    struct timeline timeline;
    struct tallies spans[SPAN_KINDS];
    struct cpu_profile *cpus;
    bool knows_cpus;
    ARRAY(struct thread_profile *) threads; /* the most running time first */
    uint64_t faults;
    uint64_t lost[LOSS_CAUSES];
    uint64_t lost_total;
    ARRAY(uint64_t) wake_latencies; /* sorted */
    struct wake worst_wake;
    ARRAY(struct wake *) wakes;
    bool boot_end_known; /* beforehand, from the milestone */
    uint64_t boot_end;   /* the first user instruction, or the end of the last stage, or 0 */
    const struct thread_profile *boot_ender;
    bool boot_ender_settled;
    struct buffer scratch;
};

void profile_build(struct profile *profile, struct trace *trace, const struct selection *selection);
void profile_free(struct profile *profile);

/* By the nearest rank. There must be at least one latency. */
uint64_t profile_wake_percentile(const struct profile *profile, uint32_t percent);

/* The wake-up that the end of boot waited on last, or NULL. */
const struct wake *profile_wake_chain(const struct profile *profile);

struct tracer_share {
    bool known;
    uint64_t events;
    uint64_t event_time; /* at the cost of a plain event, which the target measured */
    uint64_t setup_time;
    uint64_t out_of; /* the CPUs' busy time, or else the trace's length */
    double percent;
};

struct tracer_share profile_tracer_share(const struct profile *profile);

#endif
