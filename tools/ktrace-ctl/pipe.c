/* `pipe`: prints events as they come. */
#include "commands.h"
#include "common/base/waiting.h"
#include "common/target/pass.h"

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
    uint32_t flags = PASS_STREAMING & ~(uint32_t)KTRACE_READ_CONTINUE;
    int32_t status = KTRACE_OK;

    for (bool last = false; status >= 0 && !last && !ferror(stdout); flags = PASS_STREAMING) {
        last = interrupted() || target->closing || now_ms() >= deadline;
        target->activity = false;
        status = target_read_pass(target, instance, flags, sink_to_live_text(live));
        write_live_text(live);
        fflush(stdout);
        if (status >= 0 && !last && !interrupted()) {
            target_wait(target, deadline);
        }
    }
    if (status < 0) {
        target_report(target);
        if (target->fault != 0) {
            target_salvage_pass(target, instance, sink_to_live_text(live));
            write_live_text(live);
        }
    }
    live_text_destroy(live);
    return status >= 0;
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
