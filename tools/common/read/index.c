/* The first reading of an image: see trace.h. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "clock.h"
#include "common/base/buffer.h"
#include "common/base/progress.h"
#include "common/base/report.h"

#define READ_AHEAD (256U << 10)
/* Reading through this much of other rings' chunks keeps the index of a long stream small. */
#define STRETCH_GAP (32U << 10)

#define RING_INFO(chunk, member) \
    LOAD_MEMBER((chunk)->payload, struct ktrace_ring_info, member, (chunk)->big_endian)

struct indexer {
    struct trace *trace;
    uint64_t skips; /* how often bytes were skipped so far */
    uint64_t codebook_sought_to;
    bool refused;
    uint64_t seen_in[EVENT_IDS]; /* the end of the last block that had the id */
};

static void take_header(struct indexer *indexer, const struct chunk *chunk)
{
    struct trace *const trace = indexer->trace;
    struct ktrace_header header;

    chunk_holds(chunk, KTRACE_CHUNK_HEADER, &header);
    if (!is_readable_version(header.version)) {
        report("%s: the trace has format version %u, and this tool reads up to version %u",
               trace->name, header.version, KTRACE_FORMAT_VERSION);
        indexer->refused = true;
        return;
    }
    if (trace->has_header && (header.boot_id != trace->header.boot_id ||
                              header.clock_zero != trace->header.clock_zero)) {
        trace_restart(trace);
        trace->start = chunk->offset;
        if (chunk->offset != 0) {
            notes_add(&trace->notes,
                      "the first %" PRIu64 " bytes are of an earlier boot, and are left out",
                      chunk->offset);
        }
    }
    trace->header = header;
    trace->has_header = true;
    trace->cpus = MAX(trace->cpus, MIN(header.cpus, TRACE_CPU_LIMIT));
}

static struct trace_buffer *find_buffer(struct trace *trace, uint32_t id)
{
    struct trace_buffer *buffer = map_get(&trace->buffers_by_id, id);

    if (buffer == NULL) {
        struct buffer name = {0};

        put_format(&name, "buffer%u", id);
        buffer = alloc_zeroed(1, sizeof(*buffer));
        *buffer = (struct trace_buffer){.index = trace->buffers.count, .id = id, .name = name.data};
        map_put(&trace->buffers_by_id, id, buffer);
        ARRAY_PUSH(trace->buffers, buffer);
    }
    return buffer;
}

static struct trace_ring *find_ring(struct indexer *indexer, uint32_t buffer, uint32_t cpu)
{
    struct trace *const trace = indexer->trace;
    const uint64_t key = (uint64_t)buffer << 32 | cpu;
    struct trace_ring *ring = map_get(&trace->rings_by_key, key);

    if (ring != NULL) {
        return ring;
    }
    if (cpu >= TRACE_CPU_LIMIT || trace->rings.count == TRACE_RING_LIMIT) {
        report("%s: the trace has more than %u CPUs or %u rings", trace->name, TRACE_CPU_LIMIT,
               TRACE_RING_LIMIT);
        indexer->refused = true;
        return NULL;
    }
    ring = alloc_zeroed(1, sizeof(*ring));
    ring->index = trace->rings.count;
    ring->buffer = find_buffer(trace, buffer);
    ring->cpu = cpu;
    map_put(&trace->rings_by_key, key, ring);
    ARRAY_PUSH(trace->rings, ring);
    trace->cpus = MAX(trace->cpus, cpu + 1);
    return ring;
}

static void take_ring_info(struct trace_ring *ring, const struct chunk *chunk)
{
    const char *const instance =
        (const char *)chunk->payload + offsetof(struct ktrace_ring_info, info.instance);
    struct trace_buffer *const buffer = ring->buffer;
    struct buffer name = {0};

    buffer->mode = (uint32_t)RING_INFO(chunk, info.mode);
    buffer->flags = (uint32_t)RING_INFO(chunk, info.flags);
    buffer->groups |= (uint32_t)RING_INFO(chunk, info.groups);
    if (RING_INFO(chunk, info.tracer) != KTRACE_TRACER_NOP) {
        buffer->tracer = (uint32_t)RING_INFO(chunk, info.tracer);
    }
    put_printable(&name, instance, strnlen(instance, KTRACE_INSTANCE_NAME_SIZE));
    put_format(&name, "%s", (buffer->flags & KTRACE_BUFFER_SNAPSHOT) != 0 ? "/snapshot" : "");
    free(buffer->name);
    buffer->name = name.data;

    if (!ring->position.known) {
        ring->consumed_before = RING_INFO(chunk, consumed);
    }
    ring->bytes = RING_INFO(chunk, bytes);
    ring->half_written |= (RING_INFO(chunk, flags) & KTRACE_RING_HALF_WRITTEN) != 0;
}

