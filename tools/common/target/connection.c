#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "common/base/alloc.h"
#include "common/base/report.h"

bool unix_address(const char *path, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (*path == '\0' || strlen(path) >= sizeof address->sun_path) {
        errno = *path == '\0' ? ENOENT : ENAMETOOLONG;
        return false;
    }
    memcpy(address->sun_path, path, strlen(path));
    return true;
}

int unix_connect(const char *path)
{
    struct sockaddr_un address;
    if (!unix_address(path, &address)) {
        return -1;
    }
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) != 0) {
        const int error = errno;
        close(fd);
        errno = error;
        return -1;
    }
    return fd;
}

int tcp_connect(const char *host_and_port)
{
    const char *const colon = strrchr(host_and_port, ':');
    const char *const port = colon != NULL ? colon + 1 : host_and_port;
    const char *const start = host_and_port + (*host_and_port == '[');
    char *const host = alloc_text(start, strcspn(start, start != host_and_port ? "]" : ":"));
    struct addrinfo *found = NULL;
    const int error = getaddrinfo(colon != NULL && *host != '\0' ? host : NULL, port,
                                  &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    int fd = -1;
    int why = 0;

    for (const struct addrinfo *at = found; fd < 0 && at != NULL; at = at->ai_next) {
        fd = socket(at->ai_family, at->ai_socktype | SOCK_CLOEXEC, at->ai_protocol);
        if (connect(fd, at->ai_addr, at->ai_addrlen) != 0) {
            why = errno;
            close(fd);
            fd = -1;
        }
    }
    if (fd < 0) {
        report("cannot reach %s: %s", host_and_port,
               error != 0 ? gai_strerror(error) : strerror(why));
    }
    if (found != NULL) {
        freeaddrinfo(found);
    }
    free(host);
    return fd;
}

int serial_open(const char *path, int access_mode, uint64_t baud)
{
    struct termios mode;
    const int fd = open(path, access_mode | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 || tcgetattr(fd, &mode) != 0 ||
        (baud != 0 && cfsetspeed(&mode, (speed_t)baud) != 0)) {
        const int error = errno == EWOULDBLOCK ? EBUSY : errno;
        close(fd);
        errno = error;
        return -1;
    }
    cfmakeraw(&mode);
    mode.c_cflag |= CLOCAL | CREAD;
    mode.c_iflag &= ~(tcflag_t)IXOFF;
    tcsetattr(fd, TCSANOW, &mode);
    /* Old replies would confuse a client of the link, but a listener wants every byte. */
    if (access_mode == O_RDWR) {
        tcflush(fd, TCIFLUSH);
    }
    return fd;
}

void connection_open(struct connection *connection, int fd, size_t capacity)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    connection->fd = fd;
    connection->parser = (struct ktrace_frame_parser){
        .buffer = alloc_resized(NULL, capacity + 1, 1), .capacity = capacity};
    connection->unsent = (struct buffer){0};
    connection->unparsed_size = 0;
}

void connection_close(struct connection *connection)
{
    if (connection->fd >= 0) {
        close(connection->fd);
        free(connection->parser.buffer);
        buffer_free(&connection->unsent);
        connection->fd = -1;
        connection->unparsed_size = 0;
    }
}

void connection_queue(struct connection *connection, const struct ktrace_frame *frame)
{
    struct ktrace_frame versioned = *frame;
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    versioned.version = KTRACE_LINK_VERSION;
    ktrace_frame_encode(&versioned, header);
    put_bytes(&connection->unsent, header, sizeof header);
    if (frame->length > 0) {
        put_bytes(&connection->unsent, frame->payload, frame->length);
    }
}

static bool would_block(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

bool connection_send(struct connection *connection)
{
    struct buffer *unsent = &connection->unsent;
    if (unsent->size == 0) {
        return true;
    }
    const ssize_t sent = write(connection->fd, unsent->data, unsent->size);
    buffer_drop(unsent, sent > 0 ? (size_t)sent : 0);
    return sent > 0 || would_block(sent);
}

bool connection_receive(struct connection *connection)
{
    if (connection->unparsed_size > 0) {
        return true;
    }
    const ssize_t size = read(connection->fd, connection->received, sizeof connection->received);
    connection->unparsed = connection->received;
    connection->unparsed_size = size > 0 ? (size_t)size : 0;
    return size > 0 || would_block(size);
}

bool connection_next(struct connection *connection, struct ktrace_frame *frame)
{
    if (connection->unparsed_size == 0 ||
        !ktrace_frame_parse(&connection->parser, &connection->unparsed, &connection->unparsed_size,
                            frame)) {
        return false;
    }
    if (frame->payload != NULL) {
        connection->parser.buffer[frame->length] = '\0';
    }
    return true;
}

short connection_events(const struct connection *connection)
{
    return connection->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN;
}
