#include <sys/stat.h>
#include <unistd.h>

#include "common/base/output_file.h"
#include "common/base/progress.h"
#include "common/base/report.h"
#include "options.h"

static enum trace_status open_trace(struct trace **trace, const struct options *options,
                                    const char *path)
{
    *trace = trace_open_path(path);
    if (*trace == NULL) {
        return TRACE_FAILED;
    }
    (*trace)->forced_clock_hz = options->clock_hz;
    if (!trace_load_symbols(*trace, options->files.items, options->files.count)) {
        return TRACE_FAILED;
    }
    trace_demangle(*trace);
    return selection_check(&options->selection, *trace) ? TRACE_DONE : TRACE_USAGE;
}

static enum trace_status run(struct options *options)
{
    struct export_job *const job = &options->job;
    enum trace_status status = options->baseline != NULL
                                   ? open_trace(&job->baseline, options, options->baseline)
                                   : TRACE_DONE;

    if (status == TRACE_DONE &&
        (status = open_trace(&job->trace, options, options->input)) == TRACE_DONE) {
        options->view->write(job);
        status = export_finish(job);
    }
    trace_destroy(job->trace);
    trace_destroy(job->baseline);
    return status;
}

static bool is_output(const struct options *options, const char *path)
{
    struct stat output;
    struct stat input;

    return path != NULL && stat(options->output, &output) == 0 && S_ISREG(output.st_mode) &&
           stat(path, &input) == 0 && input.st_dev == output.st_dev &&
           input.st_ino == output.st_ino;
}

static enum trace_status write_output(struct options *options)
{
    bool overwrites = is_output(options, options->input) || is_output(options, options->baseline);
    struct output_file output;

    ARRAY_FOR (file, options->files) {
        overwrites |= is_output(options, file->path);
    }
    if (overwrites) {
        return usage_error("%s is an input, and would be overwritten", options->output);
    }
    if (!output_file_open(&output, options->output)) {
        return TRACE_FAILED;
    }
    const bool to_terminal = isatty(fileno(output.stream)) != 0;
    if (to_terminal && (options->view->traits & IS_BINARY) != 0) {
        return usage_error("this format is binary; give it a file with -o");
    }
    if (!to_terminal || *options->view->command != '\0') {
        progress_enable();
    }
    options->job.stream = output.stream;
    const enum trace_status status = run(options);
    /* A write error that was no failure is a reader that has gone, as `head` does. */
    if (status == TRACE_FAILED || status == TRACE_USAGE || ferror(output.stream) != 0) {
        output_file_discard(&output);
    } else if (!output_file_commit(&output)) {
        return TRACE_FAILED;
    }
    return options->job.over_limit ? TRACE_FAILED : status;
}

int main(int argc, char **argv)
{
    static struct options options;

    program_start();
    options_parse(&options, argc, argv);
    return (int)program_finish(write_output(&options));
}
