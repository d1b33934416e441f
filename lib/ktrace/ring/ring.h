/*
 * The per-CPU ring: an array of slots that hold numbered blocks.
 *
 *      pinned          reused in a circle
 *   ┌────┬────┐┌────┬────┬────┬────┬────┐
 *   │  1 │  2 ││ 58 │ 59 │ 55 │ 56 │ 57 │     sequence numbers
 *   └────┴────┘└────┴────┴────┴────┴────┘
 *     tail       pin  head
 *
 * Masking interrupts leaves each ring one writer, so a record costs no atomic instruction: it is
 * published by one release store of its block's `fill`. A reader copies a block and then checks
 * that its number did not change. Reserve-and-commit would spare the masking, but needs a
 * compare-and-swap and puts records out of time order. An NMI that lands inside the writer finds
 * `room` at 0, and its event is counted as dropped.
 *
 * The modes differ only at a block's edge: a circular ring reuses the next slot, and the others do
 * so only once `tail` has passed it. A rewind just moves `tail`, so it needs no help from the
 * writer.
 *
 * Four pairs of barriers make this safe. The code carries their labels.
 *   [finished]  A record is stored before `fill` is released; the reader acquires `fill`.
 *   [fresh]     A block's header is stored before its number is released, and the number before
 *               `head` and `opened`; the reader acquires them.
 *   [intact]    The number is zeroed, and a fence passed, before a slot is reused; the reader
 *               passes a fence between its copy and the second look at the number.
 *   [consumed]  The reader releases `tail` after copying; the writer acquires it before reuse.
 */
#ifndef KTRACE_RING_H
#define KTRACE_RING_H

#include <stdbool.h>

#include "../base/linkage.h"
#include "../include/internal/atomics.h"
#include "../include/internal/layout.h"

/* Lets the compiler drop a loop over CPUs from a build for one. */
#define KTRACE_CPUS(count) (KTRACE_MAX_CPUS > 1 ? (count) : 1U)

/* Written by its CPU alone, but for `instances`. */
struct ktrace_cpu {
    struct ktrace_thread_record thread;
    uint32_t thread_words; /* 0 until there is a thread */
    uint32_t instances;    /* those that have a ring for this CPU, and want its events */
    uint32_t index;
    uint32_t trigger_depth;
    uintptr_t saved_interrupts; /* of the event being dispatched */
    uint64_t last_clock;
    uint64_t masked_since;
    uintptr_t masked_at;
} __attribute__((aligned(KTRACE_MAX_CPUS > 1 ? 128 : 8)));

/* One event on its way to the rings, the filters and the triggers. */
struct ktrace_hit {
    const uint64_t *payload;
    struct ktrace_cpu *cpu;
    uint32_t id;
    uint32_t words;
    uint64_t time; /* when it was first written; 0 until then */
    bool replayed; /* it happened earlier, at `time` */
};

static inline void ktrace_hit_init(struct ktrace_hit *hit, struct ktrace_cpu *cpu, uint32_t id,
                                   const uint64_t *payload, uint32_t words)
{
    hit->payload = payload;
    hit->cpu = cpu;
    hit->id = id;
    hit->words = words;
    hit->time = 0;
    hit->replayed = false;
}

static inline struct ktrace_block *ktrace_ring_slot(const struct ktrace_ring *ring, uint32_t slot)
{
    return (struct ktrace_block *)((uintptr_t)ring + (size_t)ring->blocks +
                                   (size_t)slot * ring->block_size);
}

static inline struct ktrace_ring *ktrace_buffer_ring(const struct ktrace_buffer *buffer, size_t cpu)
{
    return (struct ktrace_ring *)(uintptr_t)(buffer + 1) + cpu;
}

static inline uint32_t ktrace_ring_next_slot(const struct ktrace_ring *ring, uint32_t slot)
{
    return slot + 1 < ring->slots ? slot + 1 : KTRACE_LOAD(ring->pin);
}

static inline uint32_t ktrace_next_sequence(uint32_t sequence)
{
    return sequence + 1 != 0 ? sequence + 1 : 1;
}

/* Payload words of the record at `record`; *header_words is 2 for the long form. */
static inline size_t ktrace_record_words(const uint64_t *record, size_t *header_words)
{
    const uint32_t words = (uint32_t)record[0] >> KTRACE_RECORD_WORDS_SHIFT & KTRACE_RECORD_LONG;
    *header_words = words == KTRACE_RECORD_LONG ? 2 : 1;
    return words == KTRACE_RECORD_LONG ? (uint16_t)record[1] : words;
}

/* The writer's side, in ring.c. Writes and drops run on the ring's CPU, interrupts masked. */
KTRACE_PRIVATE void ktrace_ring_init(struct ktrace_ring *ring, void *blocks, uint32_t slots,
                                     uint64_t now);
KTRACE_PRIVATE void ktrace_ring_write(struct ktrace_ring *ring, struct ktrace_hit *hit);
KTRACE_PRIVATE void ktrace_ring_drop(struct ktrace_ring *ring, uint32_t count);

/* The reader's side, in ring_read.c. These run on any CPU, one at a time. */
struct ktrace_ring_cursor;
KTRACE_PRIVATE uint64_t ktrace_counter_read(const struct ktrace_counter *counter);
KTRACE_PRIVATE void ktrace_ring_end(const struct ktrace_ring *ring, struct ktrace_position *end);
KTRACE_PRIVATE void ktrace_ring_consume(struct ktrace_ring *ring,
                                        const struct ktrace_position *position);

/* Starts at the tail. An `end` that the tail has passed moves up to it. */
KTRACE_PRIVATE void ktrace_ring_seek(const struct ktrace_ring *ring,
                                     struct ktrace_ring_cursor *cursor,
                                     struct ktrace_position *end);

/* Moves the cursor back to the oldest block that is still there, consumed or not. */
KTRACE_PRIVATE void ktrace_ring_seek_freed(const struct ktrace_ring *ring,
                                           struct ktrace_ring_cursor *cursor,
                                           const struct ktrace_position *end);

/*
 * Gives the next surviving events before `end`: their position and count in `info` and, unless
 * `records` is NULL, their records. Returns the records' size, or 0 when there are no more.
 */
KTRACE_PRIVATE size_t ktrace_ring_read(const struct ktrace_ring *ring,
                                       struct ktrace_ring_cursor *cursor,
                                       const struct ktrace_position *end,
                                       struct ktrace_block_info *info, uint64_t *records);

#endif
