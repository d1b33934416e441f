/* What the two ends of the one-way stream agree on. docs/stream.md explains it. */
#ifndef KTRACE_STREAM_CODE_H
#define KTRACE_STREAM_CODE_H

#include "../include/internal/layout.h"
#include "../include/stream.h"

/* A frame is symbols of 7 bits, each in a byte with its top bit set, between these two bytes. */
#define KTRACE_STREAM_OPEN 0x1eU
#define KTRACE_STREAM_CLOSE 0x1fU
#define KTRACE_SYMBOL_MARK 0x80U
#define KTRACE_SYMBOL_BITS 7U
#define KTRACE_CHECK_SYMBOLS 4U
#define KTRACE_SIZE_BITS 12U /* of a record's size */

/* A block is sent from its `sequence` on, since `fill` changes. */
#define KTRACE_BLOCK_SKIPPED 4U
#define KTRACE_BLOCK_HEAD ((uint32_t)sizeof(struct ktrace_block) - KTRACE_BLOCK_SKIPPED)

/* A round of descriptions sends the first four in this order. */
enum ktrace_stream_kind {
    KTRACE_STREAM_HEADER,   /* struct ktrace_header; `place` is the metadata's size */
    KTRACE_STREAM_BUFFER,   /* struct ktrace_buffer_info; `place` is a ring's number of blocks */
    KTRACE_STREAM_CODEBOOK, /* as the chunk */
    KTRACE_STREAM_METADATA, /* text, from the offset `place` on */
    KTRACE_STREAM_RECORDS,  /* `place` is the low byte of the block's sequence << 16 | the offset */
    KTRACE_STREAM_DROPS,    /* the counts `full` and `nested`, after all records so far */
};

/* The check of a frame's symbols, which starts from 0. Its low 28 bits are sent. */
static inline uint32_t ktrace_check_symbol(uint32_t check, uint32_t symbol)
{
    check = (check + symbol + 1) * 0x9e3779b1U;
    return check ^ check >> 15;
}

/* Notes a record. Its time was guessed from `previous`, and its payload from its id's `latest`. */
static inline void ktrace_learn(struct ktrace_guesses *guesses, uint32_t slot, uint32_t offset,
                                uint32_t size)
{
    guesses->follower = (uint16_t)(guesses->latest[slot] + guesses->sizes[slot]);
    guesses->previous = guesses->latest[slot] = (uint16_t)offset;
    guesses->sizes[slot] = (uint8_t)size;
}

#endif
