/* Frames over a file descriptor that never blocks, for clients and for the server. */
#ifndef TOOLS_TARGET_STREAM_H
#define TOOLS_TARGET_STREAM_H

#include <stdbool.h>

#include "common/base/buffer.h"
#include "ktrace/include/frame.h"

/* What `ktrace-ctl boot --serve` adds to the link. docs/link.md explains them. */
enum host_frame_type {
    HOST_FRAME_CLAIM = KTRACE_FRAME_HOST_FIRST,
    HOST_FRAME_RELEASE,
    HOST_FRAME_RECOVER,
};

enum host_notice {
    HOST_NOTICE_HALTED = 0x40,
    HOST_NOTICE_CLOSING = 0x41,
};

enum host_status {
    HOST_ERR_HALTED = -100,
    HOST_ERR_REBOOTED = -101,
    /* A client finds these out by itself. */
    HOST_ERR_SILENT = -102,
    HOST_ERR_CLOSED = -103,
};

struct frame_stream {
    int fd;
    bool is_socket;
    struct ktrace_frame_parser parser;
    struct buffer unsent;
    const uint8_t *unparsed;
    size_t unparsed_size;
    uint8_t received[65536];
};

/* Takes over `fd`. Longer payloads than `capacity` arrive as NULL. */
void stream_open(struct frame_stream *stream, int fd, size_t capacity);
void stream_close(struct frame_stream *stream);

void stream_queue(struct frame_stream *stream, const struct ktrace_frame *frame);

/* These two move what they can without waiting, and return false once the other end is gone. */
bool stream_send(struct frame_stream *stream);
bool stream_receive(struct frame_stream *stream);

/* Takes a frame from what was received. Its payload is followed by a zero byte. */
bool stream_next(struct frame_stream *stream, struct ktrace_frame *frame);

/* The events to poll() for. */
short stream_events(const struct frame_stream *stream);

#endif
