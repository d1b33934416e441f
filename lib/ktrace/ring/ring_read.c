/* The reader of ring.h. It also runs on dead machines' memory, so it trusts no length. */
#include "../base/bytes.h"
#include "../include/reader.h"
#include "ring.h"

#define RING_EMPTY_FILL ((uint32_t)sizeof(struct ktrace_block))
#define RING_FOLLOWING UINT32_MAX

uint64_t ktrace_counter_read(const struct ktrace_counter *counter)
{
    const uint32_t older = KTRACE_ACQUIRE(counter->high_after);
    const uint32_t low = KTRACE_ACQUIRE(counter->low);
    const uint32_t newer = KTRACE_LOAD(counter->high_before);

    /* The two differ only around a carry, and `low` shows which side of it was read. */
    return (uint64_t)(low >> 31 && !KTRACE_MUTANT(CARRY_HALF_READ) ? older : newer) << 32 | low;
}

static void ring_raise_drops(struct ktrace_counts *counts, const struct ktrace_counts *least)
{
    if (counts->full < least->full) {
        counts->full = least->full;
    }
    if (counts->nested < least->nested) {
        counts->nested = least->nested;
    }
}

/* Copies a block's header and, unless `records` is NULL, its records. False if it is not whole. */
static bool ring_copy_block(const struct ktrace_ring *ring, uint32_t slot,
                            struct ktrace_block *copy, void *records)
{
    const struct ktrace_block *block = ktrace_ring_slot(ring, slot);
    const uint32_t sequence = KTRACE_ACQUIRE(block->sequence); /* [fresh] */
    const uint32_t fill = KTRACE_ACQUIRE(block->fill);         /* [finished] */
    const uint32_t bytes = fill & KTRACE_FILL_BYTES;

    if (sequence == 0 || bytes < RING_EMPTY_FILL || bytes > ring->block_size) {
        return false;
    }
    ktrace_copy(copy, block, sizeof(*copy));
    copy->sequence = sequence;
    copy->fill = fill;
    if (records != NULL) {
        ktrace_copy(records, block + 1, bytes - RING_EMPTY_FILL);
    }
    KTRACE_FENCE(__ATOMIC_ACQUIRE); /* [intact] */
    return KTRACE_LOAD(block->sequence) == sequence || KTRACE_MUTANT(NO_SECOND_LOOK);
}

void ktrace_ring_end(const struct ktrace_ring *ring, struct ktrace_position *end)
{
    struct ktrace_block head;
    bool whole = false;

    /* Drops first: all those counted then lie before the end. */
    end->at.full = ktrace_counter_read(&ring->full);
    end->at.nested = ktrace_counter_read(&ring->nested);
    /*
     * This repeats only if the writer opens a block meanwhile; ktrace_recover() vets dead rings.
     * After a lap the slot may hold a block that is not yet the head, and a later end would lie
     * before this one.
     */
    while (!whole) {
        end->slot = KTRACE_ACQUIRE(ring->head); /* [fresh] */
        whole =
            ring_copy_block(ring, end->slot, &head, NULL) && KTRACE_LOAD(ring->head) == end->slot;
    }
    end->sequence = head.sequence;
    end->fill = head.fill;
    end->unused = 0;
    end->at.events = head.at.events + (head.fill >> 16);
    ring_raise_drops(&end->at, &head.at);
}

void ktrace_ring_consume(struct ktrace_ring *ring, const struct ktrace_position *position)
{
    ktrace_copy(&ring->tail.at, &position->at, sizeof(position->at));
    ring->tail.fill = position->fill;
    ring->tail.slot = position->slot;
    ring->tail_moves++;
    KTRACE_RELEASE(ring->tail.sequence, position->sequence); /* [consumed] */
    if (position->sequence > ring->pin) {
        KTRACE_STORE(ring->pin, 0);
    }
}

