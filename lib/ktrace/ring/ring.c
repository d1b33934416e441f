/* The careful writer of ring.h. It makes one attempt in the open block, and one in a new one. */
#include "ring.h"

#include "../base/assert.h"
#include "../base/bytes.h"
#include "../format/encode.h"

#define RING_FREE_SLOT UINTPTR_MAX
#define RING_PROBES 8U /* handles to try for a thread before one is taken from another */

/* Keeping rare work out of line saves instructions, but its frame costs stack. */
#if KTRACE_FAST_PATH
#define RING_APART static __attribute__((noinline))
#else
#define RING_APART KTRACE_INLINE
#endif

bool ktrace_aligned_only;

/* The threads' keys and then the constants, as one table. */
static volatile uintptr_t *ring_slots(struct ktrace_handles *handles)
{
    return (volatile uintptr_t *)handles;
}

static void ring_fill_slot(struct ktrace_handles *handles, uint32_t slot, uintptr_t value)
{
    if (ring_slots(handles)[slot] == RING_FREE_SLOT) {
        handles->in_use[handles->used++] = (uint8_t)slot;
    }
    ring_slots(handles)[slot] = value;
}

static void ring_set_counter(struct ktrace_counter *counter, uint64_t value)
{
    KTRACE_STORE(counter->high_before, (uint32_t)(value >> 32));
    KTRACE_RELEASE(counter->low, (uint32_t)value);
    KTRACE_RELEASE(counter->high_after, (uint32_t)(value >> 32));
}

static void ring_count(struct ktrace_ring *ring, struct ktrace_counter *counter, uint64_t count)
{
    const uint64_t total = ktrace_counter_read(counter) + count;

    ring_set_counter(counter, KTRACE_MUTANT(NO_CARRY) ? (uint32_t)total : total);
    KTRACE_STORE(ring->window, 0);
}

static void ring_start_block(struct ktrace_ring *ring, uint32_t slot, uint32_t sequence,
                             uint64_t events, uint64_t now)
{
    struct ktrace_block *block = ktrace_ring_slot(ring, slot);
    struct ktrace_handles *const handles = ring->handles;

    if (KTRACE_MUTANT(NUMBER_STANDS)) {
        KTRACE_STORE(block->at.events, events);
    } else {
        KTRACE_STORE(block->sequence, 0);
    }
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
    ring->block = block;
    ring->base = now;
    ring->closed = 0;
    ring->thread = 0;
    for (size_t i = KTRACE_MUTANT(HANDLES_OUTLIVE_BLOCK) ? 0 : handles->used; i > 0; i--) {
        ring_slots(handles)[handles->in_use[i - 1]] = RING_FREE_SLOT;
    }
    handles->used = 0;
}

void ktrace_ring_init(struct ktrace_ring *ring, struct ktrace_handles *handles, uint32_t slots,
                      uint64_t now)
{
    ktrace_zero(ring, sizeof(*ring));
    ring->room = KTRACE_ROOM;
    ring->bit = 1;
    ring->block_size = KTRACE_BLOCK_SIZE;
    ring->slots = slots;
    ring->handles = handles;
    ring->blocks = (uintptr_t)(handles + 1) - (uintptr_t)ring;
    ring->tail.sequence = 1;
    ring->tail.fill = sizeof(struct ktrace_block);
    handles->thread_fill = handles->restarts = handles->used = 0;
    for (size_t i = 0; i < KTRACE_THREAD_HANDLES + KTRACE_CONSTANT_HANDLES; i++) {
        ring_slots(handles)[i] = RING_FREE_SLOT;
    }
    ring_start_block(ring, 0, 1, 0, now);
}

/* `missed` events are counted as overwritten before it. */
static bool ring_open_block(struct ktrace_ring *ring, uint64_t missed, uint64_t now)
{
    const struct ktrace_block *last = ring->block;
    const uint32_t slot = ktrace_ring_next_slot(ring, ring->head);

    if ((slot < ring->opened || KTRACE_MUTANT(OLD_BLOCKS_UNREAD)) &&
        !KTRACE_LOAD(ring->overwrite)) {
        const uint32_t tail = KTRACE_ACQUIRE(ring->tail.sequence); /* [consumed] */
        if (ktrace_ring_slot(ring, slot)->sequence - tail <= last->sequence - tail &&
            !KTRACE_MUTANT(TAIL_IGNORED)) {
            return false;
        }
    }
    ring_start_block(ring, slot, ktrace_next_sequence(last->sequence),
                     last->at.events + (last->fill >> 16) + missed, now);
    return true;
}

