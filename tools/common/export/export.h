/* What every view of a trace is given. */
#ifndef TOOLS_EXPORT_EXPORT_H
#define TOOLS_EXPORT_EXPORT_H

#include <stdio.h>

#include "common/analysis/profile.h"
#include "common/base/report.h"

#define EXPORT_PIECE (64U << 10)

struct export_job {
    struct trace *trace;
    const struct selection *selection;
    FILE *stream;
    bool nanoseconds;            /* text: nine decimals rather than ftrace's six */
    bool all;                    /* ktracedump: every column; diff: every change */
    bool off_cpu;                /* funcs, folded */
    bool deterministic;          /* native: add that line of metadata */
    struct trace *baseline;      /* diff: the old trace */
    const double *limit_percent; /* diff: how much anything may grow, or NULL */
    bool over_limit;
    struct buffer out;
    struct buffer doubts; /* lines for stderr */
    int error;            /* errno of the write that failed */
    uint64_t events;      /* that the selection let through */
};

typedef void export_fn(struct export_job *job);

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole != 0 ? 100.0 * (double)part / (double)whole : 0;
}

void export_write_out(struct export_job *job);

/* Call it between items. False once the output has failed. */
static inline bool export_flush(struct export_job *job)
{
    if (job->out.size >= EXPORT_PIECE) {
        export_write_out(job);
    }
    return job->error == 0;
}

/* The next event of `merge`, unless the output has failed. */
static inline const struct trace_event *export_next(struct export_job *job, struct merge *merge)
{
    const struct trace_event *const event = export_flush(job) ? merge_next(merge) : NULL;

    job->events += event != NULL;
    return event;
}

/* Writes what is left, and reports on stderr whatever is wrong with the trace or the output. */
enum trace_status export_finish(struct export_job *job);

/* Runs the selected events through `view`, unless the output fails first. */
void export_timeline(struct export_job *job, struct timeline *timeline,
                     const struct timeline_view *view, void *context);
void export_profile(struct export_job *job, struct profile *profile);

/* Adds a doubt that says how to get calls, if the trace has none. */
void explain_missing_calls(struct export_job *job);

#endif
