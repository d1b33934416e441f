#include <errno.h>
#include <strings.h>

#include "common/read/diagnosis.h"
#include "export.h"

static const struct trace_format formats[] = {
    {"text", {"txt", "text", "log"}, export_text, false},
    {"jsonl", {"jsonl", "ndjson"}, export_jsonl, false},
    {"pftrace", {"pftrace", "perfetto-trace", "perfetto"}, export_pftrace, true},
    {"fxt", {"fxt"}, export_fxt, true},
    {"graph", {"graph"}, export_graph, false},
    {"ktracedump", {"ktracedump"}, export_ktracedump, false},
    {"sql", {"sql"}, export_sql, false},
    {"folded", {"folded"}, export_folded, false},
    {"ktrace", {"ktrace"}, export_native, true},
};

static void list_choices(const char *problem, const char *typed, bool by_extension)
{
    struct buffer message = {0};

    put_format(&message, "%s '%s'; the choices are", problem, typed);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        put_text(&message, by_extension ? " ." : " ");
        put_text(&message, by_extension ? formats[i].extensions[0] : formats[i].name);
    }
    report("%s", buffer_text(&message));
    buffer_free(&message);
}

const struct trace_format *trace_format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].name, name) == 0) {
            return &formats[i];
        }
    }
    list_choices("there is no format", name, false);
    return NULL;
}

const struct trace_format *trace_format_for_path(const char *path, const char *fallback)
{
    const char *const dot = strrchr(path, '.');

    if (dot == NULL || strchr(dot, '/') != NULL) {
        return trace_format_named(fallback);
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        for (size_t j = 0; j < COUNT_OF(formats[i].extensions); j++) {
            if (formats[i].extensions[j] != NULL &&
                strcasecmp(formats[i].extensions[j], dot + 1) == 0) {
                return &formats[i];
            }
        }
    }
    list_choices("no format has the extension of", path, true);
    return NULL;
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
    print_diagnosis(job->trace);
    if (job->error != 0 && job->error != EPIPE) {
        report("cannot write the output: %s", strerror(job->error));
        return TRACE_FAILED;
    }
    if (job->events == 0 && trace_kept(job->trace) != 0 &&
        !selection_is_everything(job->selection)) {
        report("%s: the selection matches none of the events", job->trace->name);
    }
    return job->trace->notes.damage != 0 ? TRACE_DAMAGED : TRACE_DONE;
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
