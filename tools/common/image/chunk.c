#include "chunk.h"

#include <sys/param.h>

#include "common/base/alloc.h"
#include "version1.h"

#define HEADER_SIZE sizeof(struct ktrace_chunk)
#define HOST_IS_BIG_ENDIAN (BYTE_ORDER == BIG_ENDIAN)

/* The structure that starts each type's payload, as a layout for swap_fields(). */
static const struct {
    size_t size;
    const char *layout;
} infos[] = {
    [KTRACE_CHUNK_HEADER] = {sizeof(struct ktrace_header), "4442118"},
    [KTRACE_CHUNK_RING] = {sizeof(struct ktrace_ring_info), "42288888n4444"},
    [KTRACE_CHUNK_BLOCK] = {sizeof(struct ktrace_block_info), "4228888"},
    [VERSION1_CHUNK_BLOCK] = {sizeof(struct ktrace_block_info), "4228888"},
    [KTRACE_CHUNK_CODEBOOK] = {sizeof(struct ktrace_codebook), "8224"},
    [KTRACE_CHUNK_HISTOGRAM] = {sizeof(struct ktrace_histogram_info), "4228"},
    [KTRACE_CHUNK_ROWS] = {sizeof(struct ktrace_rows_info), "44"},
};

void swap_fields(void *structure, const char *layout)
{
    for (uint8_t *field = structure; *layout != '\0'; layout++) {
        const size_t size = *layout == 'n' ? KTRACE_INSTANCE_NAME_SIZE : (size_t)(*layout - '0');
        uint8_t former[KTRACE_INSTANCE_NAME_SIZE];

        memcpy(former, field, size);
        for (size_t i = 0; *layout != 'n' && i < size; i++) {
            field[i] = former[size - 1 - i];
        }
        field += size;
    }
}

size_t chunk_info_size(uint32_t type)
{
    return type < COUNT_OF(infos) ? infos[type].size : 0;
}

bool chunk_in(const void *bytes, size_t size, uint64_t offset, struct chunk *chunk)
{
    if (size - offset < HEADER_SIZE) {
        return false;
    }
    const uint8_t *const header = (const uint8_t *)bytes + offset;
    const bool big_endian = header[0] != (KTRACE_CHUNK_MAGIC & 0xff);
    const uint64_t length = LOAD_MEMBER(header, struct ktrace_chunk, length, big_endian);
    const uint32_t type = (uint32_t)LOAD_MEMBER(header, struct ktrace_chunk, type, big_endian);
    const uint64_t left = size - offset - HEADER_SIZE;
    if (LOAD_MEMBER(header, struct ktrace_chunk, magic, big_endian) != KTRACE_CHUNK_MAGIC ||
        length > KTRACE_CHUNK_LIMIT) {
        return false;
    }
    *chunk = (struct chunk){
        .offset = offset,
        .end = offset + HEADER_SIZE + MIN(length, left),
        .type = type == VERSION1_CHUNK_BLOCK ? KTRACE_CHUNK_BLOCK : type,
        .stored_type = type,
        .check = (uint32_t)LOAD_MEMBER(header, struct ktrace_chunk, check, big_endian),
        .big_endian = big_endian,
        .cut = length > left,
        .length = (size_t)MIN(length, left),
        .payload = header + HEADER_SIZE,
    };
    return true;
}

bool chunk_at(struct window *window, uint64_t offset, struct chunk *chunk)
{
    const uint8_t *const header = window_get(window, offset, HEADER_SIZE);

    /* Only the header is read, so the size may promise more than the window holds. */
    if (header == NULL ||
        !chunk_in(header, (size_t)MIN(window->limit - offset, SIZE_MAX), 0, chunk)) {
        return false;
    }
    chunk->offset = offset;
    chunk->end += offset;
    chunk->payload = window_get(window, offset, chunk_size(chunk)) + HEADER_SIZE;
    return true;
}

bool chunk_is_whole(const struct chunk *chunk)
{
    return !chunk->cut &&
           ktrace_checksum(chunk->stored_type, chunk->payload, chunk->length) == chunk->check;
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

bool chunk_holds(const struct chunk *chunk, enum ktrace_chunk_type type, void *info)
{
    if (chunk->type != type || chunk->length < infos[type].size) {
        return false;
    }
    memcpy(info, chunk->payload, infos[type].size);
    if (chunk->big_endian != HOST_IS_BIG_ENDIAN) {
        swap_fields(info, infos[type].layout);
    }
    return true;
}

void put_chunk(struct buffer *out, const struct chunk *chunk)
{
    put_bytes(out, chunk_bytes(chunk), chunk_size(chunk));
}

void put_new_chunk(struct buffer *out, enum ktrace_chunk_type type, const void *payload,
                   size_t size, bool big_endian)
{
    char *const start = buffer_room(out, HEADER_SIZE + size);
    const bool swap = big_endian != HOST_IS_BIG_ENDIAN;

    memcpy(start + HEADER_SIZE, payload, size);
    if (swap && chunk_info_size(type) != 0) {
        swap_fields(start + HEADER_SIZE, infos[type].layout);
    }
    struct ktrace_chunk header = {KTRACE_CHUNK_MAGIC, type, (uint32_t)size,
                                  ktrace_checksum(type, start + HEADER_SIZE, size)};
    swap_fields(&header, swap ? "4444" : "");
    memcpy(start, &header, HEADER_SIZE);
    out->size += HEADER_SIZE + size;
}

void sink_new_chunk(struct chunk_sink sink, enum ktrace_chunk_type type, const void *payload,
                    size_t size, bool big_endian)
{
    struct buffer bytes = {0};
    struct chunk chunk;

    put_new_chunk(&bytes, type, payload, size, big_endian);
    chunk_in(bytes.data, bytes.size, 0, &chunk);
    sink.take(sink.context, &chunk);
    buffer_free(&bytes);
}