static void ring_drop(struct ktrace_ring *ring, uint64_t count)
{
    ring->closed = !KTRACE_MUTANT(SLIPS_IN_AFTER_DROP);
    ring->handles->thread_fill = ring->block->fill; /* its handles may never have been published */
    ring_count(ring, &ring->full, KTRACE_MUTANT(DROPS_UNCOUNTED) ? 0 : count);
}

void ktrace_ring_refuse(struct ktrace_ring *ring)
{
    ring_count(ring, &ring->nested, !KTRACE_MUTANT(NESTED_UNCOUNTED));
}

void ktrace_ring_add_losses(struct ktrace_ring *ring, const struct ktrace_counts *lost,
                            uint64_t now)
{
    const bool unplaced = lost->events != 0 && !ring_open_block(ring, lost->events, now);

    if (unplaced || lost->full != 0) {
        ring_drop(ring, lost->full + (unplaced ? lost->events : 0));
    }
    ring_count(ring, &ring->nested, lost->nested);
}

void ktrace_ring_restart(struct ktrace_ring *ring, uint64_t now)
{
    ring_set_counter(&ring->restart_time, now);
    KTRACE_RELEASE(ring->restarts, KTRACE_LOAD(ring->restarts) + 1);
    KTRACE_FENCE(__ATOMIC_SEQ_CST); /* [restarted] */
    KTRACE_STORE(ring->window, 0);
}

/* While another CPU is halfway through storing a later one, the event's own time stands in. */
static uint64_t ring_restart_time(const struct ktrace_ring *ring, uint64_t now)
{
    const uint32_t high = KTRACE_ACQUIRE(ring->restart_time.high_after);
    const uint32_t low = KTRACE_ACQUIRE(ring->restart_time.low);

    return high == KTRACE_LOAD(ring->restart_time.high_before) ? (uint64_t)high << 32 | low : now;
}

static const uint8_t *ring_block_end(const struct ktrace_ring *ring)
{
    return (const uint8_t *)ring->block + KTRACE_BLOCK_SIZE;
}

/* Gives a thread its handle in this block, and describes it at `to` if that is new. */
static uint8_t *ring_name_thread(struct ktrace_ring *ring, uint8_t *to,
                                 struct ktrace_thread *thread, uint8_t *handle)
{
    const volatile uintptr_t *const keys = ring_slots(ring->handles);
    const uintptr_t key = KTRACE_LOAD(thread->key);
    const uint32_t last = (KTRACE_LOAD(thread->handle) + RING_PROBES - 1) % KTRACE_THREAD_HANDLES;
    uint32_t slot = (last - (RING_PROBES - 1)) % KTRACE_THREAD_HANDLES;

    while (keys[slot] != key && keys[slot] != RING_FREE_SLOT && slot != last) {
        slot = (slot + 1) % KTRACE_THREAD_HANDLES;
    }
    KTRACE_STORE(thread->handle, slot);
    *handle = (uint8_t)slot;
    if (keys[slot] == key) {
        return to;
    }
    /* Another CPU may just have taken the key away, and 0 must match no thread. */
    ring_fill_slot(ring->handles, slot, key != 0 ? key : RING_FREE_SLOT - 1);
    const size_t left = (size_t)(ring_block_end(ring) - to);
    return left > KTRACE_LONGEST_THREAD ? ktrace_encode_thread(to, slot, thread) : to + left;
}

static size_t ring_least_size(const struct ktrace_part *part)
{
    return part->kind == KTRACE_PART_STRING ? KTRACE_LEAST_STRING
           : part->kind == KTRACE_PART_RAW  ? part->size
                                            : KTRACE_LEAST_PART;
}

/*
 * Gives each constant string of an event its handle, and describes those that are new while `room`
 * lasts. Any other is stored in the event itself.
 */
