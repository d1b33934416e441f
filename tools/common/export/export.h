/* What every view of a trace is given, and the views that other tools can write too. */
#ifndef TOOLS_EXPORT_EXPORT_H
#define TOOLS_EXPORT_EXPORT_H

#include <stdio.h>

#include "common/read/merge.h"
#include "convert.h"

#define EXPORT_PIECE (64U << 10)

struct export_job {
    struct trace *trace;
    const struct selection *selection;
    FILE *stream;
    bool nanoseconds;   /* text: nine decimals rather than ftrace's six */
    bool all_columns;   /* ktracedump */
    bool deterministic; /* native: add that line of metadata */
    struct buffer out;
    int error;       /* errno of the write that failed */
    uint64_t events; /* that the selection let through */
};

typedef void export_fn(struct export_job *job);

struct trace_format {
    const char *name;
    const char *extensions[3];
    export_fn *write;
    bool binary;
};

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

void export_text(struct export_job *job);
void export_jsonl(struct export_job *job);
void export_pftrace(struct export_job *job);
void export_fxt(struct export_job *job);
void export_graph(struct export_job *job);
void export_ktracedump(struct export_job *job);
void export_sql(struct export_job *job);
void export_folded(struct export_job *job);
void export_native(struct export_job *job);

#endif
