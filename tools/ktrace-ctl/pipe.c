/* `pipe`: prints events as they come. */
#include <errno.h>

#include "commands.h"
#include "common/base/waiting.h"
#include "common/target/control.h"
#include "common/target/fetch.h"

/* A reader that has stalled must not keep `pipe` from ending. */
#define PIPE_GRACE_SECONDS 5

static void print_line(void *context, const struct live_line *line)
{
    (void)context;
    fwrite(line->text, 1, line->size, stdout);
}

static bool pipe_events(struct target *target, const char *instance, int64_t deadline)
{
    struct live_text *live = live_text_create(print_line, NULL);
    struct fetch fetch = {.target = target, .instance = instance, .sink = sink_to_live_text(live)};
    int32_t status = KTRACE_OK;
    int error = 0;

    target_delay_poweroff(target);
    for (bool last = false; status >= 0 && !last && error == 0;) {
        last = interrupted() || target->closing || now_ms() >= deadline;
        target->activity = false;
        status = fetch_pass(&fetch, PASS_STREAMING);
        write_live_text(live);
        error = fflush(stdout) != 0 || ferror(stdout) ? errno : 0;
        status = status >= 0 && error == 0 ? fetch_release(&fetch) : status;
        if (status >= 0 && !last && error == 0 && !interrupted() && !target->closing) {
            target_wait(target, deadline);
        }
    }
    if (status < 0) {
        target_report(target);
    }
    if (target->fault != 0) {
        fetch_salvage(&fetch);
        write_live_text(live);
    }
    fetch_end(&fetch);
    live_text_destroy(live);
    if (error != 0 && !target->facts.holds) {
        return report("the output is gone, and the events that it did not take are lost");
    }
    clearerr(stdout);
    return (error == 0 || error == EPIPE ||
            report("cannot write the output: %s", strerror(error))) &&
           status >= 0;
}

enum trace_status command_pipe(const struct options *options)
{
    struct target *target = open_target(options);

    catch_interrupts(PIPE_GRACE_SECONDS);
    return status_of(
        target != NULL &&
        pipe_events(target, options->instance != NULL ? options->instance : "main",
                    options->duration_ms < 0 ? NEVER : now_ms() + options->duration_ms));
}