static uint8_t *ring_name_constants(struct ktrace_ring *ring, uint8_t *to,
                                    const struct ktrace_hit *hit, size_t *room)
{
    const volatile uintptr_t *const texts = ring_slots(ring->handles) + KTRACE_THREAD_HANDLES;

    for (size_t i = 0; i < hit->part_count; i++) {
        struct ktrace_part *const part = &hit->parts[i];
        uint32_t slot = ktrace_constant_home(part->data);

        part->handle = KTRACE_NO_HANDLE;
        if (part->kind != KTRACE_PART_CONSTANT || part->data == NULL) {
            continue;
        }
        slot ^= texts[slot] != (uintptr_t)part->data && texts[slot] != RING_FREE_SLOT;
        if (texts[slot] != (uintptr_t)part->data) {
            const volatile char *const text = part->data;
            size_t size = 0;
            while (size < *room && text[size] != '\0') {
                size++;
            }
            for (const struct ktrace_part *earlier = hit->parts; earlier != part; earlier++) {
                size = earlier->handle == slot ? *room : size;
            }
            if (size + KTRACE_LEAST_PART > *room) {
                continue;
            }
            *room -= size + 6;
            ring_fill_slot(ring->handles, KTRACE_THREAD_HANDLES + slot, (uintptr_t)part->data);
            to = ktrace_encode_constant(to, ring_block_end(ring), slot, part->data);
        }
        part->handle = (uint8_t)slot;
    }
    return to;
}

/* What follows the header of an event of variable length. `room` is beyond the parts' least. */
static uint8_t *ring_put_parts(uint8_t *to, const uint8_t *end, const struct ktrace_hit *hit,
                               size_t room)
{
    for (size_t i = 0; i < hit->part_count; i++) {
        const struct ktrace_part *const part = &hit->parts[i];
        const uint8_t *const start = to;

        room += ring_least_size(part);
        to = ktrace_encode_part(to, end, part, room);
        room -= (size_t)(to - start);
    }
    return hit->append != NULL ? hit->append(to, end, hit, room) : to;
}

/* Writes the event's record and its constants. `header` is its ticks times 256, plus its subject's
 * handle. */
RING_APART uint8_t *ring_put_event(struct ktrace_ring *ring, uint8_t *to,
                                   const struct ktrace_hit *hit, uint32_t header)
{
    const uint8_t *const end = ring_block_end(ring);
    size_t room = KTRACE_MAX_PAYLOAD - hit->size;
    const uint32_t handle = header & 0xff;

    if (hit->part_count != 0) {
        for (size_t i = 0; i < hit->part_count; i++) {
            room -= ring_least_size(&hit->parts[i]);
        }
        to = ring_name_constants(ring, to, hit, &room);
    }
    to = ktrace_encode_number(to, end, header - handle + hit->code, KTRACE_HEADER_SIZE);
    if (hit->code == KTRACE_CODE_SWITCH) {
        ring->thread = ring->handles->threads[handle];
        return ktrace_encode_number(to, end, hit->size * KTRACE_HANDLE_LIMIT + handle, 2);
    }
    if (KTRACE_MAX_EVENTS > KTRACE_SHORT_IDS && hit->code == KTRACE_CODE_WIDE) {
        to = ktrace_encode_number(to, end, hit->id, 2);
    }
    uint8_t *const length = to;
    to = hit->variable ? ktrace_encode_byte(to, end, 0) : to;
    if (hit->subject != NULL) {
        to = ktrace_encode_byte(to, end, handle);
    } else if (KTRACE_FUNCTIONS && hit->lead != 0) {
        to = ktrace_encode_number(to, end, (uint32_t)hit->payload[0], KTRACE_FUNCTION_SIZE);
    }
    to = ktrace_encode_bytes(to, end, (const uint8_t *)hit->payload + hit->lead,
                             (size_t)hit->size - hit->lead);
    return hit->variable ? ktrace_encode_length(ring_put_parts(to, end, hit, room), end, length)
                         : to;
}

/* Writes all that the event needs, unpublished. If that fails, the block must be closed. */
static uint8_t *ring_attempt(struct ktrace_ring *ring, const struct ktrace_hit *hit,
                             struct ktrace_thread *running, uint64_t now)
{
    const uint8_t *const end = ring_block_end(ring);
    uint8_t *to = (uint8_t *)ring->block + (ring->block->fill & KTRACE_FILL_BYTES);

