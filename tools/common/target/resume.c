#include "resume.h"

#include <string.h>
#include <sys/param.h>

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

static void note_boot(struct stream_reached *reached, const struct chunk *chunk)
{
    struct ktrace_header header;

    if (chunk_holds(chunk, KTRACE_CHUNK_HEADER, &header) && header.boot_id != reached->boot_id) {
        reached->boot_id = header.boot_id;
        reached->rings.count = 0;
    }
}

void resume_note(struct stream_reached *reached, const struct chunk *chunk)
{
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    note_boot(reached, chunk);
    if (chunk_holds(chunk, KTRACE_CHUNK_RING, &ring)) {
        note_place(reached, (struct ring_reached){ring.buffer, ring.cpu, ring.at});
    } else if (chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block)) {
        block.at.events += block.events;
        note_place(reached, (struct ring_reached){block.buffer, block.cpu, block.at});
    }
}

static void open_ring(struct resumed_pass *pass, struct ktrace_ring_info ring, bool big_endian)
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
    sink_new_chunk(pass->sink, KTRACE_CHUNK_RING, &ring, sizeof ring, big_endian);
}

/* Leaves out the events before `from`, but for the thread record in force. */
static void take_block(const struct resumed_pass *pass, const struct chunk *chunk,
                       struct ktrace_block_info block)
{
    struct records records = chunk_records(chunk);
    struct record record;
    struct buffer payload = {0};

    if (block.at.events + block.events <= pass->from.events) {
        return;
    }
    put_bytes(&payload, &block, sizeof block);
    for (const uint8_t *at = records.at;
         block.at.events < pass->from.events && records_next(&records, &record); at = records.at) {
        if (record.id != KTRACE_RECORD_THREAD) {
            block.at.events++;
            block.events--;
        } else if (record.size > 0) {
            payload.size = sizeof block;
            put_bytes(&payload, at, (size_t)(records.at - at));
        }
    }
    put_bytes(&payload, records.at, (size_t)(records.end - records.at));
    block.at.full = MAX(block.at.full, pass->from.full);
    block.at.nested = MAX(block.at.nested, pass->from.nested);
    memcpy(payload.data, &block, sizeof block);
    sink_new_chunk(pass->sink, KTRACE_CHUNK_BLOCK, payload.data, payload.size, chunk->big_endian);
    buffer_free(&payload);
}

static void take_chunk(void *context, const struct chunk *chunk)
{
    struct resumed_pass *const pass = context;
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    note_boot(pass->reached, chunk);
    if (chunk_holds(chunk, KTRACE_CHUNK_RING, &ring) && !(ring.flags & KTRACE_RING_END)) {
        open_ring(pass, ring, chunk->big_endian);
    } else if (chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block)) {
        take_block(pass, chunk, block);
    } else {
        pass->sink.take(pass->sink.context, chunk);
    }
}

struct chunk_sink resume_sink(struct resumed_pass *pass)
{
    return (struct chunk_sink){take_chunk, pass};
}
