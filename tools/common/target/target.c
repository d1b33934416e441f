#include "target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"

#define HELLO_RETRY_MS 300
#define REPEAT_AFTER_MS 500
#define MOST_REPEATS 16
#define POLL_WITHOUT_NOTICES_MS 50

int32_t target_fail(struct target *target, int32_t status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(target->fault_text, sizeof target->fault_text, format, arguments);
    va_end(arguments);
    target->reply = target->fault_text;
    target->reply_size = strlen(target->fault_text);
    if (status <= HOST_ERR_HALTED) {
        target->fault = status;
    }
    return status;
}

static void take_notice(struct target *target, const struct ktrace_frame *notice)
{
    target->activity = true;
    if (notice->argument == KTRACE_NOTICE_READY && target->facts.max_reply != 0) {
        target_fail(target, HOST_ERR_REBOOTED, TARGET_REBOOTED_TEXT);
    } else if (notice->argument == HOST_NOTICE_HALTED) {
        target_fail(target, HOST_ERR_HALTED, "%s", (const char *)notice->payload);
    } else if (notice->argument == HOST_NOTICE_CLOSING) {
        target->closing = true;
    }
}

/*
 * Returns true at the reply to the request of this tag, or to the latest request to repeat that.
 * Replies to earlier clients are passed over.
 */
static bool take_frames(struct target *target, uint16_t tag, struct ktrace_frame *frame)
{
    while (connection_next(&target->connection, frame)) {
        if (frame->payload == NULL) {
            continue;
        }
        if (frame->type == KTRACE_FRAME_NOTICE) {
            take_notice(target, frame);
        } else if (frame->type > KTRACE_FRAME_REPLY &&
                   (frame->tag == tag || frame->tag == target->tag)) {
            return true;
        }
    }
    return false;
}

static void exchange(struct target *target, int64_t deadline)
{
    struct connection *connection = &target->connection;
    const bool sent = connection_send(connection);
    struct pollfd link = {.fd = connection->fd, .events = connection_events(connection)};
    const bool ready = poll(&link, 1, wait_ms(deadline)) > 0;
    if (ready ? !connection_receive(connection) : !sent) {
        target_fail(target, HOST_ERR_CLOSED, "the target closed the link");
    }
}

static void queue_request(struct target *target, uint8_t type, int32_t argument, const char *text)
{
    const struct ktrace_frame frame = {.type = type,
                                       .tag = ++target->tag,
                                       .argument = argument,
                                       .length = (uint32_t)strlen(text),
                                       .payload = (const uint8_t *)text};
    connection_queue(&target->connection, &frame);
}

/* Either end may be waiting for the rest of a frame that lost bytes, or that a dead client left. */
static void end_broken_frames(struct target *target)
{
    static const uint8_t zeros[1024];

    target->connection.parser.have = 0;
    put_bytes(&target->connection.unsent, zeros, sizeof zeros);
}

/* Returns false at a fault. On a line that may lose bytes, a pause makes it ask for a repeat. */
static bool await_reply(struct target *target, int64_t timeout_ms, struct ktrace_frame *reply)
{
    const bool may_lose_bytes = target->facts.max_reply != 0 && !target->facts.served;
    const uint16_t tag = target->tag;
    int64_t deadline = now_ms() + timeout_ms;
    int64_t patience = REPEAT_AFTER_MS;
    int64_t repeat_at = may_lose_bytes ? now_ms() + patience : NEVER;
    int repeats = 0;

    while (target->fault == 0) {
        const size_t had = target->connection.parser.have;
        const bool sending = target->connection.unsent.size > 0;
        exchange(target, MIN(deadline, repeat_at));
        if (take_frames(target, tag, reply)) {
            return true;
        }
        const size_t have = target->connection.parser.have;
        if (have > KTRACE_FRAME_HEADER_SIZE && have != had) {
            /* A slow line, not a dead one; but one that damages every reply is no better. */
            deadline = repeats < MOST_REPEATS ? now_ms() + timeout_ms : deadline;
            repeat_at = may_lose_bytes ? now_ms() + patience : NEVER;
        } else if (target->fault == 0 && now_ms() >= deadline) {
            target_fail(target, HOST_ERR_SILENT, "the target did not answer in %g s%s",
                        (double)target->timeout_ms / 1000,
                        target->facts.served ? "; if it hangs, `ktrace-ctl recover` takes its trace"
                                             : "");
        } else if (now_ms() >= repeat_at && !sending) {
            end_broken_frames(target);
            queue_request(target, KTRACE_FRAME_REPEAT, tag, "");
            patience += patience / 4;
            repeat_at = now_ms() + patience;
            repeats++;
        }
    }
    return false;
}

static int32_t ask(struct target *target, uint8_t type, int32_t argument, const char *text,
                   int64_t timeout_ms)
{
    /* These change nothing, so they may be sent twice. */
    const bool harmless =
        type == KTRACE_FRAME_QUERY || type == KTRACE_FRAME_READ_BEGIN || type == KTRACE_FRAME_JOB;
    struct ktrace_frame reply;

    for (int tries = 0; target->fault == 0; tries++) {
        queue_request(target, type, argument, text);
        if (!await_reply(target, timeout_ms, &reply)) {
            break;
        }
        if (reply.type != (KTRACE_FRAME_REPEAT | KTRACE_FRAME_REPLY)) {
            target->reply = (const char *)reply.payload;
            target->reply_size = reply.length;
            return reply.argument > HOST_ERR_HALTED
                       ? reply.argument
                       : target_fail(target, reply.argument, "%s", target->reply);
        }
        const bool never_arrived = reply.argument == KTRACE_ERR_NOT_FOUND;
        if ((!never_arrived && !harmless) || tries == MOST_REPEATS) {
            return target_fail(target, TARGET_ERR_REPLY_LOST, "the line to the target loses bytes");
        }
    }
    target->reply = target->fault_text;
    return target->fault;
}