/* A console log that starts late has its codebook at the end. */
static void seek_codebook(struct indexer *indexer, uint64_t offset)
{
    struct trace *const trace = indexer->trace;
    struct window window = window_on(trace->fd, trace->size, READ_AHEAD);
    struct chunk chunk;

    while (!trace->codebook.known && chunk_search(&window, offset, &chunk)) {
        codebook_take(&trace->codebook, &chunk);
        offset = chunk.end;
    }
    indexer->codebook_sought_to = trace->codebook.known ? offset : UINT64_MAX;
    window_free(&window);
}

static void add_stretch(struct stretches *stretches, const struct chunk *chunk, bool after_damage)
{
    struct stretch *const last =
        stretches->count != 0 ? &stretches->items[stretches->count - 1] : NULL;

    if (last != NULL && !after_damage && chunk->offset - last->end <= STRETCH_GAP) {
        last->end = chunk->end;
    } else {
        ARRAY_PUSH(*stretches, (struct stretch){chunk->offset, chunk->end, after_damage});
    }
}

static void take_records(struct indexer *indexer, struct trace_ring *ring,
                         const struct chunk *chunk)
{
    struct trace *const trace = indexer->trace;
    struct records records = {0};
    struct ktrace_record record;
    uint64_t events = 0;
    bool has_spans = false;

    if (block_needs_codebook(chunk) && !trace->codebook.known &&
        chunk->offset >= indexer->codebook_sought_to) {
        seek_codebook(indexer, chunk->end);
    }
    records_start(&records, chunk, &trace->codebook);
    const struct ktrace_walk *const walk = &records.decoder.walk;
    for (; records_next(&records, &record); events++) {
        if (indexer->seen_in[record.id] != chunk->end) {
            const struct schema *const schema = trace->metadata.by_id[record.id];

            indexer->seen_in[record.id] = chunk->end;
            has_spans |= schema == NULL || is_free_span(schema);
        }
        trace->id_counts[record.id]++;
        clock_watch(trace, ring, record.time);
    }
    if (has_spans) {
        add_stretch(&ring->span_blocks, chunk, false);
    }
    trace->has_threads |= records.decoder.has_thread;
    ring->used_bytes += (uint64_t)(walk->at - records.decoder.start);
    ring->kept += events;
    ring->buffer->kept += events;
    ring->position.expected.events += events;
    if (!chunk->cut &&
        (walk->at != walk->end || events != LOAD_MEMBER(chunk->payload, struct ktrace_block_info,
                                                        events, chunk->big_endian))) {
        notes_damage(&trace->notes,
                     "the block at offset %" PRIu64 " has a bad record after %" PRIu64 " events",
                     chunk->offset, events);
        indexer->skips++;
    }
}

static void take_ring_chunk(struct indexer *indexer, struct trace_ring *ring,
                            const struct chunk *chunk)
{
    const bool after_damage = ring->damage_seen != indexer->skips;

    add_stretch(&ring->stretches, chunk, after_damage);
    ring->damage_seen = indexer->skips;
    ring->closed = chunk->type == KTRACE_CHUNK_RING && !chunk_opens_ring(chunk);
    if (chunk->type == KTRACE_CHUNK_RING) {
        take_ring_info(ring, chunk);
    }
    ring->position.after_damage = after_damage;
    if (!position_reach(&ring->position, chunk, ring->lost)) {
        notes_damage(&indexer->trace->notes,
                     "the counts of CPU %u go backwards at offset %" PRIu64
                     ": events may be repeated",
                     ring->cpu, chunk->offset);
    }
    if (chunk->type == KTRACE_CHUNK_BLOCK) {
        take_records(indexer, ring, chunk);
    }
}

static void take_histogram_chunk(struct trace *trace, const struct chunk *chunk)
{
    const uint32_t id = (uint32_t)load_integer(chunk->payload, sizeof(id), chunk->big_endian);
    struct trace_histogram *histogram = map_get(&trace->histograms_by_id, id);

    if (chunk->type == KTRACE_CHUNK_ROWS) {
        if (histogram != NULL) {
            ARRAY_PUSH(histogram->row_offsets, chunk->offset);
        }
        return;
    }
    if (histogram == NULL) {
        histogram = alloc_zeroed(1, sizeof(*histogram));
        histogram->id = id;
        map_put(&trace->histograms_by_id, id, histogram);
        ARRAY_PUSH(trace->histograms, histogram);
    }
    histogram->offset = chunk->offset;
    histogram->row_offsets.count = 0;
}

