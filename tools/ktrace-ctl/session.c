#include "session.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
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

static bool drain(struct fetch *fetch, struct capture *capture, uint32_t flags)
{
    return (fetch_pass(fetch, flags) >= 0 || target_report(fetch->target)) &&
           (!(flags & KTRACE_READ_CONSUME) || capture_release(capture, fetch));
}

static bool stream_is_full(const struct session *session, const struct capture *capture)
{
    return session->stream_limit > 0 && capture->bytes >= session->stream_limit;
}

static bool await_end(struct fetch *fetch, const struct session *session, struct capture *capture)
{
    struct target *const target = fetch->target;
    const bool timed = session->duration_ms >= 0;
    const bool by_hand = !timed && session->programs.count == 0;
    const int64_t deadline = timed ? now_ms() + session->duration_ms : NEVER;
    struct program_queue programs = {.commands = session->programs.items,
                                     .count = session->programs.count};
    struct progress progress = {.began = now_ms()};
    /* The target sends notices only about rings that have been drained before. */
    bool well = session->streaming
                    ? drain(fetch, capture, PASS_STREAMING)
                    : session->retains || fetch_note_start(fetch) >= 0 || target_report(target);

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
            well = drain(fetch, capture, PASS_STREAMING);
            show_progress(&progress, capture);
        }
        if (!well || interrupted() || target->closing || now_ms() >= deadline ||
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

struct role_adder {
    const char *roles;
    struct chunk_sink sink;
};

/* A schema is `event ID GROUP SUBSYSTEM/EVENT ...`. */
static void put_with_role(struct buffer *out, const char *line, const char *roles)
{
    char name[130] = "";

    put_text(out, line);
    if (sscanf(line, "event %*s %*s %128s", name) == 1) {
        name[strlen(name)] = ' ';
        const char *const found = strstr(roles, name);
        const char *const role = found != NULL ? found + strlen(name) - 1 : "";
        put_bytes(out, role, strcspn(role, "\n"));
    }
    put_char(out, '\n');
}

static void add_roles(void *context, const struct chunk *chunk)
{
    const struct role_adder *const adder = context;

    if (chunk->type != KTRACE_CHUNK_METADATA || adder->roles == NULL || *adder->roles == '\0') {
        adder->sink.take(adder->sink.context, chunk);
        return;
    }
    char *const text = alloc_text((const char *)chunk->payload, chunk->length);
    struct buffer lines = {0};
    for (char *rest = text, *line; (line = next_line(&rest)) != NULL;) {
        put_with_role(&lines, line, adder->roles);
    }
    sink_new_chunk(adder->sink, KTRACE_CHUNK_METADATA, buffer_text(&lines), lines.size,
                   chunk->big_endian);
    buffer_free(&lines);
    free(text);
}

/* Returns false if the instance had to stay on the target. */
static bool take_last_pass(struct fetch *fetch, const struct session *session,
                           struct capture *capture, bool *well)
{
    struct target *const target = fetch->target;
    const bool was_full = capture->full;

    /* Naming an instance that another client has removed would create it again. */
    uint64_t bytes = 0;
    struct buffer stop = {0};
    add_setting(&stop, session->instance, "tracing_on=0");
    const bool stopped = target_ring_bytes(target, session->instance, &bytes) &&
                         (bytes == 0 || target_set(target, buffer_text(&stop), 0));
    buffer_free(&stop);
    *well &=
        stopped && !was_full && drain(fetch, capture, session->streaming ? KTRACE_READ_CONSUME : 0);
    if (target->fault == 0 && !session->streaming && resume_misses_a_ring(&fetch->reached)) {
        *well = report("the recording is incomplete: another client zeroed, resized or removed "
                       "its buffer, which discarded an unknown number of events");
    }
    return capture_flush(capture) ||
           report("`ktrace-ctl read --instance %s -o FILE` takes what is left on the target",
                  session->instance);
}

bool session_run(struct target *target, const struct session *session, struct capture *capture)
{
    struct role_adder adder = {session->roles, capture_sink(capture)};
    struct fetch fetch = {
        .target = target, .instance = session->instance, .sink = {add_roles, &adder}};

    capture->only_copy = true;
    bool well = await_end(&fetch, session, capture);
    const bool saved = target->fault == 0 && take_last_pass(&fetch, session, capture, &well);
    if (target->fault != 0) {
        const bool hangs = target->fault == HOST_ERR_SILENT;
        if (fetch_salvage(&fetch) && hangs) {
            capture_describe(capture, "hang", "the target stopped answering");
        }
    } else if (saved) {
        well &= target_set(target, session->cleanup, 0);
    }
    target_release(target);
    fetch_end(&fetch);
    return well && saved;
}
