#include "records.h"

#include <sys/param.h>

bool codebook_take(struct codebook *codebook, const struct chunk *chunk)
{
    struct ktrace_codebook *const head = &codebook->head;

    if (!chunk_holds(chunk, KTRACE_CHUNK_CODEBOOK, head)) {
        return false;
    }
    head->ids = (uint16_t)MIN(MIN(head->ids, KTRACE_ID_LIMIT), chunk->length - sizeof(*head));
    memcpy(codebook->lengths, chunk->payload + sizeof(*head), head->ids);
    codebook->known = true;
    return true;
}

/* With no codebook, the walk is empty. */
static struct ktrace_walk walk_over(const struct chunk *block, const uint8_t *payload,
                                    const struct codebook *codebook)
{
    const uint8_t *const start = payload + sizeof(struct ktrace_block_info);

    return (struct ktrace_walk){
        .at = start,
        .end = codebook->known || !block_needs_codebook(block) ? payload + block->length : start,
        .lengths = codebook->lengths,
        .ids = codebook->head.ids,
        .base = LOAD_MEMBER(block->payload, struct ktrace_block_info, time, block->big_endian),
    };
}

void records_start(struct records *records, const struct chunk *block,
                   const struct codebook *codebook)
{
    records->is_version1 = !block_needs_codebook(block);
    records->decoder.walk = walk_over(block, block->payload, codebook);
    records->decoder.codebook = &codebook->head;
    records->decoder.big_endian = block->big_endian;
    ktrace_decode_block(&records->decoder);
}

void sink_cut_block(struct chunk_sink sink, const struct chunk *block,
                    const struct codebook *codebook, struct ktrace_block_info info, uint32_t events)
{
    struct buffer payload = {0};

    put_bytes(&payload, block->payload, block->length);
    struct ktrace_walk walk = walk_over(block, (const uint8_t *)payload.data, codebook);
    const size_t size = block_needs_codebook(block)
                            ? ktrace_cut_records(&walk, events)
                            : version1_cut(&walk, events, block->big_endian);
    info.time = walk.base;
    memcpy(payload.data, &info, sizeof(info));
    sink_new_chunk(sink, block->stored_type, payload.data, sizeof(info) + size, block->big_endian);
    buffer_free(&payload);
}
