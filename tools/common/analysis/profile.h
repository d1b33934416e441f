/* The sums behind `report`, `threads`, `funcs`, `folded`, `diff` and the chart, in nanoseconds. */
#ifndef TOOLS_ANALYSIS_PROFILE_H
#define TOOLS_ANALYSIS_PROFILE_H

#include "call_tree.h"
#include "ending.h"

struct times {
    uint64_t total; /* a span within another of its name adds nothing to it */
    uint64_t self;
    uint64_t longest;
};

/* One thread's part in a lock, or in waking another. */
struct party {
    const struct thread *thread;
    const char *interrupt; /* for a waker: that it was in, or NULL */
    uint64_t count;        /* of holds, or of wake-ups */
    uint64_t held;
    uint64_t longest;
    uint64_t kept_waiting; /* how long others waited for the lock while it had it */
};

struct parties {
    ARRAY(struct party *) list; /* the most important first */
    struct map by_key;
};

/* The spans of one name. If any was cut, the times are lower bounds. */
struct tally {
    char *name;
    uint64_t calls;
    uint64_t entries; /* from the function tracer, which may have seen the same calls */
    uint64_t cut;
    uint64_t open;     /* of those cut, how many the trace's end cut */
    uint64_t unpaired; /* cut by a loss, and maybe the start of an end that comes with no begin */
    struct times time; /* for a call, on a CPU; for a sample, a count; otherwise elapsed */
    struct times off_cpu;
    uint64_t idle_self; /* of its self time, that on idle threads */
    struct parties holders;
};

struct tallies {
    TEXT_MAP(struct tally) list; /* the most time first */
    struct tally sum;
};

/* A sorted series of durations. */
struct series {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

struct wait_sum {
    char *name;
    const char *kind;
    uint64_t count;
    uint64_t total;
    uint64_t longest;
    bool open;
    struct parties wakers;
};

struct thread_profile {
    const struct thread *thread;
    uint64_t times[THREAD_STATES]; /* they add up to the window */
    uint64_t faults;
    uint64_t activations;
    struct series responses;
    TEXT_MAP(struct wait_sum) waits; /* the most time first */
};

struct profile {
    struct timeline timeline;
    struct ending ending;
    struct tallies spans[SPAN_KINDS];
    struct tallies sampled;
    struct call_tree calls;
    struct call_tree samples;
    struct call_tree entries;  /* caller and callee, from the function tracer */
    struct call_tree waits;    /* what threads waited on, for a trace with no calls */
    const char *idle_function; /* whose self time on idle threads is taken for sleep, or NULL */
    uint64_t sample_count;
    uint64_t idle_samples;                  /* not among those */
    ARRAY(struct thread_profile *) threads; /* the most running time first */
    TEXT_MAP(struct named) interrupts;
    uint64_t faults;
    uint64_t births;
    uint64_t deaths;
    uint64_t lost[LOSS_CAUSES];
    uint64_t lost_total;
    struct series wake_latencies;
    struct wake worst_wake;
    struct buffer scratch;
};

void profile_build(struct profile *profile, struct trace *trace, const struct selection *selection);
void profile_free(struct profile *profile);

/* These three are for profile.c and profile_rank.c. The first two add what they do not find. */
struct thread_profile *profile_of(struct profile *profile, struct thread *thread);
struct party *party_of(struct parties *parties, const struct thread *thread, const char *interrupt);
void profile_rank(struct profile *profile);

/* Ranks the functions by time off the CPU, which takes the place of their time on it. */
void profile_turn_off_cpu(struct profile *profile);
/* The tree that a flame graph of that measure shows. */
struct call_tree *profile_tree(struct profile *profile, enum measure measure);

/* By the nearest rank. The series may not be empty. */
static inline uint64_t percentile(const struct series *series, uint32_t percent)
{
    return series->items[MAX((series->count * percent + 99) / 100, 1) - 1];
}

static inline bool profile_knows_cpus(const struct profile *profile)
{
    return profile->timeline.shows_schedule || profile->timeline.shows_idle;
}

/* False if no interrupt has both of its ends in the trace. */
bool profile_knows_interrupts(const struct profile *profile);

/* The wake-up that the end of boot waited on last, or NULL. */
const struct wake *profile_wake_chain(const struct profile *profile);

/* A lower bound, since strings, filters, triggers and function records cost more than is counted.
 */
struct tracer_share {
    bool known;
    uint64_t events;
    uint64_t event_time; /* at the cost of a plain event, which the target measured */
    uint64_t setup_time;
    uint64_t out_of; /* the CPUs' busy time, with what losses or a lack of switches hide */
    double percent;
};

struct tracer_share profile_tracer_share(const struct profile *profile);

#endif
