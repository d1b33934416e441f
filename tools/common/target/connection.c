#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/alloc.h"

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
