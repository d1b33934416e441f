/* Frames over a file descriptor that never blocks, for clients and for the server. */
#ifndef TOOLS_TARGET_CONNECTION_H
#define TOOLS_TARGET_CONNECTION_H

#include <stdbool.h>
#include <sys/un.h>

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

struct connection {
    int fd;
    struct ktrace_frame_parser parser;
    struct buffer unsent;
    const uint8_t *unparsed;
    size_t unparsed_size;
    uint8_t received[65536];
};

/* Sockets by path. Both set errno on failure. */
bool unix_address(const char *path, struct sockaddr_un *address);
int unix_connect(const char *path);

/* Takes HOST:PORT, [IPV6]:PORT, or :PORT for this machine. A failure is reported. */
int tcp_connect(const char *host_and_port);

/* Locks the device, as a line has one reader. A `baud` of 0 keeps its speed. Sets errno on failure.
 */
int serial_open(const char *path, int access_mode, uint64_t baud);

/* Takes over `fd`. Longer payloads than `capacity` arrive as NULL. */
void connection_open(struct connection *connection, int fd, size_t capacity);
void connection_close(struct connection *connection);

void connection_queue(struct connection *connection, const struct ktrace_frame *frame);

/* These two move what they can without waiting, and return false once the other end is gone. */
bool connection_send(struct connection *connection);
bool connection_receive(struct connection *connection);

/* Takes a frame from what was received. Its payload is followed by a zero byte. */
bool connection_next(struct connection *connection, struct ktrace_frame *frame);

/* The events to poll() for. */
short connection_events(const struct connection *connection);

#endif
