/* The writer of ring.h. Its fast path is ktrace_reserve() and ktrace_publish() in events.h. */
#include "ring.h"

#include "../base/bytes.h"
#include "../include/internal/events.h"

/* Records keep 48 bits of the clock, which are unambiguous this close to the block's time. */
#define RING_TIME_SPAN ((uint64_t)1 << 47)

static void ring_count(struct ktrace_counter *counter)
{
    const uint32_t low = counter->low + 1;
    const uint32_t high = counter->high_after + (low == 0);

    KTRACE_STORE(counter->high_before, high);
    KTRACE_RELEASE(counter->low, low);
    KTRACE_RELEASE(counter->high_after, high);
}

static inline void ring_start_block(struct ktrace_ring *ring, uint32_t slot, uint32_t sequence,
                                    uint64_t events, uint64_t now)
{
    struct ktrace_block *block = ktrace_ring_slot(ring, slot);

    KTRACE_STORE(block->sequence, 0);
    KTRACE_FENCE(__ATOMIC_RELEASE); /* [intact] */
    KTRACE_STORE(block->fill, sizeof(*block));
    block->time = now;
    block->at.events = events;
    block->at.full = ktrace_counter_read(&ring->full);
    block->at.nested = ktrace_counter_read(&ring->nested);
    KTRACE_RELEASE(block->sequence, sequence); /* [fresh] */
    if (slot >= ring->opened) {
        KTRACE_RELEASE(ring->opened, slot + 1); /* [fresh] */
    }
    KTRACE_RELEASE(ring->head, slot); /* [fresh] */
    ring->block.pointer = block;
    ring->closed = 0;
}

void ktrace_ring_init(struct ktrace_ring *ring, void *blocks, uint32_t slots, uint64_t now)
{
    ktrace_zero(ring, sizeof(*ring));
    ring->room = KTRACE_BLOCK_SIZE;
    ring->block_size = KTRACE_BLOCK_SIZE;
    ring->slots = slots;
    ring->blocks = (uintptr_t)blocks - (uintptr_t)ring;
    ring->tail.sequence = 1;
    ring->tail.fill = sizeof(struct ktrace_block);
    ring_start_block(ring, 0, 1, 0, now);
}

static bool ring_open_block(struct ktrace_ring *ring, uint64_t now)
{
    const struct ktrace_block *last = ring->block.pointer;
    const uint32_t slot = ktrace_ring_next_slot(ring, ring->head);

    if (slot < ring->opened && !KTRACE_LOAD(ring->overwrite)) {
        const uint32_t tail = KTRACE_ACQUIRE(ring->tail.sequence); /* [consumed] */
        if (ktrace_ring_slot(ring, slot)->sequence - tail <= last->sequence - tail) {
            return false;
        }
    }
    ring_start_block(ring, slot, ktrace_next_sequence(last->sequence),
                     last->at.events + (last->fill >> 16), now);
    return true;
}

void ktrace_ring_drop(struct ktrace_ring *ring, uint32_t count)
{
    for (; count > 0; count--) {
        ring->closed = 1;
        ring->deadline = 0;
        ring_count(&ring->full);
    }
}

static uint32_t ring_record_size(uint32_t words)
{
    return 8 * (words + (words < KTRACE_RECORD_LONG ? 1 : 2));
}

/* Stores a record at `fill`, unpublished, and returns the fill after it. */
static inline uint32_t ring_store(struct ktrace_block *block, uint32_t fill, uint32_t id,
                                  const uint64_t *payload, uint32_t words, uint64_t now)
{
    volatile uint64_t *to = (volatile uint64_t *)block + (fill & KTRACE_FILL_BYTES) / 8;

    if (words < KTRACE_RECORD_LONG) {
        *to++ = ktrace_record_header(id, words, now);
    } else {
        *to++ = ktrace_record_header(id, KTRACE_RECORD_LONG, now);
        *to++ = words;
    }
    for (size_t i = words; i > 0; i--) {
        to[i - 1] = payload[i - 1];
    }
    return fill + ring_record_size(words);
}

/* Makes room for a record of `size` bytes after a thread record. Returns the fill, or 0 if full. */
static __attribute__((noinline)) uint32_t
ring_prepare(struct ktrace_ring *ring, const struct ktrace_cpu *cpu, uint32_t size, uint64_t now)
{
    struct ktrace_block *block = ring->block.pointer;
    const uint32_t thread_size = cpu->thread_words > 0 ? ring_record_size(cpu->thread_words) : 0;
    const uint64_t restarted = KTRACE_LOAD(ring->restarted); /* once: another CPU may set it */

    size += restarted != 0 ? ring_record_size(0) : 0;
    /* A loss starts a new block, whose header then says exactly where it happened. */
    if (ring->closed || (uint32_t)block->at.nested != KTRACE_LOAD(ring->nested.low) ||
        (block->fill & KTRACE_FILL_BYTES) + thread_size + size > KTRACE_BLOCK_SIZE ||
        now - block->time + RING_TIME_SPAN >= 2 * RING_TIME_SPAN) {
        if (!ring_open_block(ring, now)) {
            ktrace_ring_drop(ring, 1);
            return 0;
        }
        block = ring->block.pointer;
    }
    ring->deadline = block->time + RING_TIME_SPAN;
    uint32_t fill = block->fill;
    if (thread_size != 0) {
        fill =
            ring_store(block, fill, KTRACE_RECORD_THREAD, &cpu->thread.id, cpu->thread_words, now);
    }
    if (restarted != 0) {
        fill = ring_store(block, fill, KTRACE_RECORD_THREAD, NULL, 0, restarted);
        ring->restarted = 0;
    }
    return fill;
}

void ktrace_ring_write(struct ktrace_ring *ring, struct ktrace_hit *hit)
{
    if (KTRACE_LOAD(ring->room) == 0) {
        ring_count(&ring->nested);
        ring->deadline = 0;
        return;
    }
    KTRACE_STORE(ring->room, 0);
    KTRACE_COMPILER_FENCE();

    /* Read under the guard, so that no NMI can put a later record before this one. */
    const uint64_t now = hit->replayed ? hit->time : ktrace_clock();
    const uint32_t size = ring_record_size(hit->words);
    uint32_t fill = ring->block.pointer->fill;

    if (hit->time == 0) {
        hit->time = now;
    }
    if (now >= ring->deadline || (fill & KTRACE_FILL_BYTES) + size > KTRACE_BLOCK_SIZE) {
        fill = ring_prepare(ring, hit->cpu, size, now);
    }
    if (fill != 0) {
        struct ktrace_block *block = ring->block.pointer;
        fill = ring_store(block, fill, hit->id, hit->payload, hit->words, now);
        KTRACE_RELEASE(block->fill, fill + KTRACE_FILL_EVENT); /* [finished] */
    }
    KTRACE_COMPILER_FENCE();
    KTRACE_STORE(ring->room, KTRACE_BLOCK_SIZE);
}
