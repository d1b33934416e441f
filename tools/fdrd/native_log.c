#include "native_log.h"

#include <stdlib.h>
#include <string.h>

#define RING_CHUNK_SIZE (sizeof(struct ktrace_chunk) + sizeof(struct ktrace_ring_info))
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
        native->has_blocks = false;
        put_pass_start(native);
        ARRAY_FOR (ring, native->ended) {
            put_ring(native, *ring, 0);
            put_ring(native, *ring, KTRACE_RING_END);
        }
        put_pass_end(native);
        native->preamble_size = log_length(native->log);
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

/* Metadata may be most of a small maximum size, and must not leave the files without events. */
static bool is_full(const struct native_log *native, size_t more)
{
    const struct log *log = native->log;
    return native->has_blocks && log_is_full(log, more + ENDING_SIZE) &&
           log_length(log) + more - native->preamble_size > log->config->max_size / 2;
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
    const bool full = is_full(native, size);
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
    native->has_blocks = true;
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

static void take_chunk(void *context, const struct chunk *chunk)
{
    struct native_log *native = context;
    struct ktrace_ring_info ring;
    struct ktrace_block_info block;

    if (chunk->type == KTRACE_CHUNK_HEADER) {
        native->big_endian = chunk->big_endian;
        native->header.size = 0;
        put_chunk(&native->header, chunk);
    } else if (chunk->type == KTRACE_CHUNK_METADATA) {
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
        /* A histogram's rows stay in the file that describes them. */
        if (chunk->type != KTRACE_CHUNK_ROWS) {
            make_room(native, chunk_size(chunk));
        }
        put_chunk(&native->log->pending, chunk);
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
    free(native->ended.items);
    *native = (struct native_log){.log = native->log};
}
