#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/output_file.h"
#include "common/base/progress.h"
#include "common/base/report.h"
#include "common/read/elf_symbols.h"
#include "options.h"
#include "views.h"

static export_fn *choose_view(const struct options *options)
{
    switch (options->command) {
    case COMMAND_INFO:
        return options->json ? view_info_json : view_info;
    case COMMAND_REPORT:
        return options->json ? view_report_json : view_report;
    case COMMAND_FUNCS:
        return options->json ? view_funcs_json : view_funcs;
    case COMMAND_HIST:
        return view_hist;
    default:
        return options->write;
    }
}

static enum trace_status start_job(struct export_job *job, const struct options *options,
                                   const char *path, FILE *stream)
{
    *job = (struct export_job){
        .trace = trace_open_path(path),
        .selection = &options->selection,
        .stream = stream,
        .nanoseconds = options->nanoseconds,
        .all_columns = options->all,
    };
    if (job->trace == NULL) {
        return TRACE_FAILED;
    }
    job->trace->forced_clock_hz = options->clock_hz;
    if (options->elf != NULL &&
        !trace_load_symbols(job->trace, options->elf,
                            options->has_load_offset ? &options->load_offset : NULL)) {
        return TRACE_FAILED;
    }
    return selection_check(job->selection, job->trace) ? TRACE_DONE : TRACE_USAGE;
}

static enum trace_status run(const struct options *options, FILE *stream, bool *regressed)
{
    struct export_job job;
    struct export_job second = {0};
    enum trace_status status = start_job(&job, options, options->inputs[0], stream);

    if (status == TRACE_DONE && options->command != COMMAND_DIFF) {
        choose_view(options)(&job);
        status = export_finish(&job);
    } else if (status == TRACE_DONE &&
               (status = start_job(&second, options, options->inputs[1], stream)) == TRACE_DONE) {
        *regressed = !view_diff(&job, &second, options->all,
                                options->has_limit ? &options->limit_percent : NULL);
        const enum trace_status first_status = export_finish(&job);
        status = export_finish(&second);
        status = status != TRACE_DONE ? status : first_status;
    }
    trace_destroy(job.trace);
    trace_destroy(second.trace);
    return status;
}

static bool overwrites_input(const struct options *options)
{
    const char *const inputs[] = {options->inputs[0], options->inputs[1], options->elf};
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
    bool regressed = false;

    options_parse(&options, argc, argv);
    if (overwrites_input(&options)) {
        return usage_error("%s is an input, and would be overwritten", options.output);
    }
    signal(SIGPIPE, SIG_IGN);
    if (!output_file_open(&output, options.output)) {
        return TRACE_FAILED;
    }
    const bool to_terminal = isatty(fileno(output.stream)) != 0;
    if (to_terminal && options.binary) {
        return usage_error("this format is binary; give it a file with -o");
    }
    if (!to_terminal || options.write == NULL) {
        progress_enable();
    }
    enum trace_status status = run(&options, output.stream, &regressed);
    /* A write error that was no failure is a reader that has gone, as `head` does. */
    if (status == TRACE_FAILED || status == TRACE_USAGE || ferror(output.stream) != 0) {
        output_file_discard(&output);
    } else if (!output_file_commit(&output)) {
        status = TRACE_FAILED;
    }
    selection_free(&options.selection);
    return (int)(regressed ? TRACE_FAILED : status);
}
