/* Splits the bytes of a one-way stream (docs/stream.md) into checked frames and console text. */
#ifndef TOOLS_IMAGE_STREAM_FRAMES_H
#define TOOLS_IMAGE_STREAM_FRAMES_H

#include <stdbool.h>

#include "common/base/buffer.h"
#include "ktrace/format/stream_code.h"

struct stream_frame {
    struct ktrace_stream_head head; /* in the host's byte order */
    bool spoilt;                    /* the target overwrote its block while sending it */
    const uint8_t *symbols;
    size_t bit_count;
    size_t bits_taken;
};

enum stream_piece {
    PIECE_NONE,
    PIECE_FRAME,
    PIECE_DAMAGE,
    PIECE_TEXT, /* a line, in `text`, which the caller empties */
};

/* A zeroed one is ready. */
struct frame_splitter {
    bool in_frame;
    struct buffer symbols;
    struct buffer text;
};

/* A frame lasts until the next call. */
enum stream_piece splitter_take(struct frame_splitter *splitter, uint8_t byte,
                                struct stream_frame *frame);
void splitter_free(struct frame_splitter *splitter);

/* Adds up to `most` of the frame's next bytes, which are not records, to `bytes`. */
void frame_take_bytes(struct stream_frame *frame, struct buffer *bytes, size_t most);

/* Adds the rest of the frame to a block that has its head. False if that would make no block. */
bool frame_take_records(struct stream_frame *frame, struct buffer *block,
                        struct ktrace_guesses *guesses);

#endif
