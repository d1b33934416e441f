#include "chunk.h"

#include <sys/param.h>

bool chunk_at(struct window *window, uint64_t offset, struct chunk *chunk)
{
    const uint8_t *header = window_get(window, offset, sizeof(struct ktrace_chunk));

    if (header == NULL) {
        return false;
    }
    const bool big_endian = header[0] != (KTRACE_CHUNK_MAGIC & 0xff);
    const uint64_t length = LOAD_MEMBER(header, struct ktrace_chunk, length, big_endian);
    const uint64_t left = window->limit - offset - sizeof(struct ktrace_chunk);
    if (LOAD_MEMBER(header, struct ktrace_chunk, magic, big_endian) != KTRACE_CHUNK_MAGIC ||
        length > KTRACE_CHUNK_LIMIT) {
        return false;
    }
    *chunk = (struct chunk){
        .offset = offset,
        .end = offset + sizeof(struct ktrace_chunk) + MIN(length, left),
        .type = (uint32_t)LOAD_MEMBER(header, struct ktrace_chunk, type, big_endian),
        .check = (uint32_t)LOAD_MEMBER(header, struct ktrace_chunk, check, big_endian),
        .big_endian = big_endian,
        .cut = length > left,
        .length = (size_t)MIN(length, left),
    };
    header = window_get(window, offset, (size_t)(chunk->end - offset));
    chunk->payload = header + sizeof(struct ktrace_chunk);
    return true;
}

bool chunk_is_whole(const struct chunk *chunk)
{
    return !chunk->cut &&
           ktrace_checksum(chunk->type, chunk->payload, chunk->length) == chunk->check;
}

bool chunk_search(struct window *window, uint64_t offset, struct chunk *chunk)
{
    const uint8_t *bytes;

    for (; (bytes = window_get(window, offset, sizeof(struct ktrace_chunk))) != NULL; offset++) {
        if ((bytes[0] == (KTRACE_CHUNK_MAGIC & 0xff) || bytes[0] == KTRACE_CHUNK_MAGIC >> 24) &&
            chunk_at(window, offset, chunk) && chunk_is_whole(chunk)) {
            return true;
        }
    }
    return false;
}

struct records chunk_records(const struct chunk *block)
{
    return (struct records){
        .at = block->payload + sizeof(struct ktrace_block_info),
        .end = block->payload + block->length,
        .block_time =
            LOAD_MEMBER(block->payload, struct ktrace_block_info, time, block->big_endian),
        .big_endian = block->big_endian,
    };
}
