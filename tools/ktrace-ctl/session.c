#include "session.h"

#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/control.h"
#include "common/target/programs.h"

#define PROGRESS_PERIOD_MS 200

struct progress {
    bool shown;
    int64_t began;
    int64_t next;
};

static void show_progress(struct progress *progress, const struct capture *capture)
{
    const int64_t now = now_ms();
    if (now >= progress->next && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r%.0f s, %" PRIu64 " events, %.1f MB \r",
                (double)(now - progress->began) / 1000, capture->events,
                (double)capture->bytes / 1e6);
        progress->shown = true;
        progress->next = now + PROGRESS_PERIOD_MS;
    }
}

/* A background job that read its terminal would be stopped. */
static bool enter_pressed(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char line[256];

    return (!isatty(STDIN_FILENO) || tcgetpgrp(STDIN_FILENO) == getpgrp()) &&
           poll(&input, 1, 0) > 0 && read(STDIN_FILENO, line, sizeof line) > 0;
}

static bool drain(struct target *target, const struct session *session, struct capture *capture,
                  uint32_t flags)
{
    if (capture->bytes == 0) {
        flags &= ~(uint32_t)KTRACE_READ_CONTINUE;
    }
    return target_read_pass(target, session->instance, flags, capture_sink(capture)) >= 0 ||
           target_report(target);
}

static bool stream_is_full(const struct session *session, const struct capture *capture)
{
    return ferror(capture->spool) ||
           (session->stream_limit > 0 && capture->bytes >= session->stream_limit);
}

static bool await_end(struct target *target, const struct session *session, struct capture *capture)
{
    const bool timed = session->duration_ms >= 0;
    const bool by_hand = !timed && session->programs.count == 0;
    const int64_t deadline = timed ? now_ms() + session->duration_ms : NEVER;
    struct program_queue programs = {.commands = session->programs.items,
                                     .count = session->programs.count};
    struct progress progress = {.began = now_ms()};
    /* The target sends notices only about rings that have been drained before. */
    bool well = !session->streaming || drain(target, session, capture, PASS_STREAMING);

    if (by_hand) {
        report("tracing; press Enter or Ctrl-C to stop");
    }
    while (well) {
        target->activity = false;
        const bool running = programs_advance(target, &programs);
        if (programs.failed || (!running && !timed && !by_hand)) {
            break;
        }
        if (session->streaming) {
            well = drain(target, session, capture, PASS_STREAMING);
            show_progress(&progress, capture);
        }
        if (interrupted() || target->closing || now_ms() >= deadline ||
            stream_is_full(session, capture) || (by_hand && enter_pressed())) {
            break;
        }
        target_wait(target, deadline);
        well = well && (target->fault == 0 || target_report(target));
    }
    fputs(progress.shown ? "\n" : "", stderr);
    if (programs.running && well) {
        report("warning: the trace ends while '%s' still runs",
               programs.commands[programs.started - 1]);
    }
    return well && !programs.failed;
}

bool session_run(struct target *target, const struct session *session, struct capture *capture)
{
    const uint32_t flags = session->streaming ? KTRACE_READ_CONSUME | KTRACE_READ_CONTINUE : 0;
    bool well = await_end(target, session, capture);

    if (target->fault == 0) {
        struct buffer stop = {0};
        add_setting(&stop, session->instance, "tracing_on=0");
        well &= target_set(target, buffer_text(&stop), 0) && drain(target, session, capture, flags);
        buffer_free(&stop);
    }
    if (target->fault != 0) {
        if (!session->streaming) {
            capture_restart(capture);
        }
        target_salvage_pass(target, session->instance, capture_sink(capture));
        return false;
    }
    well &= target_set(target, session->cleanup, 0);
    target_release(target);
    return well;
}