void ktrace_ring_seek(const struct ktrace_ring *ring, struct ktrace_ring_cursor *cursor,
                      struct ktrace_position *end)
{
    ktrace_copy(&cursor->next, &ring->tail, sizeof(cursor->next));
    cursor->slots_left = RING_FOLLOWING;
    cursor->tail_moves = ring->tail_moves;
    if (ktrace_counts_total(&ring->tail.at) >= ktrace_counts_total(&end->at)) {
        ktrace_copy(end, &ring->tail, sizeof(*end));
    }
}

void ktrace_ring_seek_freed(const struct ktrace_ring *ring, struct ktrace_ring_cursor *cursor,
                            const struct ktrace_position *end)
{
    /* Pinned blocks are the first ones. Any others are found by the sweep that follows a miss. */
    ktrace_zero(&cursor->next, sizeof(cursor->next));
    cursor->next.sequence = ring->pin > 0 ? 1 : end->sequence - ring->slots;
    cursor->next.slot = ring->pin > 0 ? 0 : ring->slots;
    cursor->next.fill = RING_EMPTY_FILL;
}

/*
 * Copies the oldest block from cursor->next to `end`. It follows the writer's path while it finds
 * each number where it expects it. After a miss it sweeps the slots once, starting past the end,
 * which is where the oldest survivor is.
 */
static const struct ktrace_block *ring_find_block(const struct ktrace_ring *ring,
                                                  struct ktrace_ring_cursor *cursor,
                                                  const struct ktrace_position *end,
                                                  struct ktrace_block *copy, void *records)
{
    struct ktrace_position *next = &cursor->next;
    const uint32_t opened = KTRACE_ACQUIRE(ring->opened); /* [fresh] */

    if (cursor->slots_left == RING_FOLLOWING) {
        if (next->slot < opened && ring_copy_block(ring, next->slot, copy, records) &&
            copy->sequence == next->sequence) {
            const uint32_t slot = next->slot;
            next->slot = ktrace_ring_next_slot(ring, slot);
            return ktrace_ring_slot(ring, slot);
        }
        cursor->slots_left = ring->slots;
        next->slot = end->slot + 1;
    }
    const uint32_t span = end->sequence - next->sequence;
    while (cursor->slots_left > 0) {
        const uint32_t slot = next->slot < ring->slots ? next->slot : 0;
        next->slot = slot + 1;
        cursor->slots_left--;
        if (slot < opened &&
            KTRACE_LOAD(ktrace_ring_slot(ring, slot)->sequence) - next->sequence <= span &&
            ring_copy_block(ring, slot, copy, records) && copy->sequence - next->sequence <= span) {
            return ktrace_ring_slot(ring, slot);
        }
    }
    return NULL;
}

bool ktrace_ring_read(const struct ktrace_ring *ring, struct ktrace_ring_cursor *cursor,
                      const struct ktrace_position *end, struct ktrace_block_info *info,
                      struct ktrace_ring_piece *piece, void *records)
{
    struct ktrace_position *next = &cursor->next;
    struct ktrace_block copy;

    while ((next->sequence != end->sequence || next->fill != end->fill) &&
           (piece->block = ring_find_block(ring, cursor, end, &copy, records)) != NULL) {
        const bool last = copy.sequence == end->sequence && !KTRACE_MUTANT(LEAVES_OPEN_BLOCK);
        const uint32_t from = copy.sequence == next->sequence ? next->fill : RING_EMPTY_FILL;
        const uint32_t to = last && !KTRACE_MUTANT(READS_PAST_END) ? end->fill : copy.fill;

        ring_raise_drops(&next->at, &copy.at);
        ktrace_copy(&info->at, &next->at, sizeof(info->at));
        info->at.events = copy.at.events + (from >> 16);
        info->events = (uint16_t)((to >> 16) - (from >> 16));
        info->time = copy.time;
        next->at.events = copy.at.events + (to >> 16);
        next->sequence = last ? end->sequence : ktrace_next_sequence(copy.sequence);
        next->fill = last ? end->fill : RING_EMPTY_FILL;
        next->slot = last ? end->slot : next->slot;
        piece->size = (to & KTRACE_FILL_BYTES) - RING_EMPTY_FILL;
        piece->skipped = from >> 16;
        if (to >> 16 > from >> 16) {
            return true;
        }
    }
    return false;
}
