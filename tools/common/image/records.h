/* The records of a block chunk, through the library's decoder. */
#ifndef TOOLS_IMAGE_RECORDS_H
#define TOOLS_IMAGE_RECORDS_H

#include "chunk.h"
#include "version1.h"

struct codebook {
    bool known;
    struct ktrace_codebook head;
    uint8_t lengths[KTRACE_ID_LIMIT];
};

struct records {
    struct ktrace_decoder decoder;
    bool is_version1;
};

static inline bool is_readable_version(uint32_t version)
{
    return version >= 1 && version <= KTRACE_FORMAT_VERSION;
}

/* Takes the chunk if it is a codebook. */
bool codebook_take(struct codebook *codebook, const struct chunk *chunk);

static inline bool block_needs_codebook(const struct chunk *block)
{
    return block->stored_type == KTRACE_CHUNK_BLOCK;
}

/* `records` is zeroed, or has read the ring's former block. The codebook is kept. */
void records_start(struct records *records, const struct chunk *block,
                   const struct codebook *codebook);

/* Gives the next event. False at the end, and at a bad record. */
static inline bool records_next(struct records *records, struct ktrace_record *record)
{
    return records->is_version1 ? version1_next(&records->decoder, record)
                                : ktrace_decode_next(&records->decoder, record);
}

/* Gives the block without its first events, and with `info` for its header, to the sink. */
void sink_cut_block(struct chunk_sink sink, const struct chunk *block,
                    const struct codebook *codebook, struct ktrace_block_info info,
                    uint32_t events);

#endif
