#include "resume.h"

#include <string.h>
#include <sys/param.h>

#include "ktrace/ring/ring.h"

static struct ring_reached *find_ring(struct stream_reached *reached, uint32_t buffer, uint16_t cpu)
{
    ARRAY_FOR (ring, reached->rings) {
        if (ring->buffer == buffer && ring->cpu == cpu) {
            return ring;
        }
    }
    return NULL;
}

static void note_place(struct stream_reached *reached, struct ring_reached place)
{
    struct ring_reached *const known = find_ring(reached, place.buffer, place.cpu);

    if (known != NULL) {
        *known = place;
    } else {
        ARRAY_PUSH(reached->rings, place);
    }
}

static void note_boot(struct stream_reached *reached, const struct image_chunk *chunk)
{
    struct ktrace_header header;

    if (image_chunk_holds(chunk, KTRACE_CHUNK_HEADER, &header, sizeof header) &&
        header.boot_id != reached->boot_id) {
        reached->boot_id = header.boot_id;
        reached->rings.count = 0;
    }
}

void resume_note(struct stream_reached *reached, const struct image_chunk *chunk)
{
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    note_boot(reached, chunk);
    if (image_chunk_holds(chunk, KTRACE_CHUNK_RING, &ring, sizeof ring)) {
        note_place(reached, (struct ring_reached){ring.buffer, ring.cpu, ring.at});
    } else if (image_chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block, sizeof block)) {
        block.at.events += block.events;
        note_place(reached, (struct ring_reached){block.buffer, block.cpu, block.at});
    }
}

static void open_ring(struct resumed_pass *pass, struct ktrace_ring_info ring)
{
    const struct ring_reached *const known = find_ring(pass->reached, ring.buffer, ring.cpu);

    if (known != NULL) {
        const uint64_t unsent = ktrace_counts_total(&ring.at) - ktrace_counts_total(&known->at);
        /* More than reads have freed means a rewind, and what that discarded stays so. */
        if (unsent <= ring.consumed) {
            ring.consumed -= unsent;
            ring.at = known->at;
        }
    }
    pass->from = ring.at;
    sink_make_chunk(pass->sink, KTRACE_CHUNK_RING, &ring, sizeof ring);
}

/* Leaves out the events before `from`, but for the thread record in force. */
static void take_block(const struct resumed_pass *pass, const struct image_chunk *chunk,
                       struct ktrace_block_info block)
{
    const char *const end = chunk->bytes + chunk->size;
    const char *at = chunk->bytes + sizeof(struct ktrace_chunk) + sizeof block;
    struct buffer payload = {0};

    if (block.at.events + block.events <= pass->from.events) {
        return;
    }
    put_bytes(&payload, &block, sizeof block);
    while (block.at.events < pass->from.events && at < end) {
        uint64_t record[2] = {0};
        size_t header_words = 0;

        memcpy(record, at, MIN(sizeof record, (size_t)(end - at)));
        const size_t words = MIN(ktrace_record_words(record, &header_words), KTRACE_CHUNK_LIMIT);
        const size_t size = MIN(8 * (words + header_words), (size_t)(end - at));
        if ((record[0] & KTRACE_RECORD_ID_MASK) != KTRACE_RECORD_THREAD) {
            block.at.events++;
            block.events--;
        } else if (words > 0) {
            payload.size = sizeof block;
            put_bytes(&payload, at, size);
        }
        at += size;
    }
    put_bytes(&payload, at, (size_t)(end - at));
    block.at.full = MAX(block.at.full, pass->from.full);
    block.at.nested = MAX(block.at.nested, pass->from.nested);
    memcpy(payload.data, &block, sizeof block);
    sink_make_chunk(pass->sink, KTRACE_CHUNK_BLOCK, payload.data, payload.size);
    buffer_free(&payload);
}

static void take_chunk(void *context, const struct image_chunk *chunk)
{
    struct resumed_pass *const pass = context;
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    note_boot(pass->reached, chunk);
    if (image_chunk_holds(chunk, KTRACE_CHUNK_RING, &ring, sizeof ring) &&
        !(ring.flags & KTRACE_RING_END)) {
        open_ring(pass, ring);
    } else if (image_chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block, sizeof block)) {
        take_block(pass, chunk, block);
    } else {
        pass->sink.take(pass->sink.context, chunk);
    }
}

struct chunk_sink resume_sink(struct resumed_pass *pass)
{
    return (struct chunk_sink){take_chunk, pass};
}
