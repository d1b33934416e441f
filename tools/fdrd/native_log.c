#include "native_log.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/report.h"
#include "ktrace/include/reader.h"

#define RING_CHUNK_SIZE (sizeof(struct ktrace_chunk) + sizeof(struct ktrace_ring_info))
#define LARGEST_BLOCK_CHUNK (sizeof(struct ktrace_chunk) + KTRACE_MAX_BLOCK_SIZE)
/* What closing a pass takes. */
#define ENDING_SIZE (RING_CHUNK_SIZE + sizeof(struct ktrace_chunk))

static void put_ring(struct native_log *native, struct ktrace_ring_info ring, uint16_t flags)
{
    ring.flags = flags;
    put_new_chunk(&native->log->pending, KTRACE_CHUNK_RING, &ring, sizeof ring, native->big_endian);
}

static void put_pass_start(struct native_log *native)
{
    struct buffer *out = &native->log->pending;

    put_bytes(out, buffer_text(&native->header), native->header.size);
    put_bytes(out, buffer_text(&native->metadata) + native->metadata_in_file,
              native->metadata.size - native->metadata_in_file);
    native->metadata_in_file = native->metadata.size;
}

static void put_pass_end(struct native_log *native)
{
    put_new_chunk(&native->log->pending, KTRACE_CHUNK_END, "", 0, native->big_endian);
    log_flush(native->log);
}

/* A new file gets a whole pass at once, so that it is readable whenever fdrd is killed. */
static void prepare_file(struct native_log *native)
{
    if (log_length(native->log) > 0 && native->metadata_in_file == 0) {
        log_rotate(native->log); /* it holds another boot */
    }
    if (log_length(native->log) == 0) {
        native->metadata_in_file = 0;
        put_pass_start(native);
        ARRAY_FOR (ring, native->ended) {
            put_ring(native, *ring, 0);
            put_ring(native, *ring, KTRACE_RING_END);
        }
        put_pass_end(native);
    }
}

/* A pass is begun only once it has something to say, so that an idle target adds nothing. */
static void begin_pass(struct native_log *native)
{
    if (!native->in_pass) {
        prepare_file(native);
        put_pass_start(native);
        native->in_pass = true;
    }
}

static void note_ring_end(struct native_log *native, const struct ktrace_ring_info *ended)
{
    native->in_ring = false;
    ARRAY_FOR (ring, native->ended) {
        if (ring->buffer == ended->buffer && ring->cpu == ended->cpu) {
            *ring = *ended;
            return;
        }
    }
    ARRAY_PUSH(native->ended, *ended);
}

static void end_pass(struct native_log *native)
{
    if (native->in_ring) {
        put_ring(native, native->ring, KTRACE_RING_END);
        note_ring_end(native, &native->ring);
    }
    if (native->in_pass) {
        put_pass_end(native);
        native->in_pass = false;
    }
}

/* Moves the open ring on to `at`. All before that counts as consumed in the next file. */
static void advance_ring(struct native_log *native, const struct ktrace_counts *at, uint64_t kept)
{
    const uint64_t passed = ktrace_counts_total(at) - ktrace_counts_total(&native->ring.at);

    native->ring.consumed += passed;
    native->lost += passed - kept;
    native->ring.at = *at;
}

/* Whether a new file could hold this much, after its first pass and inside another. */
static bool fits_a_file(const struct native_log *native, size_t size)
{
    const size_t first_pass = native->header.size + native->metadata.size +
                              2 * RING_CHUNK_SIZE * (native->ended.count + 1) + ENDING_SIZE;

    return native->log->stuck ||
           first_pass + native->header.size + RING_CHUNK_SIZE + size + ENDING_SIZE <=
               native->log->config->max_size;
}

/* Leaves a pass open that `size` more bytes fit in, with any open ring carried over to it. */
static void make_room(struct native_log *native, size_t size)
{
    const bool in_ring = native->in_ring;
    const bool batch = log_has_batch(native->log);

    size += batch ? ENDING_SIZE + RING_CHUNK_SIZE : 0;
    if (batch || !native->in_pass) {
        size += native->header.size + native->metadata.size - native->metadata_in_file;
    }
    const bool full = log_is_full(native->log, size + ENDING_SIZE);
    if (full || batch) {
        end_pass(native);
    }
    if (full) {
        log_rotate(native->log);
    }
    begin_pass(native);
    if (in_ring && !native->in_ring) {
        put_ring(native, native->ring, 0);
        native->in_ring = true;
    }
}

static void take_block(struct native_log *native, const struct chunk *chunk,
                       struct ktrace_block_info block)
{
    make_room(native, chunk_size(chunk));
    put_chunk(&native->log->pending, chunk);
    block.at.events += block.events;
    advance_ring(native, &block.at, block.events);
}

static void take_ring(struct native_log *native, const struct ktrace_ring_info *ring)
{
    /* A ring's end has its room already. */
    if (!(ring->flags & KTRACE_RING_END)) {
        make_room(native, RING_CHUNK_SIZE);
    }
    put_ring(native, *ring, ring->flags);
    if (ring->flags & KTRACE_RING_END) {
        advance_ring(native, &ring->at, 0);
        note_ring_end(native, &native->ring);
    } else {
        native->ring = *ring;
        native->in_ring = true;
    }
}

static void end_histogram(struct native_log *native)
{
    struct buffer *const chunks = &native->histogram;

    if (chunks->size > 0 && fits_a_file(native, chunks->size)) {
        make_room(native, chunks->size);
        put_bytes(&native->log->pending, chunks->data, chunks->size);
    } else if (chunks->size > 0) {
        report(
            "warning: %s: a histogram of %zu bytes does not fit the file's size, and is left out",
            native->log->config->saveto, chunks->size);
    }
    chunks->size = 0;
}

static void take_chunk(void *context, const struct chunk *chunk)
{
    struct native_log *native = context;
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    if (chunk->type != KTRACE_CHUNK_ROWS) {
        end_histogram(native);
    }
    /* The first chunk that is not metadata shows whether the maximum size will do. */
    if (!chunk_describes_trace(chunk) && !native->cramped &&
        !fits_a_file(native, LARGEST_BLOCK_CHUNK)) {
        end_pass(native);
        native->cramped = true;
    }
    if (native->cramped) {
        return;
    }
    if (chunk->type == KTRACE_CHUNK_HEADER) {
        native->big_endian = chunk->big_endian;
        native->header.size = 0;
        put_chunk(&native->header, chunk);
    } else if (chunk_describes_trace(chunk)) {
        if (!memmem(buffer_text(&native->metadata), native->metadata.size, chunk_bytes(chunk),
                    chunk_size(chunk))) {
            put_chunk(&native->metadata, chunk);
        }
    } else if (chunk->type == KTRACE_CHUNK_END) {
        if (native->metadata.size > native->metadata_in_file || log_length(native->log) == 0) {
            make_room(native, 0);
        }
        end_pass(native);
    } else if (chunk_holds(chunk, KTRACE_CHUNK_RING, &ring)) {
        take_ring(native, &ring);
    } else if (chunk_holds(chunk, KTRACE_CHUNK_BLOCK, &block)) {
        take_block(native, chunk, block);
    } else {
        put_chunk(&native->histogram, chunk);
    }
}

struct chunk_sink native_log_sink(struct native_log *native)
{
    return (struct chunk_sink){take_chunk, native};
}

void native_log_reset(struct native_log *native)
{
    buffer_free(&native->header);
    buffer_free(&native->metadata);
    buffer_free(&native->histogram);
    free(native->ended.items);
    *native = (struct native_log){.log = native->log};
}
