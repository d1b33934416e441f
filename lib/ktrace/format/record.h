/*
 * The records of a block: the one walker over them. format.h has the layout. The host tools link
 * this too, so it trusts no length.
 */
#ifndef KTRACE_RECORD_H
#define KTRACE_RECORD_H

#include "../base/linkage.h"
#include "../include/format.h"

/* A record's `id` is an event's, or this plus an enum ktrace_code. */
#define KTRACE_CODE_ID(code) (KTRACE_ID_LIMIT + (code))
#define KTRACE_RECORD_IDS (KTRACE_ID_LIMIT + 256U)

struct ktrace_walk {
    const uint8_t *at;
    const uint8_t *end;
    const uint8_t *lengths; /* by event id */
    uint32_t ids;           /* how many there are */
    uint64_t base;          /* records' times count from it */
};

struct ktrace_record {
    uint32_t id;
    uint32_t size;
    const uint8_t *payload;
    const uint8_t *start; /* of one that begins with an enum ktrace_code */
    uint64_t time;        /* of an event or a restart */
};

static inline bool ktrace_is_event(const struct ktrace_record *record)
{
    return record->id < KTRACE_ID_LIMIT || record->id >= KTRACE_CODE_ID(KTRACE_CODE_SWITCH);
}

static inline uint32_t ktrace_load_16(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static inline uint32_t ktrace_load_32(const uint8_t *bytes)
{
    return ktrace_load_16(bytes) | ktrace_load_16(bytes + 2) << 16;
}

/* Reads the length that a record of variable length holds. Returns its payload, or NULL. */
static inline const uint8_t *ktrace_own_length(const uint8_t *at, const uint8_t *end,
                                               uint32_t *size)
{
    if (at == end || (*at == KTRACE_VARIABLE && end - at < 3)) {
        return NULL;
    }
    *size = *at == KTRACE_VARIABLE ? ktrace_load_16(at + 1) : *at;
    return at + (*at == KTRACE_VARIABLE ? 3 : 1);
}

/* ktrace_walk_next() for a record that starts with an enum ktrace_code. */
KTRACE_PRIVATE bool ktrace_walk_code(struct ktrace_walk *walk, struct ktrace_record *record);

/* Takes the payload at `at`, whose length is `size` or KTRACE_VARIABLE. */
static inline bool ktrace_walk_payload(struct ktrace_walk *walk, struct ktrace_record *record,
                                       const uint8_t *at, uint32_t size)
{
    if (size == KTRACE_VARIABLE) {
        at = ktrace_own_length(at, walk->end, &size);
    }
    if (at == NULL || size > (size_t)(walk->end - at)) {
        return false;
    }
    record->payload = at;
    record->size = size;
    walk->at = at + size;
    return true;
}

/* False at the end, and at a record that makes no sense or does not fit what is left. */
static inline bool ktrace_walk_next(struct ktrace_walk *walk, struct ktrace_record *record)
{
    if (walk->end - walk->at < KTRACE_HEADER_SIZE || *walk->at - 1U >= KTRACE_SHORT_IDS - 1) {
        return ktrace_walk_code(walk, record);
    }
    const uint32_t header = ktrace_load_32(walk->at);

    record->id = header & 0xff;
    record->time = walk->base + (header >> 8);
    return ktrace_walk_payload(walk, record, walk->at + KTRACE_HEADER_SIZE,
                               record->id < walk->ids ? walk->lengths[record->id]
                                                      : KTRACE_VARIABLE);
}

/*
 * Removes the first `events` events from the records that `walk` covers, which must be writable.
 * What the rest needs stays: the descriptions and the running thread, and the time base in
 * walk->base. Returns the size that is left.
 */
KTRACE_PRIVATE size_t ktrace_cut_records(struct ktrace_walk *walk, uint32_t events);

#endif
