#include "audit.h"

#include <string.h>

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

static bool is_event(const uint64_t *payload, uint32_t words, uint64_t number, uint64_t time,
                     uint64_t thread)
{
    for (uint32_t i = 0; i < words; i++) {
        if (payload[i] != rig_word(number, time, thread, words, i)) {
            return false;
        }
    }
    return words > 0;
}

/* A write and the one that interrupts it may land in either order, at times that neither knew. */
static uint64_t number_near(const uint64_t *payload, uint32_t words, uint64_t place,
                            uint64_t thread)
{
    if (is_event(payload, words, place - 1, 0, thread)) {
        return place - 1;
    }
    return is_event(payload, words, place + 1, 0, thread) ? place + 1 : place;
}

static void advance(struct audit_ring *ring, const struct ktrace_counts *at)
{
    CHECK(at->events >= ring->end.events);
    CHECK(at->full >= ring->end.full && at->nested >= ring->end.nested);
    ring->end = *at;
}

static void decode_block(struct audit_ring *ring, const struct ktrace_block_info *info,
                         const uint64_t *end, uint64_t *last_time)
{
    uint64_t thread = 0;

    advance(ring, &info->at);
    for (const uint64_t *word = (const uint64_t *)(info + 1); word < end;) {
        const uint64_t header = *word++;
        const uint32_t words = (header >> 12 & 15) == 15 ? (uint32_t)*word++ : header >> 12 & 15;
        const uint64_t *payload = word;
        CHECK(words <= end - word);
        word += words;
        if ((header & 0xffff) == KTRACE_RECORD_THREAD) {
            CHECK(word < end); /* a restart is published with the event after it */
            continue;
        }
        if ((header & 0xfff) == KTRACE_RECORD_THREAD) {
            thread = payload[0];
            CHECK(words == (thread % 2 ? 6 : 3) && payload[1] == ~thread);
            continue;
        }
        const uint64_t time =
            info->time + (uint64_t)((int64_t)((header & ~0xffffULL) - (info->time << 16)) >> 16);
        uint64_t number = ktrace_counts_total(&ring->end);
        if (rig_cpu.ticking) {
            number = number_near(payload, words, number, thread);
            CHECK(time > *last_time);
        }
        CHECK((header & 0xfff) == KTRACE_FIRST_EVENT);
        CHECK(is_event(payload, words, number, rig_cpu.ticking ? 0 : time, thread));
        CHECK(ring->count < AUDIT_MAX_EVENTS);
        CHECK(ring->count == 0 || ring->numbers[ring->count - 1] != number);
        ring->numbers[ring->count++] = number;
        ring->end.events++;
        *last_time = time;
    }
    CHECK(ring->end.events == info->at.events + info->events);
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
        memcpy(&chunk, image->bytes + at, sizeof(chunk));
        const void *payload = image->bytes + at + sizeof(chunk);
        CHECK(chunk.magic == KTRACE_CHUNK_MAGIC);
        CHECK(chunk.check == ktrace_checksum(chunk.type, payload, chunk.length));
        if (chunk.type == KTRACE_CHUNK_RING) {
            const struct ktrace_ring_info *info = payload;
            decode_ring(&audit->rings[info->cpu], info);
        } else if (chunk.type == KTRACE_CHUNK_BLOCK) {
            const struct ktrace_block_info *info = payload;
            decode_block(&audit->rings[info->cpu], info,
                         (const uint64_t *)payload + chunk.length / 8, &last_times[info->cpu]);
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
