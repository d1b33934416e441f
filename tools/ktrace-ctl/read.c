/* `read` and `recover`: fetch what the rings hold. */
#include <poll.h>
#include <unistd.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/capture.h"
#include "common/target/control.h"
#include "qemu_memory.h"

#define PROBE_TIMEOUT_MS 5000
#define HANG_TIMEOUT_MS 2000

static bool fetch_from_qmp(const char *path, struct capture *capture)
{
    const int fd = unix_connect(path);
    struct qmp qmp;

    if (fd < 0) {
        return report("cannot reach QEMU at %s: %m", path);
    }
    const bool greeted =
        qmp_open(&qmp, fd) ||
        report("no QMP greeting came: this is not a QMP socket, or it has a client");
    catch_interrupts(0); /* or the guest would be left paused */
    const bool found = greeted && read_guest_trace_by_qmp(&qmp, 0, capture_sink(capture));
    qmp_close(&qmp);
    return found;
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

static bool recover_trace(const struct options *options, struct capture *capture)
{
    if (options->qmp != NULL || is_qmp(target_path(options->target))) {
        return fetch_from_qmp(options->qmp ? options->qmp : target_path(options->target), capture);
    }
    struct fetch fetch = {.target = open_target(options), .sink = capture_sink(capture)};
    const bool whole =
        fetch.target != NULL && (fetch_recovered(&fetch, 0) >= 0 || target_report(fetch.target));
    fetch_end(&fetch);
    if (whole) {
        fetch.target->timeout_ms = HANG_TIMEOUT_MS;
        if (target_request(fetch.target, KTRACE_FRAME_QUERY, KTRACE_QUERY_TRACERS, NULL) ==
            HOST_ERR_SILENT) {
            capture_describe(capture, "hang", "the target stopped answering");
        }
    }
    return whole;
}

static bool consume_instance(struct target *target, const char *instance, struct capture *capture)
{
    struct fetch fetch = {.target = target, .instance = instance, .sink = capture_sink(capture)};
    const bool whole = (fetch_pass(&fetch, KTRACE_READ_CONSUME) >= 0 || target_report(target)) &&
                       capture_release(capture, &fetch);

    if (target->fault != 0) {
        fetch_salvage(&fetch);
    }
    fetch_end(&fetch);
    return whole;
}

/* A target holds only one instance's events back for us, so each gets a pass of its own. */
static bool consume_all(struct target *target, struct capture *capture)
{
    struct buffer counts = {0};
    const char *last = "main";
    bool whole = target_query(target, KTRACE_QUERY_COUNTS, &counts) &&
                 consume_instance(target, last, capture);

    for (char *rest = counts.data, *line; whole && (line = next_line(&rest)) != NULL;) {
        const char *const instance = strsep(&line, " /");

        whole = strcmp(instance, last) == 0 || consume_instance(target, instance, capture);
        last = instance;
    }
    buffer_free(&counts);
    return whole;
}

static bool read_trace(const struct options *options, struct capture *capture)
{
    struct target *const target = open_target(options);

    if (target == NULL) {
        return false;
    }
    target_delay_poweroff(target);
    if (!options->consume) {
        return fetch_once(target, options->instance, options->previous ? KTRACE_READ_PREVIOUS : 0,
                          capture_sink(capture));
    }
    catch_interrupts(0); /* what was taken must reach the file */
    capture->only_copy = true;
    return options->instance != NULL ? consume_instance(target, options->instance, capture)
                                     : consume_all(target, capture);
}

static enum trace_status fetch_to_file(const struct options *options,
                                       bool (*fetch)(const struct options *, struct capture *))
{
    struct capture capture;

    if (options->output == NULL) {
        return usage_error("-o FILE is missing");
    }
    const enum trace_status opened = capture_open(&capture, options->output, "ktrace");
    return opened == TRACE_DONE ? capture_finish(&capture, fetch(options, &capture)) : opened;
}

enum trace_status command_read(const struct options *options)
{
    return options->previous && options->consume
               ? usage_error("the previous trace cannot be consumed")
               : fetch_to_file(options, read_trace);
}

enum trace_status command_recover(const struct options *options)
{
    return fetch_to_file(options, recover_trace);
}
