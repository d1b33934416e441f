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
 * A record names its thread and its constant strings by handles, and counts its time from a base.
 * Each block describes these anew, so it can be decoded alone. The fast writers only use what the
 * block already has; the careful one, in ring.c, adds to it and opens blocks.
 *
 * The modes differ only at a block's edge: a circular ring reuses the next slot, and the others do
 * so only once `tail` has passed it. A rewind just moves `tail`, so it needs no help from the
 * writer.
 *
 * Five pairs of barriers make this safe. The code carries their labels.
 *   [finished]  A record is stored before `fill` is released; the reader acquires `fill`.
 *   [fresh]     A block's header is stored before its number is released, and the number before
 *               `head` and `opened`; the reader acquires them.
 *   [intact]    The number is zeroed, and a fence passed, before a slot is reused; the reader
 *               passes a fence between its copy and the second look at the number.
 *   [consumed]  The reader releases `tail` after copying; the writer acquires it before reuse.
 *   [restarted] A restart is counted, and a fence passed, before `window` is zeroed; the writer
 *               passes a fence between opening `window` and a second look at the count.
 */
#ifndef KTRACE_RING_H
#define KTRACE_RING_H

#include "../base/linkage.h"
#include "../include/internal/events.h"

/* Lets the compiler drop a loop over CPUs from a build for one. */
#define KTRACE_CPUS(count) (KTRACE_MAX_CPUS > 1 ? (count) : 1U)

/* One event on its way to the rules and the rings. */
struct ktrace_hit {
    const uint64_t *payload; /* its fixed fields */
    struct ktrace_cpu *cpu;
    struct ktrace_part *parts;
    struct ktrace_thread *subject; /* the thread that it leads with or switches to, or NULL */
    /* Writes what follows the parts, in `room` bytes, as format/encode.h does. May be NULL. */
    uint8_t *(*append)(uint8_t *to, const uint8_t *end, const struct ktrace_hit *hit, size_t room);
    uint16_t id;
    uint16_t size; /* of the payload; for KTRACE_CODE_SWITCH, the state */
    uint8_t code;  /* its record's first byte */
    uint8_t lead;  /* bytes at the payload's start that a handle or a short address stands for */
    uint8_t part_count;
    bool variable; /* its record holds its own length */
    bool replayed; /* it happened earlier, at `time` */
    uint64_t time; /* when it was first written; 0 until then */
};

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
    return slot + 1 < ring->slots       ? slot + 1
           : KTRACE_MUTANT(PIN_IGNORED) ? 0
                                        : KTRACE_LOAD(ring->pin);
}

static inline uint32_t ktrace_next_sequence(uint32_t sequence)
{
    return sequence + 1 != 0 ? sequence + 1 : 1;
}

/*
 * The writer's side, in ring.c; internal/writer.h has its fast half. All but the first and
 * ktrace_ring_restart() run on the ring's CPU, with interrupts masked.
 */
KTRACE_PRIVATE void ktrace_ring_init(struct ktrace_ring *ring, struct ktrace_handles *handles,
                                     uint32_t slots, uint64_t now);
/* Needs the ring entered, and keys in the threads. `running` is NULL where there are no threads. */
KTRACE_PRIVATE void ktrace_ring_write(struct ktrace_ring *ring, const struct ktrace_hit *hit,
                                      struct ktrace_thread *running, uint64_t now);
/* Enters the ring and has its block describe a thread, if that is simple: its handle is free. */
KTRACE_PRIVATE bool ktrace_ring_describe(struct ktrace_ring *ring, struct ktrace_thread *thread);
/* Counts an event that found the ring entered. */
KTRACE_PRIVATE void ktrace_ring_refuse(struct ktrace_ring *ring);
/* Counts events that were lost before they reached this ring, by cause. */
KTRACE_PRIVATE void ktrace_ring_add_losses(struct ktrace_ring *ring,
                                           const struct ktrace_counts *lost, uint64_t now);
/* Has the ring say, before its next event, that tracing came back on. */
KTRACE_PRIVATE void ktrace_ring_restart(struct ktrace_ring *ring, uint64_t now);

/* While it is set, every write is careful, and so makes no unaligned store. */
extern bool ktrace_aligned_only;