int32_t target_request(struct target *target, uint8_t type, int32_t argument, const char *text)
{
    text = text != NULL ? text : "";
    if (target->fault == 0 && strlen(text) > target->facts.max_request) {
        return target_fail(target, KTRACE_ERR_BUFFER_TOO_SMALL,
                           "the request has %zu bytes, and this target takes at most %u",
                           strlen(text), target->facts.max_request);
    }
    return ask(target, type, argument, text, target->timeout_ms);
}

bool target_report(const struct target *target)
{
    const char *why = *target->reply != '\0' ? target->reply : "the target refused the request";
    return report("%.*s", (int)strlen(why) - (why[strlen(why) - 1] == '\n'), why);
}

int32_t target_call(struct target *target, uint8_t type, int32_t argument, const char *text)
{
    const int32_t result = target_request(target, type, argument, text);
    if (result < 0) {
        target_report(target);
    }
    return result;
}

static uint32_t fact(const char *hello, const char *key)
{
    const size_t size = strlen(key);
    for (const char *at = hello; (at = strstr(at, key)) != NULL; at += size) {
        if ((at == hello || at[-1] == '\n') && at[size] == ' ') {
            return (uint32_t)strtoul(at + size, NULL, 0);
        }
    }
    return 0;
}

void target_parse_facts(const char *hello, struct target_facts *facts)
{
    *facts = (struct target_facts){
        .max_request = fact(hello, "max_request"),
        .max_reply = MIN(fact(hello, "max_reply"), TARGET_LONGEST_REPLY),
        .channels = fact(hello, "channels"),
        .notices = fact(hello, "notices"),
        .boot_id = fact(hello, "boot_id"),
        .failed = fact(hello, "failed"),
        .holds = fact(hello, "holds"),
        .checks_programs = fact(hello, "checks_programs"),
        .served = fact(hello, "served"),
    };
}

bool target_hello(struct target *target)
{
    const int64_t deadline = now_ms() + target->timeout_ms;
    int32_t result;

    target->facts = (struct target_facts){0};
    for (int64_t patience = HELLO_RETRY_MS;; patience += patience / 2) {
        const int64_t left = deadline - now_ms();
        target->fault = 0;
        result = ask(target, KTRACE_FRAME_HELLO, 0, "", MIN(patience, left));
        if (result != HOST_ERR_SILENT || now_ms() >= deadline || interrupted()) {
            break;
        }
        end_broken_frames(target);
    }
    if (result < 0) {
        return false;
    }
    target_parse_facts(target->reply, &target->facts);
    if (target->facts.max_reply == 0) {
        target_fail(target, HOST_ERR_CLOSED, "the target's hello does not give max_reply");
    }
    return target->fault == 0;
}

void target_attach(struct target *target, int fd, int64_t timeout_ms)
{
    *target = (struct target){.timeout_ms = timeout_ms, .tag = (uint16_t)(getpid() * 251)};
    connection_open(&target->connection, fd, TARGET_LONGEST_REPLY);
}

bool target_connect(struct target *target, const char *path, int64_t timeout_ms)
{
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    const int fd =
        exists && S_ISCHR(status.st_mode) ? serial_open(path, O_RDWR, 0) : unix_connect(path);

    *target = (struct target){.connection.fd = -1};
    if (fd < 0) {
        const bool wrong_kind =
            exists && !S_ISSOCK(status.st_mode) && (errno == ENOTTY || !S_ISCHR(status.st_mode));
        target_fail(target, HOST_ERR_CLOSED, "cannot reach the target %s: %s", path,
                    wrong_kind ? "it is neither a socket nor a serial device" : strerror(errno));
        return false;
    }
    target_attach(target, fd, timeout_ms);
    target->path = path;
    if (!target_hello(target)) {
        if (target->reply != target->fault_text) {
            target_fail(target, HOST_ERR_CLOSED, "the target refused the hello: %s", target->reply);
        }
        target_close(target);
        return false;
    }
    return true;
}

const char *target_path(const char *flag)
{
    const char *path = flag != NULL ? flag : getenv("KTRACE_TARGET");
    return path != NULL && *path != '\0' ? path : NULL;
}

bool target_open(struct target *target, const char *flag, int64_t timeout_ms)
{
    const char *path = target_path(flag);
    *target = (struct target){.connection.fd = -1};
    return path == NULL ? report(TARGET_MISSING_TEXT)
                        : target_connect(target, path, timeout_ms) || target_report(target);
}

void target_close(struct target *target)
{
    connection_close(&target->connection);
}

static void await_notices(struct target *target, int64_t deadline)
{
    struct ktrace_frame late_reply;
    exchange(target, target->connection.unparsed_size > 0 ? 0 : deadline);
    while (take_frames(target, target->tag, &late_reply)) {
    }
}

void target_take_notices(struct target *target)
{
    await_notices(target, 0);
}

int64_t target_poll_ms(const struct target *target)
{
    return target->facts.notices ? LONGEST_WAIT_MS : POLL_WITHOUT_NOTICES_MS;
}

void target_wait(struct target *target, int64_t deadline)
{
    const int64_t again = now_ms() + target_poll_ms(target);
    const bool was_interrupted = interrupted();

    deadline = MIN(again, deadline);
    while (!target->activity && target->fault == 0 && interrupted() == was_interrupted &&
           now_ms() < deadline) {
        await_notices(target, deadline);
    }
}
