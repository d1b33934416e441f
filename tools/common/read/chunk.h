/* The bytes of an image: integers in the target's order, chunks and records. */
#ifndef TOOLS_READ_CHUNK_H
#define TOOLS_READ_CHUNK_H

#include <endian.h>
#include <stdbool.h>
#include <string.h>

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

struct chunk {
    uint64_t offset;
    uint64_t end;
    uint32_t type;
    uint32_t check;
    bool big_endian;
    bool cut; /* the file ends inside it, and `length` is what there is */
    size_t length;
    const uint8_t *payload;
};

/* Reads what looks like a chunk, without comparing its checksum. */
bool chunk_at(struct window *window, uint64_t offset, struct chunk *chunk);
bool chunk_is_whole(const struct chunk *chunk);
/* Finds the first whole chunk from `offset` on. */
bool chunk_search(struct window *window, uint64_t offset, struct chunk *chunk);

struct records {
    const uint8_t *at;
    const uint8_t *end;
    uint64_t block_time;
    bool big_endian;
};

struct record {
    uint32_t id;
    uint64_t ticks;
    const uint8_t *payload;
    size_t size;
};

struct records chunk_records(const struct chunk *block);

/* False at the end, and at a record that does not fit what is left. */
static inline bool records_next(struct records *records, struct record *record)
{
    const uint8_t *payload = records->at + sizeof(uint64_t);
    size_t words_left = (size_t)(records->end - records->at) / sizeof(uint64_t);

    if (words_left-- == 0) {
        return false;
    }
    const uint64_t header = load_word(records->at, records->big_endian);
    uint64_t words = header >> KTRACE_RECORD_WORDS_SHIFT & KTRACE_RECORD_LONG;
    if (words == KTRACE_RECORD_LONG) {
        if (words_left-- == 0) {
            return false;
        }
        words = load_word(payload, records->big_endian);
        payload += sizeof(uint64_t);
    }
    if (words > words_left) {
        return false;
    }
    const int64_t distance = (int64_t)(header - (records->block_time << KTRACE_RECORD_TIME_SHIFT));
    record->id = header & KTRACE_RECORD_ID_MASK;
    record->ticks = records->block_time + (uint64_t)(distance >> KTRACE_RECORD_TIME_SHIFT);
    record->payload = payload;
    record->size = (size_t)words * sizeof(uint64_t);
    records->at = payload + record->size;
    return true;
}

#endif