/* Copies whole words, and so up to 8 bytes too many. KTRACE_ROOM leaves space for that. */
KTRACE_INLINE void ktrace_copy_words(uint8_t *to, const uint64_t *payload, size_t size)
{
    typedef uintptr_t __attribute__((may_alias)) word;

    /* The first 8 bytes need no test. */
    ktrace_at(to)->word = *(const word *)payload;
    if (sizeof(word) < 8) {
        ktrace_at(to + 4)->word = ((const word *)payload)[1];
    }
    /* Two words are usual enough to be worth a copy with no loop. */
    const bool unrolled = KTRACE_FAST_PATH && sizeof(word) == 8;
    if (unrolled && size > 8) {
        ktrace_at(to + 8)->word = ((const word *)payload)[1];
    }
    for (size_t at = unrolled ? 16 : 8; at < size; at += sizeof(word)) {
        ktrace_at(to + at)->word = *(const word *)((uintptr_t)payload + at);
        KTRACE_COMPILER_FENCE(); /* or compilers call memcpy */
    }
}

#define KTRACE_UNKNOWN_THREAD UINTPTR_MAX

/* Makes the next event name its thread. */
static inline void ktrace_ring_forget_thread(struct ktrace_ring *ring)
{
    ring->thread = KTRACE_UNKNOWN_THREAD;
    KTRACE_STORE(ring->window, 0);
}

/* Sets or clears `ahead`. While it is set, fast writers find the time out of range. */
KTRACE_INLINE void ktrace_ring_flip(struct ktrace_ring *ring, bool ahead)
{
    ring->ahead = ahead;
    ((uint8_t *)&ring->base)[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 7 : 0] ^= 0x80;
}

/* For a switch that the CPU has yet to make. `fill` is the block's, with its record. */
KTRACE_INLINE void ktrace_ring_go_ahead(struct ktrace_ring *ring, uint32_t fill)
{
    ring->handles->thread_fill = fill;
    ktrace_ring_flip(ring, true);
}

/*
 * Tells a ring that its CPU now runs `thread`. A ring that has had an event since the last such
 * call is likely to get more, so it says so at once; any other waits until it has an event.
 */
KTRACE_INLINE void ktrace_ring_follow(struct ktrace_ring *ring, const struct ktrace_thread *thread)
{
    const uint32_t room = ktrace_enter(ring);
    struct ktrace_handles *const handles = ring->handles;
    const uint32_t fill = ring->block->fill;
    const size_t handle = KTRACE_LOAD(thread->handle);

    if (fill != handles->thread_fill && (uint16_t)fill <= room &&
        handles->threads[handle] == thread->key) {
        volatile uint8_t *const to = (uint8_t *)ring->block + (uint16_t)fill;
        ring->thread = handles->threads[handle];
        handles->thread_fill = fill + 2;
        to[0] = KTRACE_CODE_RUNNING;
        to[1] = (uint8_t)handle;
        KTRACE_RELEASE(ring->block->fill, fill + 2); /* [finished] */
        ktrace_leave(ring, KTRACE_ROOM);
        return;
    }
    if (ring->ahead ? ring->thread != thread->key : !KTRACE_MUTANT(OLD_THREAD_STAYS)) {
        ktrace_ring_forget_thread(ring);
    }
    if (ring->ahead) {
        ktrace_ring_flip(ring, false);
    }
    ktrace_leave(ring, room);
}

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

/* A block as ktrace_ring_read() found it. */
struct ktrace_ring_piece {
    const struct ktrace_block *block; /* in the ring, where a writer may reuse it */
    uint32_t size;                    /* of its records */
    uint32_t skipped;                 /* events at their start that lie before the cursor */
};

/*
 * Finds the next surviving events before `end`, and gives their position and count in `info`.
 * Unless `records` is NULL, it copies their block's records there. False when there are no more.
 */
KTRACE_PRIVATE bool ktrace_ring_read(const struct ktrace_ring *ring,
                                     struct ktrace_ring_cursor *cursor,
                                     const struct ktrace_position *end,
                                     struct ktrace_block_info *info,
                                     struct ktrace_ring_piece *piece, void *records);

#endif
