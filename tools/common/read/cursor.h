/* Reads one ring's events in the order in which they were written, with its losses among them. */
#ifndef TOOLS_READ_CURSOR_H
#define TOOLS_READ_CURSOR_H

#include "event.h"

struct cursor {
    struct trace_event event;
    struct trace *trace;
    const struct trace_ring *ring;
    struct window window;
    size_t next_stretch;
    bool only_spans; /* it may skip the blocks that hold no free span */
    size_t next_span_blocks;
    uint64_t offset; /* of the next chunk */
    uint64_t block_offset;
    struct records records;
    struct ring_position position;
    struct trace_thread thread;
    struct trace_thread former_thread; /* whose the event before a loss was */
    bool has_written;                  /* the ring had an event before this place */
    bool losing;                       /* `lost` is not all zeros */
    bool holding;                      /* `held` is read, and waits behind the losses */
    bool had_bad_record;
    struct ktrace_record held;
    uint64_t last_ticks;
    uint64_t lost[LOSS_CAUSES];
    uint8_t loss_payload[32];
    struct buffer payload; /* of an event whose record does not hold it as it is */
};

void cursor_start(struct cursor *cursor, struct trace *trace, const struct trace_ring *ring);
void cursor_free(struct cursor *cursor);
/* Fills cursor->event, which lasts until the next call. */
bool cursor_next(struct cursor *cursor);

#endif
