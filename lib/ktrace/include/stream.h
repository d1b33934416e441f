/*
 * The one-way stream: the trace of `main` as bytes for a transmit line or a debug probe's channel,
 * which `ktrace-ctl listen` reads. It needs no settings, heap or receive line. docs/stream.md has
 * the encoding. Pull whenever there is room, such as from an idle hook:
 *
 *     static struct ktrace_stream stream;
 *     uint8_t byte;
 *
 *     while (uart_has_room() && ktrace_stream_pull(&stream, &byte, 1) == 1) {
 *         uart_put(byte);
 *     }
 *
 * ASCII console text may come between any two of these bytes.
 */
#ifndef KTRACE_STREAM_H
#define KTRACE_STREAM_H

#include "format.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KTRACE_GUESS_SLOTS 16U

/* These structures are private to the library. Offsets count from a block's `sequence`. */

/* What both ends expect of a block's next record. All zeros at its start. */
struct ktrace_guesses {
    uint16_t previous; /* the last record */
    uint16_t follower; /* a record that once came after one with the last record's id */
    uint16_t latest[KTRACE_GUESS_SLOTS]; /* by id: the last such record, and its size */
    uint8_t sizes[KTRACE_GUESS_SLOTS];
};

struct ktrace_stream_head {
    uint32_t number; /* of the frame, from 0 at each boot */
    uint32_t place;  /* depends on the kind */
    uint8_t kind;
    uint8_t big_endian;
    uint16_t cpu;
};

struct ktrace_stream_cursor {
    uint32_t sequence; /* of the block being sent */
    uint32_t slot;
    uint32_t drops; /* the low bits of those that were last sent */
    uint32_t sent;  /* the offset reached */
    struct ktrace_guesses guesses;
};

struct ktrace_stream {
    uint8_t phase;
    uint8_t bit_count;
    uint8_t part;       /* the next of the frames that describe the trace */
    uint8_t turns_owed; /* frames of records that may go before that */
    uint16_t codebook_ids;
    uint16_t limit; /* the offset at which the frame's records end */
    uint32_t bits;
    uint32_t check;
    const uint8_t *from; /* the bytes being sent, and where their guesses are */
    const uint8_t *time_like;
    const uint8_t *like;
    uint16_t done;
    uint16_t size;
    const uint8_t *body;
    uint16_t body_size;
    uint16_t rounds;
    uint32_t serial; /* of the buffer */
    uint32_t metadata_sent;
    struct ktrace_stream_head head;
    uint32_t round_began; /* in units of 256 ticks */
    uint64_t drops[2];
    struct ktrace_stream_cursor cursors[KTRACE_MAX_CPUS];
};

/*
 * Gives up to `size` bytes, and fewer once all is sent. `stream` starts zeroed. It never waits or
 * masks interrupts for more than a reading of the clock, and may run in any context, but in one at
 * a time, and not during ktrace_set().
 *
 * Keep pulling even while nothing happens: every two seconds the stream repeats what a host that
 * joins late needs. A circular ring keeps what was sent, for a debugger, and overwrites its oldest
 * events if the line falls behind. In the other modes what was sent is freed, and new events are
 * dropped instead. The host counts either loss.
 */
size_t ktrace_stream_pull(struct ktrace_stream *stream, void *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
