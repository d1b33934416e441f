/* The bytes of an image: integers in the target's order, and chunks. */
#ifndef TOOLS_IMAGE_CHUNK_H
#define TOOLS_IMAGE_CHUNK_H

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/base/window.h"
#include "ktrace/include/format.h"

static inline uint64_t load_word(const uint8_t *bytes, bool big_endian)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof(word));
    return big_endian ? be64toh(word) : le64toh(word);
}

static inline uint64_t load_integer(const uint8_t *bytes, size_t size, bool big_endian)
{
    uint64_t value = 0;

    if (size == sizeof(value)) {
        return load_word(bytes, big_endian);
    }
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[big_endian ? i : size - 1 - i];
    }
    return value;
}

#define LOAD_MEMBER(bytes, type, member, big_endian) \
    load_integer((bytes) + offsetof(type, member), sizeof(((type *)0)->member), big_endian)

/* Reverses each field's bytes. `layout` has a digit for each one's size, or n for an instance name.
 */
void swap_fields(void *structure, const char *layout);

struct chunk {
    uint64_t offset; /* in the file or the bytes that were parsed */
    uint64_t end;
    uint32_t type; /* KTRACE_CHUNK_BLOCK for a block of any version */
    uint32_t stored_type;
    uint32_t check;
    bool big_endian;
    bool cut; /* the file ends inside it, and `length` is what there is */
    size_t length;
    const uint8_t *payload; /* at any alignment, straight after the chunk's header */
};

/* These two parse the chunk at `offset`, without comparing its checksum. */
bool chunk_in(const void *bytes, size_t size, uint64_t offset, struct chunk *chunk);
bool chunk_at(struct window *window, uint64_t offset, struct chunk *chunk);
bool chunk_is_whole(const struct chunk *chunk);
/* Finds the first whole chunk from `offset` on. */
bool chunk_search(struct window *window, uint64_t offset, struct chunk *chunk);

/*
 * If the chunk has this type, copies the structure that starts its payload (format.h names it) to
 * `info`, in the host's byte order.
 */
bool chunk_holds(const struct chunk *chunk, enum ktrace_chunk_type type, void *info);

/* The size of that structure, or 0 if the type has none. */
size_t chunk_info_size(uint32_t type);

/* Whether it is one of those that come first in a pass, and that every block needs. */
static inline bool chunk_describes_trace(const struct chunk *chunk)
{
    return chunk->type <= KTRACE_CHUNK_METADATA || chunk->type == KTRACE_CHUNK_CODEBOOK;
}

/* These two cover the header and the payload. */
static inline const uint8_t *chunk_bytes(const struct chunk *chunk)
{
    return chunk->payload - sizeof(struct ktrace_chunk);
}

static inline size_t chunk_size(const struct chunk *chunk)
{
    return sizeof(struct ktrace_chunk) + chunk->length;
}

/* Appends a chunk as it is. */
void put_chunk(struct buffer *out, const struct chunk *chunk);
/* Appends a new chunk. The structure that starts `payload` is given in the host's byte order. */
void put_new_chunk(struct buffer *out, enum ktrace_chunk_type type, const void *payload,
                   size_t size, bool big_endian);

/* A consumer of whole chunks. */
struct chunk_sink {
    void (*take)(void *context, const struct chunk *chunk);
    void *context;
};

void sink_new_chunk(struct chunk_sink sink, enum ktrace_chunk_type type, const void *payload,
                    size_t size, bool big_endian);

#endif