    if (running != NULL && (ring->thread != running->key || ring->thread == 0)) {
        uint8_t handle = 0;
        to = ring_name_thread(ring, to, running, &handle);
        to = ktrace_encode_number(to, end, (uint32_t)handle << 8 | KTRACE_CODE_RUNNING, 2);
        ring->thread = ring->handles->threads[handle];
    }
    if (ring->handles->restarts != (uint16_t)KTRACE_LOAD(ring->restarts)) {
        to = ktrace_encode_time(to, end, KTRACE_CODE_RESTART, ring_restart_time(ring, now));
    }
    if (now - ring->base >= KTRACE_TIME_SPAN && !KTRACE_MUTANT(TIME_NEVER_RUNS_OUT)) {
        to = ktrace_encode_time(to, end, KTRACE_CODE_TIME, now);
        ring->base = now;
    }
    const uint32_t ticks = (uint32_t)(now - ring->base);
    if (hit->variable || hit->subject != NULL || hit->code == KTRACE_CODE_WIDE ||
        ktrace_aligned_only || end - to < KTRACE_HEADER_SIZE + hit->size + 8) {
        uint8_t handle = 0;
        to = hit->subject != NULL ? ring_name_thread(ring, to, hit->subject, &handle) : to;
        return ring_put_event(ring, to, hit, ticks << 8 | handle);
    }
    ktrace_store_32(to, ticks << 8 | hit->code);
    ktrace_copy_words(to + KTRACE_HEADER_SIZE, hit->payload, hit->size);
    return to + KTRACE_HEADER_SIZE + hit->size;
}

bool ktrace_ring_describe(struct ktrace_ring *ring, struct ktrace_thread *thread)
{
    const uint32_t room = ktrace_enter(ring);
    const uint32_t used = (uint16_t)ring->block->fill;
    struct ktrace_handles *const handles = ring->handles;
    const size_t handle = KTRACE_LOAD(thread->handle);
    const uintptr_t key = KTRACE_LOAD(thread->key);

    if (used + KTRACE_LONGEST_THREAD >= room || ring->closed || key == 0 ||
        handles->threads[handle] != RING_FREE_SLOT) {
        ktrace_leave(ring, room);
        return false;
    }
    handles->threads[handle] = key;
    handles->in_use[handles->used++] = (uint8_t)handle;
    const uint8_t *const end =
        ktrace_encode_thread((uint8_t *)ring->block + used, (uint32_t)handle, thread);
    struct ktrace_block *const block = ring->block;
    KTRACE_RELEASE(block->fill, (block->fill & ~KTRACE_FILL_BYTES) + /* [finished] */
                                    (uint32_t)(end - (uint8_t *)block));
    ktrace_leave(ring, KTRACE_ROOM);
    return true;
}

static bool ring_had_nested(const struct ktrace_ring *ring)
{
    return (uint32_t)ring->block->at.nested != KTRACE_LOAD(ring->nested.low);
}

void ktrace_ring_write(struct ktrace_ring *ring, const struct ktrace_hit *hit,
                       struct ktrace_thread *running, uint64_t now)
{
    const uint32_t restarts = KTRACE_ACQUIRE(ring->restarts);
    const uint32_t least = (ring->block->fill & KTRACE_FILL_BYTES) + KTRACE_HEADER_SIZE +
                           (hit->code == KTRACE_CODE_SWITCH ? 2U : (uint32_t)hit->size - hit->lead);
    const uint8_t *to = NULL;

    KTRACE_ASSERT(ring->room == 0 || KTRACE_MUTANT(NO_GUARD));
    if (ring->ahead) {
        ktrace_ring_flip(ring, false);
    }
    /* A loss starts a new block, whose header then says exactly where it happened. */
    for (bool fresh = ring->closed || ring_had_nested(ring) ||
                      (least > KTRACE_ROOM && ring->block->fill >= KTRACE_FILL_EVENT);
         ; fresh = true) {
        if (!fresh || ring_open_block(ring, 0, now)) {
            to = ring_attempt(ring, hit, running, now);
            if (to != ring_block_end(ring)) {
                break;
            }
        }
        if (fresh) {
            ring_drop(ring, 1);
            return;
        }
    }
    struct ktrace_block *const block = ring->block;
    const uint32_t fill = (block->fill & ~KTRACE_FILL_BYTES) + (uint32_t)(to - (uint8_t *)block);
    KTRACE_RELEASE(block->fill, fill + KTRACE_FILL_EVENT); /* [finished] */
    ring->handles->restarts = (uint16_t)restarts;
    if (hit->code == KTRACE_CODE_SWITCH) {
        ktrace_ring_go_ahead(ring, block->fill);
    }
    if (KTRACE_LOAD(ring->window) == 0 && !ktrace_aligned_only) {
        KTRACE_STORE(ring->window, KTRACE_TIME_SPAN);
        KTRACE_FENCE(__ATOMIC_SEQ_CST); /* [restarted] */
        if (KTRACE_LOAD(ring->restarts) != restarts || ring_had_nested(ring)) {
            KTRACE_STORE(ring->window, 0);
        }
    }
}
