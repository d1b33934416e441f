#include <errno.h>

#include "common/base/words.h"
#include "common/read/diagnosis.h"
#include "convert.h"
#include "views.h"

const struct view *trace_format_named(const char *name)
{
    return view_named("", name);
}

const struct view *trace_format_for_path(const char *path, const char *fallback)
{
    return view_for_path(trace_format_named(fallback), path);
}

void export_timeline(struct export_job *job, struct timeline *timeline,
                     const struct timeline_view *view, void *context)
{
    timeline_start(timeline, job->trace, job->selection, view, context);
    while (export_flush(job) && timeline_step(timeline)) {
    }
    timeline_finish(timeline);
    job->events += timeline->events;
    put_timeline_doubts(&job->doubts, timeline);
}

void export_profile(struct export_job *job, struct profile *profile)
{
    profile_build(profile, job->trace, job->selection);
    job->events += profile->timeline.events + profile->threads.count;
    put_timeline_doubts(&job->doubts, &profile->timeline);
    if (profile->idle_function != NULL) {
        put_format(&job->doubts,
                   "%s is taken to be where idle CPUs sleep, so its time is not counted; the group "
                   "power would say for certain\n",
                   profile->idle_function);
    }
}

void explain_missing_calls(struct export_job *job)
{
    if (!trace_has(job->trace, job->selection, ROLE_BEGIN, KIND_CALL) &&
        !trace_has(job->trace, job->selection, ROLE_FUNCTION, 0)) {
        put_text(&job->doubts, "there are no function calls; record them with "
                               "ftrace=function_graph, or sample with ktrace.profile_hz=1000\n");
    }
}

void export_write_out(struct export_job *job)
{
    if (job->error == 0 && job->out.size != 0 &&
        fwrite(job->out.data, 1, job->out.size, job->stream) != job->out.size) {
        job->error = errno;
    }
    job->out.size = 0;
}

enum trace_status export_finish(struct export_job *job)
{
    export_write_out(job);
    buffer_free(&job->out);
    if (job->error == 0 && fflush(job->stream) != 0) {
        job->error = errno;
    }
    if (job->baseline != NULL) {
        print_diagnosis(job->baseline);
    }
    print_diagnosis(job->trace);
    put_char(&job->doubts, '\0');
    for (char *rest = job->doubts.data; *rest != '\0';) {
        report("%s: %s", job->trace->name, take_until(&rest, '\n'));
    }
    buffer_free(&job->doubts);
    if (job->error != 0 && job->error != EPIPE) {
        report("cannot write the output: %s", strerror(job->error));
        return TRACE_FAILED;
    }
    if (job->events == 0 && trace_kept(job->trace) != 0 &&
        !selection_is_everything(job->selection)) {
        report("%s: the selection matches none of the events", job->trace->name);
    }
    return job->trace->notes.damage != 0 ||
                   (job->baseline != NULL && job->baseline->notes.damage != 0)
               ? TRACE_DAMAGED
               : TRACE_DONE;
}

enum trace_status trace_convert(const struct conversion *conversion, struct trace_summary *summary)
{
    const struct selection everything = {0};
    struct export_job job = {
        .trace = trace_open(conversion->input, conversion->input_name),
        .selection = &everything,
        .stream = conversion->output,
        .deterministic = conversion->deterministic,
    };

    *summary = (struct trace_summary){0};
    if (job.trace == NULL) {
        return TRACE_FAILED;
    }
    conversion->format->write(&job);
    const enum trace_status status = export_finish(&job);
    *summary = (struct trace_summary){
        .kept = trace_kept(job.trace),
        .lost = trace_lost(job.trace),
        .panicked = job.trace->metadata.panic.message != NULL,
    };
    trace_destroy(job.trace);
    return status;
}
