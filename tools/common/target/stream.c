#include "stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/alloc.h"

void stream_open(struct frame_stream *stream, int fd, size_t capacity)
{
    struct stat status;

    fcntl(fd, F_SETFL, O_NONBLOCK);
    stream->fd = fd;
    stream->is_socket = fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode);
    stream->parser = (struct ktrace_frame_parser){.buffer = alloc_resized(NULL, capacity + 1, 1),
                                                  .capacity = capacity};
    stream->unsent = (struct buffer){0};
    stream->unparsed_size = 0;
}

void stream_close(struct frame_stream *stream)
{
    if (stream->fd >= 0) {
        close(stream->fd);
        free(stream->parser.buffer);
        buffer_free(&stream->unsent);
        stream->fd = -1;
        stream->unparsed_size = 0;
    }
}

void stream_queue(struct frame_stream *stream, const struct ktrace_frame *frame)
{
    struct ktrace_frame versioned = *frame;
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];

    versioned.version = KTRACE_LINK_VERSION;
    ktrace_frame_encode(&versioned, header);
    put_bytes(&stream->unsent, header, sizeof header);
    if (frame->length > 0) {
        put_bytes(&stream->unsent, frame->payload, frame->length);
    }
}

static bool would_block(ssize_t result)
{
    return result < 0 && (errno == EAGAIN || errno == EINTR);
}

bool stream_send(struct frame_stream *stream)
{
    struct buffer *unsent = &stream->unsent;
    if (unsent->size == 0) {
        return true;
    }
    const ssize_t sent = stream->is_socket
                             ? send(stream->fd, unsent->data, unsent->size, MSG_NOSIGNAL)
                             : write(stream->fd, unsent->data, unsent->size);
    buffer_drop(unsent, sent > 0 ? (size_t)sent : 0);
    return sent > 0 || would_block(sent);
}

bool stream_receive(struct frame_stream *stream)
{
    if (stream->unparsed_size > 0) {
        return true;
    }
    const ssize_t size = read(stream->fd, stream->received, sizeof stream->received);
    stream->unparsed = stream->received;
    stream->unparsed_size = size > 0 ? (size_t)size : 0;
    return size > 0 || would_block(size);
}

bool stream_next(struct frame_stream *stream, struct ktrace_frame *frame)
{
    if (stream->unparsed_size == 0 ||
        !ktrace_frame_parse(&stream->parser, &stream->unparsed, &stream->unparsed_size, frame)) {
        return false;
    }
    if (frame->payload != NULL) {
        stream->parser.buffer[frame->length] = '\0';
    }
    return true;
}

short stream_events(const struct frame_stream *stream)
{
    return stream->unsent.size > 0 ? POLLIN | POLLOUT : POLLIN;
}
