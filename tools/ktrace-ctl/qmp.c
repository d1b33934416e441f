#include "qmp.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "common/base/waiting.h"

#define GREETING_TIMEOUT_MS 10000
#define COMMAND_TIMEOUT_MS 300000

/* Reads one top-level JSON object, without the white space outside its strings. */
static bool read_message(int fd, char *message, size_t capacity, int64_t timeout_ms)
{
    const int64_t deadline = now_ms() + timeout_ms;
    struct pollfd input = {.fd = fd, .events = POLLIN};
    size_t size = 0;
    int depth = 0;
    bool quoted = false;
    bool escaped = false;

    while ((size == 0 || depth > 0) && now_ms() < deadline) {
        char byte;
        if (poll(&input, 1, wait_ms(deadline)) <= 0) {
            continue;
        }
        if (read(fd, &byte, 1) != 1) {
            return false;
        }
        if (size + 1 < capacity && (quoted || byte > ' ')) {
            message[size++] = byte;
        }
        depth += quoted ? 0 : (byte == '{') - (byte == '}');
        quoted ^= byte == '"' && !escaped;
        escaped = byte == '\\' && !escaped;
    }
    message[size] = '\0';
    return size > 0 && depth == 0;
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

static bool execute(const struct qmp *qmp, const char *command, int passed_fd)
{
    char message[2048];

    if (!send_command(qmp->fd, command, passed_fd)) {
        return report("cannot talk to QEMU: %m");
    }
    while (read_message(qmp->fd, message, sizeof message, COMMAND_TIMEOUT_MS)) {
        if (starts_with(message, "{\"return\"")) {
            return true;
        }
        if (starts_with(message, "{\"error\"")) {
            return report("QEMU cannot give the guest's memory: %s", message);
        }
    }
    return report("QEMU stopped answering");
}

bool qmp_dump_memory(struct qmp *qmp, int core)
{
    char greeting[2048];

    if (!qmp->greeted) {
        if (!read_message(qmp->fd, greeting, sizeof greeting, GREETING_TIMEOUT_MS) ||
            strstr(greeting, "\"QMP\"") == NULL) {
            return report("no QMP greeting came: this is not a QMP socket, or it has a client");
        }
        qmp->greeted = execute(qmp, "{\"execute\":\"qmp_capabilities\"}\n", -1);
    }
    /* Passing the file works even if QEMU runs as another user or in another folder. */
    return qmp->greeted &&
           execute(qmp, "{\"execute\":\"getfd\",\"arguments\":{\"fdname\":\"ktrace\"}}\n", core) &&
           execute(qmp,
                   "{\"execute\":\"dump-guest-memory\","
                   "\"arguments\":{\"paging\":false,\"protocol\":\"fd:ktrace\"}}\n",
                   -1);
}
