#include "audit.h"

#include <string.h>

#include "ktrace/format/decode.h"

#define LONGEST_CHUNK 2048

uint64_t audit_nested;

void audit_read(struct audit_image *image, struct ktrace_root *root, uint32_t flags, size_t piece)
{
    struct ktrace_reader reader;
    size_t size = 0;

    CHECK(ktrace_read_begin(&reader, root, NULL, flags) == KTRACE_OK);
    image->size = 0;
    do {
        const size_t room = sizeof(image->bytes) - image->size;
        CHECK(room > 0);
        size = ktrace_read(&reader, image->bytes + image->size, piece < room ? piece : room);
        image->size += size;
    } while (size > 0);
}

static bool is_named(const struct ktrace_decoder *decoder, const struct ktrace_record *record,
                     uint64_t hash)
{
    const uint8_t *at = record->payload + 1 + sizeof(hash);
    const uint8_t *const end = record->payload + record->size;
    struct ktrace_thread subject;

    if (at >= end || memcmp(record->payload + 1, &hash, sizeof(hash)) != 0) {
        return false;
    }
    const char *text = ktrace_decode_constant(decoder, &at, end);
    return text != NULL && at == end && strcmp(text, rig_text(hash)) == 0 &&
           ktrace_decode_thread(decoder, record->payload[0], &subject) &&
           rig_is_thread(&subject.record, rig_subject(hash));
}

static bool is_switch(const struct ktrace_record *record, uint64_t hash, uint64_t thread)
{
    struct ktrace_thread_fields fields[2];

    CHECK(record->size == KTRACE_SWITCH_SIZE);
    memcpy(fields, record->payload, record->size);
    const struct ktrace_thread_record next = {.id = fields[1].id, .name = fields[1].name};
    return fields[0].id == thread && fields[0].state == hash % KTRACE_STATE_LIMIT &&
           rig_is_thread(&next, rig_next_thread(thread));
}

static bool is_event(const struct ktrace_decoder *decoder, const struct ktrace_record *record,
                     uint64_t number, uint64_t thread)
{
    const uint64_t hash = rig_hash(number, rig_cpu.ticking ? 0 : record->time, thread);
    const uint64_t fixed[] = {hash, ~hash};

    switch (record->id - KTRACE_FIRST_EVENT) {
    case RIG_FIXED:
        return record->size == sizeof(fixed) && memcmp(record->payload, fixed, sizeof(fixed)) == 0;
    case RIG_BYTES:
        for (uint32_t i = 2; i < record->size; i++) {
            if (record->payload[i] != rig_byte(hash, record->size - 2, i - 2)) {
                return false;
            }
        }
        return record->size >= 10 && ktrace_load_16(record->payload) == record->size - 2;
    case RIG_NAMED:
        return is_named(decoder, record, hash);
    case RIG_SWITCH:
        return is_switch(record, hash, thread);
    default:
        return false;
    }
}

/*
 * A write and the one that interrupts it may land in either order, at times that neither knew. One
 * that interrupts a switch may belong to either thread.
 */
static uint64_t number_near(const struct ktrace_decoder *decoder,
                            const struct ktrace_record *record, uint64_t place, uint64_t thread)
{
    const uint64_t numbers[] = {place, place - 1, place + 1};

    for (size_t i = 0; i < 3; i++) {
        if (is_event(decoder, record, numbers[i], thread) ||
            (numbers[i] == audit_nested &&
             is_event(decoder, record, numbers[i], rig_next_thread(thread)))) {
            return numbers[i];
        }
    }
    rig_fail(__FILE__, __LINE__, "the event is one of those written");
}

static void advance(struct audit_ring *ring, const struct ktrace_counts *at)
{
    CHECK(at->events >= ring->end.events);
    CHECK(at->full >= ring->end.full && at->nested >= ring->end.nested);
    ring->end = *at;
}

static void decode_block(struct audit_ring *ring, const struct ktrace_block_info *info,
                         const uint8_t *end, uint64_t *last_time)
{
    struct ktrace_decoder decoder = {
        .walk = {(const uint8_t *)(info + 1), end, (const uint8_t *)(ktrace_state.codebook + 1),
                 ktrace_state.codebook->ids, info->time},
        .codebook = ktrace_state.codebook,
    };
    struct ktrace_record record;

    advance(ring, &info->at);
    ktrace_decode_block(&decoder);
    while (ktrace_decode_next(&decoder, &record)) {
        const uint64_t thread = decoder.has_thread ? decoder.thread.record.id : 0;
        uint64_t number = ktrace_counts_total(&ring->end);

        CHECK(thread <= RIG_MAX_THREADS && rig_is_thread(&decoder.thread.record, thread));
        if (rig_cpu.ticking) {
            number = number_near(&decoder, &record, number, thread);
            CHECK(record.time > *last_time);
        } else {
            CHECK(is_event(&decoder, &record, number, thread));
        }
        CHECK(ring->count < AUDIT_MAX_EVENTS);
        CHECK(ring->count == 0 || ring->numbers[ring->count - 1] != number);
        ring->restarts[ring->count] = decoder.restarted;
        ring->numbers[ring->count++] = number;
        ring->end.events++;
        decoder.restarted = 0;
        *last_time = record.time;
    }
    CHECK(decoder.walk.at == end && ring->end.events == info->at.events + info->events);
}

static void decode_ring(struct audit_ring *ring, const struct ktrace_ring_info *info)
{
    if (info->flags & KTRACE_RING_END) {
        advance(ring, &info->at);
        ring->half_written = info->flags & KTRACE_RING_HALF_WRITTEN;
    } else {
        ring->begin = ring->end = info->at;
        ring->consumed = info->consumed;
        ring->count = 0;
    }
}

void audit_decode(struct audit *audit, const struct audit_image *image)
{
    struct ktrace_chunk chunk = {0};
    uint64_t last_times[RIG_CPUS] = {0};

    for (size_t at = 0; at < image->size; at += sizeof(chunk) + chunk.length) {
        uint64_t aligned[LONGEST_CHUNK / 8];
        const void *payload = aligned;

        memcpy(&chunk, image->bytes + at, sizeof(chunk));
        CHECK(chunk.magic == KTRACE_CHUNK_MAGIC && chunk.length <= sizeof(aligned));
        memcpy(aligned, image->bytes + at + sizeof(chunk), chunk.length);
        CHECK(chunk.check == ktrace_checksum(chunk.type, payload, chunk.length));
        if (chunk.type == KTRACE_CHUNK_RING) {
            const struct ktrace_ring_info *info = payload;
            decode_ring(&audit->rings[info->cpu], info);
        } else if (chunk.type == KTRACE_CHUNK_BLOCK) {
            const struct ktrace_block_info *info = payload;
            decode_block(&audit->rings[info->cpu], info, (const uint8_t *)payload + chunk.length,
                         &last_times[info->cpu]);
        }
    }
    CHECK(chunk.type == KTRACE_CHUNK_END);
}

const struct audit *audit_pass(uint32_t flags)
{
    static struct audit_image image;
    static struct audit audit;

    audit_read(&image, ktrace_live_root(), flags, SIZE_MAX);
    audit_decode(&audit, &image);
    return &audit;
}

uint64_t audit_overwritten(const struct audit_ring *ring)
{
    return ring->end.events - ring->begin.events - ring->count;
}
