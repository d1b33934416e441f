#include "qmp.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"

#define TIMEOUT_MS 20000
#define LONGEST_MESSAGE (4U << 20)

static void note_event(struct qmp *qmp)
{
    const char *const message = buffer_text(&qmp->message);

    if (strstr(message, "\"event\":\"GUEST_PANICKED\"") != NULL) {
        qmp->ending = QMP_PANICKED;
    } else if (strstr(message, "\"event\":\"SHUTDOWN\"") != NULL && qmp->ending == QMP_RUNNING &&
               strstr(message, "\"guest\":true") != NULL) {
        qmp->ending = strstr(message, "-reset\"") != NULL ? QMP_RESET : QMP_POWERED_OFF;
    }
}

/* Reads one JSON object, if it begins within the time given. */
static bool read_message(struct qmp *qmp, int64_t wait_for_ms)
{
    struct buffer *const message = &qmp->message;
    int64_t deadline = now_ms() + wait_for_ms;
    int depth = 0;
    bool quoted = false;
    bool escaped = false;
    char byte;

    message->size = 0;
    while (qmp->fd >= 0 && (message->size == 0 || depth > 0) && message->size < LONGEST_MESSAGE) {
        if (poll(&(struct pollfd){qmp->fd, POLLIN, 0}, 1, wait_ms(deadline)) <= 0) {
            if (now_ms() >= deadline) {
                return false;
            }
        } else if (read(qmp->fd, &byte, 1) != 1) {
            close(qmp->fd);
            qmp->fd = -1;
        } else if (quoted || byte > ' ') {
            deadline = message->size == 0 ? now_ms() + TIMEOUT_MS : deadline;
            put_char(message, byte);
            depth += quoted ? 0 : (byte == '{') - (byte == '}');
            quoted ^= byte == '"' && !escaped;
            escaped = byte == '\\' && !escaped;
        }
    }
    note_event(qmp);
    return message->size > 0 && depth == 0;
}

static bool send_command(int fd, const char *command, int passed_fd)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof passed_fd)];
    } control = {.bytes = {0}};
    struct iovec text = {(void *)command, strlen(command)};
    struct msghdr message = {.msg_iov = &text, .msg_iovlen = 1};

    if (passed_fd >= 0) {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        control.header.cmsg_len = CMSG_LEN(sizeof passed_fd);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &passed_fd, sizeof passed_fd);
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL) == (ssize_t)text.iov_len;
}

bool qmp_call(struct qmp *qmp, const char *command, int passed_fd, const char *arguments, ...)
{
    struct buffer text = {0};
    va_list values;

    put_format(&text, "{\"execute\":\"%s\",\"arguments\":{", command);
    va_start(values, arguments);
    put_format_list(&text, arguments, values);
    va_end(values);
    put_format(&text, "}}\n");
    bool waiting = send_command(qmp->fd, text.data, passed_fd);
    buffer_free(&text);
    qmp->message.size = 0;
    while (waiting && read_message(qmp, TIMEOUT_MS)) {
        if (starts_with(buffer_text(&qmp->message), "{\"return\"")) {
            return true;
        }
        waiting = !starts_with(qmp->message.data, "{\"error\"");
    }
    return false;
}

void qmp_send(struct qmp *qmp, const char *command)
{
    char text[64];

    snprintf(text, sizeof text, "{\"execute\":\"%s\"}\n", command);
    send_command(qmp->fd, text, -1);
}

long qmp_number(struct qmp *qmp, const char *key)
{
    char member[64];

    snprintf(member, sizeof member, "\"%s\":", key);
    const char *const found = strstr(buffer_text(&qmp->message), member);
    return found != NULL ? strtol(found + strlen(member), NULL, 10) : -1;
}

bool qmp_report(struct qmp *qmp, const char *what)
{
    static const char member[] = "\"desc\":\"";
    const char *const found = strstr(buffer_text(&qmp->message), member);
    const char *const why = found != NULL ? found + strlen(member) : "it does not answer";

    return report("QEMU cannot %s: %.*s", what, (int)strcspn(why, "\""), why);
}

bool qmp_open(struct qmp *qmp, int fd)
{
    *qmp = (struct qmp){.fd = fd};
    return read_message(qmp, TIMEOUT_MS) && starts_with(buffer_text(&qmp->message), "{\"QMP\"") &&
           qmp_call(qmp, "qmp_capabilities", -1, " ");
}

void qmp_close(struct qmp *qmp)
{
    if (qmp->fd >= 0) {
        close(qmp->fd);
    }
    qmp->fd = -1;
    buffer_free(&qmp->message);
}

void qmp_take_events(struct qmp *qmp)
{
    while (read_message(qmp, 0)) {
    }
}
