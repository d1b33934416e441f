#include "resume.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/base/words.h"

static struct ring_reached *find_ring(struct reached *reached, uint64_t buffer, uint64_t cpu)
{
    ARRAY_FOR (known, reached->rings) {
        if (known->ring.buffer == buffer && known->ring.cpu == cpu) {
            return known;
        }
    }
    return NULL;
}

static void note_boot(struct reached *reached, const struct chunk *chunk)
{
    struct ktrace_header header;

    if (chunk_holds(chunk, KTRACE_CHUNK_HEADER, &header) && header.boot_id != reached->boot_id) {
        reached->boot_id = header.boot_id;
        reached->rings.count = 0;
    }
    codebook_take(&reached->codebook, chunk);
}

static void move_to(struct ktrace_ring_info *ring, const struct ktrace_counts *at)
{
    ring->consumed += ktrace_counts_total(at) - ktrace_counts_total(&ring->at);
    ring->at = *at;
}

/* An empty stretch of a ring. A reader counts the distance from the stretch before it as lost. */
static void give_place(const struct resumed_pass *pass, struct ring_reached *known, bool big_endian)
{
    known->unannounced = false;
    known->ring.flags = 0;
    sink_new_chunk(pass->sink, KTRACE_CHUNK_RING, &known->ring, sizeof known->ring, big_endian);
    known->ring.flags = KTRACE_RING_END;
    sink_new_chunk(pass->sink, KTRACE_CHUNK_RING, &known->ring, sizeof known->ring, big_endian);
}

static void open_ring(struct resumed_pass *pass, struct ktrace_ring_info ring, bool big_endian)
{
    struct ring_reached *const known = find_ring(pass->reached, ring.buffer, ring.cpu);

    if (known == NULL) {
        ARRAY_PUSH(pass->reached->rings, (struct ring_reached){.ring = ring});
    } else {
        const uint64_t had = ktrace_counts_total(&known->ring.at);
        const uint64_t starts = ktrace_counts_total(&ring.at);

        /* A gap larger than what reads have freed is a rewind's, and those events stay lost. */
        if (starts <= had || (pass->has_freed && starts - had <= ring.consumed)) {
            move_to(&ring, &known->ring.at);
        } else if (known->unannounced) {
            give_place(pass, known, big_endian);
        }
        *known = (struct ring_reached){.ring = ring};
    }
    pass->had_rings = true;
    pass->from = ring.at;
    sink_new_chunk(pass->sink, KTRACE_CHUNK_RING, &ring, sizeof ring, big_endian);
}

/* A target that throws away a ring which was being drained says where that ring had come to. */
static void count_discarded(const struct resumed_pass *pass, const struct chunk *chunk)
{
    char *const text = alloc_text((const char *)chunk->payload, chunk->length);

    for (char *rest = text, *line; (line = next_line(&rest)) != NULL;) {
        struct ktrace_counts end;
        uint64_t buffer;
        uint64_t cpu;

        if (strcmp(take_word(&line), "discarded") == 0 && take_number(&line, &buffer) &&
            take_number(&line, &cpu) && take_number(&line, &end.events) &&
            take_number(&line, &end.full) && take_number(&line, &end.nested)) {
            struct ring_reached *const known = find_ring(pass->reached, buffer, cpu);

            if (known != NULL && ktrace_counts_total(&end) > ktrace_counts_total(&known->ring.at)) {
                move_to(&known->ring, &end);
                give_place(pass, known, chunk->big_endian);
            }
        }
    }
    free(text);
}

static void note_place(struct reached *reached, uint32_t buffer, uint16_t cpu,
                       struct ktrace_counts at)
{
    struct ring_reached *const known = find_ring(reached, buffer, cpu);

    if (known != NULL && ktrace_counts_total(&at) > ktrace_counts_total(&known->ring.at)) {
        move_to(&known->ring, &at);
    }
}

/* Leaves out the events before `from`. */
static void take_block(const struct resumed_pass *pass, const struct chunk *chunk,
                       struct ktrace_block_info block)
{
    const uint64_t repeated = pass->from.events - MIN(pass->from.events, block.at.events);

    if (repeated < block.events) {
        block.at.events += repeated;
        block.events -= (uint16_t)repeated;
        block.at.full = MAX(block.at.full, pass->from.full);
        block.at.nested = MAX(block.at.nested, pass->from.nested);
        sink_cut_block(pass->sink, chunk, &pass->reached->codebook, block, (uint32_t)repeated);
    }
}

static void take_chunk(void *context, const struct chunk *chunk)
{
    struct resumed_pass *const pass = context;
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    note_boot(pass->reached, chunk);
    if (chunk_holds(chunk, KTRACE_CHUNK_RING, &ring)) {
        if (!(ring.flags & KTRACE_RING_END)) {
            open_ring(pass, ring, chunk->big_endian);
            return;
        }
        note_place(pass->reached, ring.buffer, ring.cpu, ring.at);
    } else if (chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block)) {
        const struct ktrace_counts end = {block.at.events + block.events, block.at.full,
                                          block.at.nested};

        note_place(pass->reached, block.buffer, block.cpu, end);
        if (block.at.events < pass->from.events || block.at.full < pass->from.full ||
            block.at.nested < pass->from.nested) {
            take_block(pass, chunk, block);
            return;
        }
    }
    pass->sink.take(pass->sink.context, chunk);
    if (chunk->type == KTRACE_CHUNK_METADATA) {
        count_discarded(pass, chunk);
    }
}

struct chunk_sink resume_sink(struct resumed_pass *pass)
{
    return (struct chunk_sink){take_chunk, pass};
}

static void note_start(void *context, const struct chunk *chunk)
{
    struct reached *const reached = context;
    struct ktrace_ring_info ring;

    note_boot(reached, chunk);
    if (chunk_holds(chunk, KTRACE_CHUNK_RING, &ring) &&
        find_ring(reached, ring.buffer, ring.cpu) == NULL) {
        ARRAY_PUSH(reached->rings, (struct ring_reached){ring, true});
    }
}

struct chunk_sink resume_start_sink(struct reached *reached)
{
    return (struct chunk_sink){note_start, reached};
}

bool resume_misses_a_ring(const struct reached *reached)
{
    ARRAY_FOR (known, reached->rings) {
        if (known->unannounced) {
            return true;
        }
    }
    return false;
}
