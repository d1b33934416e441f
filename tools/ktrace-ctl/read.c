/* The commands that fetch what the rings hold. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/target/capture.h"
#include "common/target/user_text.h"
#include "common/target/waiting.h"
#include "qmp.h"

/* A reader that has stalled must not keep `pipe` from ending. */
#define PIPE_GRACE_SECONDS 5
#define PROBE_TIMEOUT_MS 5000

static bool fetch_from_qmp(const char *path, struct capture *capture)
{
    struct qmp qmp = {.fd = unix_connect(path)};
    if (qmp.fd < 0) {
        return report("cannot reach QEMU at %s: %s", path, strerror(errno));
    }
    const bool dumped = qmp_dump_memory(&qmp, fileno(capture->spool));
    close(qmp.fd);
    return dumped;
}

/* QMP speaks first and our server only answers, so a hello makes either one show what it is. */
static bool is_qmp(const char *path)
{
    const int fd = path != NULL ? unix_connect(path) : -1;
    struct pollfd answer = {.fd = fd, .events = POLLIN};
    struct frame_stream stream;
    char first = 0;

    if (fd < 0) {
        return false;
    }
    stream_open(&stream, fd, 0);
    stream_queue(&stream, &(struct ktrace_frame){.type = KTRACE_FRAME_HELLO});
    const bool answered =
        stream_send(&stream) && poll(&answer, 1, PROBE_TIMEOUT_MS) > 0 && read(fd, &first, 1) == 1;
    stream_close(&stream);
    return answered && first == '{';
}

static bool fetch_recovered(const struct options *options, struct capture *capture)
{
    struct target target;

    if (options->qmp != NULL || is_qmp(target_path(options->target))) {
        return fetch_from_qmp(options->qmp ? options->qmp : target_path(options->target), capture);
    }
    const bool fetched =
        target_open(&target, options->target, options->timeout_ms) &&
        (target_recover_pass(&target, NULL, capture_sink(capture)) >= 0 || target_report(&target));
    target_close(&target);
    return fetched;
}

static bool fetch_pass(const struct options *options, struct capture *capture)
{
    const uint32_t flags = (options->previous ? KTRACE_READ_PREVIOUS : 0U) |
                           (options->consume ? KTRACE_READ_CONSUME : 0U);
    struct target target;

    if (options->consume) {
        catch_interrupts(0); /* what was taken must reach the file */
    }
    const bool fetched =
        target_open(&target, options->target, options->timeout_ms) &&
        (target_read_pass(&target, options->instance, flags, capture_sink(capture)) >= 0 ||
         target_report(&target));
    target_close(&target);
    return fetched;
}

static enum trace_status fetch_to_file(const struct options *options,
                                       bool (*fetch)(const struct options *, struct capture *))
{
    struct capture capture;

    if (options->output == NULL) {
        return usage_error("-o FILE is missing");
    }
    const enum trace_status opened = capture_open(&capture, options->output, "ktrace");
    if (opened != TRACE_DONE) {
        return opened;
    }
    if (!fetch(options, &capture)) {
        capture_discard(&capture);
        return TRACE_FAILED;
    }
    return capture_write(&capture);
}

enum trace_status command_read(const struct options *options)
{
    return options->previous && options->consume
               ? usage_error("the previous trace cannot be consumed")
               : fetch_to_file(options, fetch_pass);
}

enum trace_status command_recover(const struct options *options)
{
    return fetch_to_file(options, fetch_recovered);
}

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
    struct target target;

    if (!target_open(&target, options->target, options->timeout_ms)) {
        return TRACE_FAILED;
    }
    catch_interrupts(PIPE_GRACE_SECONDS);
    const bool done =
        pipe_events(&target, options->instance != NULL ? options->instance : "main",
                    options->duration_ms < 0 ? NEVER : now_ms() + options->duration_ms);
    target_close(&target);
    return status_of(done);
}
