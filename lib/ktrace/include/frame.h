/*
 * Frames of the link between host tools and a target. docs/link.md has the protocol.
 * This part needs no port, so host tools link it too.
 */
#ifndef KTRACE_FRAME_H
#define KTRACE_FRAME_H

#include "internal/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Results of library calls, syscalls and link requests. The numbers are Zircon's. */
enum ktrace_status {
    KTRACE_OK = 0,
    KTRACE_ERR_NOT_SUPPORTED = -2,
    KTRACE_ERR_NO_MEMORY = -4,
    KTRACE_ERR_INVALID_ARGS = -10,
    KTRACE_ERR_BUFFER_TOO_SMALL = -15,
    KTRACE_ERR_BAD_STATE = -20,
    KTRACE_ERR_NOT_FOUND = -25,
};

enum ktrace_set_flag {
    KTRACE_SET_LENIENT = 1U << 0, /* warn of a bad setting and apply the rest */
    KTRACE_SET_CHECK = 1U << 1,   /* validate only */
};

enum ktrace_query {
    KTRACE_QUERY_SETTINGS = 1,
    KTRACE_QUERY_COUNTS = 2,
    KTRACE_QUERY_EVENTS = 3,
    KTRACE_QUERY_FUNCTIONS = 4,
    KTRACE_QUERY_GROUPS = 5,
    KTRACE_QUERY_TRACERS = 6,
};

enum ktrace_read_flag {
    KTRACE_READ_CONSUME = 1U << 0,       /* free what was read, for the writers to reuse */
    KTRACE_READ_CONTINUE = 1U << 1,      /* leave out metadata that this reader already gave */
    KTRACE_READ_NO_HISTOGRAMS = 1U << 2, /* for the passes in the middle of a stream */
    KTRACE_READ_PREVIOUS = 1U << 3,      /* the trace that the boot before a warm reset left */
    KTRACE_READ_FREED = 1U << 4,         /* of a dead machine: also the blocks that reads freed */
    KTRACE_READ_HOLD = 1U << 5,    /* with CONSUME, of one instance: free nothing until RELEASE */
    KTRACE_READ_RELEASE = 1U << 6, /* first free what this reader's last pass held */
    KTRACE_READ_ALL_FLAGS = (1U << 7) - 1,
};

enum ktrace_run_flag {
    KTRACE_RUN_CHECK = 1U << 0, /* only say whether there is such a program */
};

#define KTRACE_LINK_VERSION 1U
#define KTRACE_FRAME_HEADER_SIZE 24U

enum ktrace_frame_type {
    KTRACE_FRAME_HELLO = 1,
    KTRACE_FRAME_SET = 2,
    KTRACE_FRAME_QUERY = 3,
    KTRACE_FRAME_READ_BEGIN = 4,
    KTRACE_FRAME_READ = 5,
    KTRACE_FRAME_RUN = 6,
    KTRACE_FRAME_JOB = 7,
    KTRACE_FRAME_POWEROFF = 8,
    KTRACE_FRAME_REPEAT = 9,        /* ktrace_link_serve() answers it by itself */
    KTRACE_FRAME_HOST_FIRST = 0x40, /* from here to 0x7f, `ktrace-ctl boot --serve` answers */
    KTRACE_FRAME_REPLY = 0x80,      /* added to the request's type */
    KTRACE_FRAME_NOTICE = 0x80,     /* a reply that nobody asked for */
};

enum ktrace_notice {
    KTRACE_NOTICE_READY = 1,    /* the target has booted, or booted again */
    KTRACE_NOTICE_ACTIVITY = 2, /* a job ended, or a ring that is being drained is filling */
};

struct ktrace_frame {
    uint8_t version;
    uint8_t type;
    uint16_t channel;
    uint16_t tag;
    int32_t argument; /* in a reply, negative values are enum ktrace_status */
    uint32_t length;
    const uint8_t *payload; /* NULL when it did not fit the parser's buffer */
};

/* Set `buffer` and `capacity`, and zero the rest. */
struct ktrace_frame_parser {
    uint8_t *buffer;
    size_t capacity;
    size_t skipped; /* bytes that were part of no valid frame */
    size_t have;    /* bytes of the current frame so far */
    uint8_t header[KTRACE_FRAME_HEADER_SIZE];
};

/* Writes the header that goes before frame->payload. */
void ktrace_frame_encode(const struct ktrace_frame *frame, uint8_t *header);

/*
 * Takes bytes from *data, advancing it and reducing *size, until a frame is complete (true) or the
 * bytes run out (false). The frame's payload lasts until the next call.
 */
bool ktrace_frame_parse(struct ktrace_frame_parser *parser, const uint8_t **data, size_t *size,
                        struct ktrace_frame *frame);

#ifdef __cplusplus
}
#endif

#endif
