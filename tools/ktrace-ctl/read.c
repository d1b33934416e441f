/* `read` and `recover`: fetch what the rings hold. */
#include <poll.h>
#include <unistd.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/capture.h"
#include "qmp.h"

#define PROBE_TIMEOUT_MS 5000

static bool fetch_from_qmp(const char *path, struct capture *capture)
{
    struct qmp qmp = {.fd = unix_connect(path)};
    if (qmp.fd < 0) {
        return report("cannot reach QEMU at %s: %m", path);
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
    struct connection connection;
    char first = 0;

    if (fd < 0) {
        return false;
    }
    connection_open(&connection, fd, 0);
    connection_queue(&connection, &(struct ktrace_frame){.type = KTRACE_FRAME_HELLO});
    const bool answered = connection_send(&connection) && poll(&answer, 1, PROBE_TIMEOUT_MS) > 0 &&
                          read(fd, &first, 1) == 1;
    connection_close(&connection);
    return answered && first == '{';
}

static bool fetch_recovered(const struct options *options, struct capture *capture)
{
    if (options->qmp != NULL || is_qmp(target_path(options->target))) {
        return fetch_from_qmp(options->qmp ? options->qmp : target_path(options->target), capture);
    }
    struct target *target = open_target(options);
    return target != NULL && (target_recover_pass(target, NULL, 0, capture_sink(capture)) >= 0 ||
                              target_report(target));
}

static bool fetch_pass(const struct options *options, struct capture *capture)
{
    const uint32_t flags = (options->previous ? KTRACE_READ_PREVIOUS : 0U) |
                           (options->consume ? KTRACE_READ_CONSUME : 0U);

    if (options->consume) {
        catch_interrupts(0); /* what was taken must reach the file */
    }
    struct target *target = open_target(options);
    return target != NULL &&
           (target_read_pass(target, options->instance, flags, capture_sink(capture)) >= 0 ||
            target_report(target));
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