static void take_chunk(struct indexer *indexer, const struct chunk *chunk)
{
    struct trace *const trace = indexer->trace;
    uint32_t buffer;
    uint32_t cpu;

    if (chunk->length < chunk_info_size(chunk->type)) {
        notes_damage(&trace->notes, "the chunk at offset %" PRIu64 " is too short", chunk->offset);
        indexer->skips++;
    } else if (chunk_ring(chunk, &buffer, &cpu)) {
        struct trace_ring *const ring = find_ring(indexer, buffer, cpu);

        if (ring != NULL) {
            take_ring_chunk(indexer, ring, chunk);
        }
    } else if (chunk->type == KTRACE_CHUNK_HEADER) {
        take_header(indexer, chunk);
    } else if (chunk->type == KTRACE_CHUNK_CODEBOOK) {
        codebook_take(&trace->codebook, chunk);
    } else if (chunk->type == KTRACE_CHUNK_HISTOGRAM || chunk->type == KTRACE_CHUNK_ROWS) {
        take_histogram_chunk(trace, chunk);
    } else if (chunk->type == KTRACE_CHUNK_METADATA &&
               metadata_add(&trace->metadata, chunk->payload, chunk->length, chunk->offset) != 0) {
        notes_damage(&trace->notes, "the metadata at offset %" PRIu64 " has a bad line",
                     chunk->offset);
    }
    trace->complete = chunk->type == KTRACE_CHUNK_END;
}

/* What follows the last whole chunk. The whole records of a cut block still count. */
static void take_tail(struct indexer *indexer, struct window *window, uint64_t offset)
{
    struct trace *const trace = indexer->trace;
    struct chunk chunk;
    const bool is_chunk = chunk_at(window, offset, &chunk);

    if (is_chunk && chunk.cut && chunk.type == KTRACE_CHUNK_BLOCK && !trace->notes.spliced &&
        chunk.length >= sizeof(struct ktrace_block_info)) {
        take_chunk(indexer, &chunk);
    }
    if (offset < trace->size && (trace->complete || (is_chunk && !chunk.cut))) {
        notes_damage(&trace->notes, "skipped the last %" PRIu64 " bytes, from offset %" PRIu64,
                     trace->size - offset, offset);
    }
    if (!trace->has_header && offset != 0) {
        notes_damage(&trace->notes,
                     "the header is missing, so times count from the clock's own zero");
    }
    if (!trace->complete) {
        notes_damage(&trace->notes,
                     "the trace is cut short at offset %" PRIu64 ": whatever followed is "
                     "missing",
                     trace->size);
    }
}

static void check_schemas(struct trace *trace)
{
    for (uint32_t id = 0; id < EVENT_IDS; id++) {
        const struct schema *const schema = trace->metadata.by_id[id];

        if (trace->id_counts[id] != 0 && schema == NULL) {
            notes_damage(&trace->notes, "event %u has no schema, so only its words show", id);
            metadata_add_unknown(&trace->metadata, id);
        } else if (trace->id_counts[id] != 0 && schema->unknown_type != NULL) {
            notes_add(&trace->notes,
                      "%s has a field of the unknown type %s, so not all its fields show",
                      schema->name, schema->unknown_type);
        }
        if (trace->id_counts[id] != 0 && schema != NULL && schema->mistake.size != 0) {
            notes_add(&trace->notes, "%s: %s", schema->name, schema->mistake.data);
        }
    }
}

/* The offsets of a stream's former part mean nothing in the next. */
static void start_part(struct trace *trace)
{
    trace->start = 0;
    trace->size = file_size(trace->fd);
    trace->complete = false;
    ARRAY_FOR (ring, trace->rings) {
        (*ring)->stretches.count = (*ring)->span_blocks.count = 0;
        (*ring)->first_position = (*ring)->position;
        (*ring)->first_ticks = (*ring)->last_ticks;
        (*ring)->clock.first_jump = (*ring)->clock.jumps.count;
        (*ring)->clock.first_highest = (*ring)->clock.highest;
        (*ring)->damage_seen = 0;
    }
    ARRAY_FOR (schema, trace->metadata.schemas) {
        (*schema)->defined_at = 0;
    }
}

bool trace_index(struct trace *trace)
{
    struct indexer indexer = {.trace = trace};
    struct chunk chunk;
    uint64_t offset = 0;

    start_part(trace);
    struct window window = window_on(trace->fd, trace->size, READ_AHEAD);
    for (; !indexer.refused && chunk_search(&window, offset, &chunk); offset = chunk.end) {
        if (chunk.offset != offset) {
            notes_damage(&trace->notes, "skipped %" PRIu64 " bytes at offset %" PRIu64,
                         chunk.offset - offset, offset);
            indexer.skips++;
        }
        take_chunk(&indexer, &chunk);
        progress_show("checking", offset, trace->size);
    }
    if (!indexer.refused) {
        take_tail(&indexer, &window, offset);
    }
    progress_clear();
    window_free(&window);
    symbols_sort(&trace->metadata.symbols);
    check_schemas(trace);
    clock_settle(trace);
    return !indexer.refused;
}
