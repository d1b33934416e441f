#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/output_file.h"
#include "common/base/progress.h"
#include "common/base/report.h"
#include "common/read/elf_symbols.h"
#include "options.h"

static enum trace_status open_trace(struct trace **trace, const struct options *options,
                                    const char *path)
{
    *trace = trace_open_path(path);
    if (*trace == NULL) {
        return TRACE_FAILED;
    }
    (*trace)->forced_clock_hz = options->clock_hz;
    if (options->elf != NULL &&
        !trace_load_symbols(*trace, options->elf,
                            options->has_load_offset ? &options->load_offset : NULL)) {
        return TRACE_FAILED;
    }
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

static bool overwrites_input(const struct options *options)
{
    const char *const inputs[] = {options->input, options->baseline, options->elf};
    struct stat output;
    struct stat input;

    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (inputs[i] != NULL && stat(options->output, &output) == 0 && S_ISREG(output.st_mode) &&
            stat(inputs[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino) {
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    static struct options options;
    struct output_file output;

    options_parse(&options, argc, argv);
    if (overwrites_input(&options)) {
        return usage_error("%s is an input, and would be overwritten", options.output);
    }
    signal(SIGPIPE, SIG_IGN);
    if (!output_file_open(&output, options.output)) {
        return TRACE_FAILED;
    }
    const bool to_terminal = isatty(fileno(output.stream)) != 0;
    if (to_terminal && (options.view->traits & IS_BINARY) != 0) {
        return usage_error("this format is binary; give it a file with -o");
    }
    if (!to_terminal || *options.view->command != '\0') {
        progress_enable();
    }
    options.job.stream = output.stream;
    enum trace_status status = run(&options);
    /* A write error that was no failure is a reader that has gone, as `head` does. */
    if (status == TRACE_FAILED || status == TRACE_USAGE || ferror(output.stream) != 0) {
        output_file_discard(&output);
    } else if (!output_file_commit(&output)) {
        status = TRACE_FAILED;
    }
    selection_free(&options.selection);
    return (int)(options.job.over_limit ? TRACE_FAILED : status);
}
