/* The fast half of the ring's writer (ring.h), which is compiled into each event's own writer. */
#ifndef KTRACE_WRITER_H
#define KTRACE_WRITER_H

#include "../port.h"
#include "atomics.h"
#include "layout.h"

#if KTRACE_CLOCK_BITS == 64
KTRACE_INLINE uint64_t ktrace_clock(void)
{
    return ktrace_port_clock();
}
#else
KTRACE_EXTERN uint64_t ktrace_clock(void);
#endif

/* Compilers split a store to one of these into bytes where the target needs that. */
struct __attribute__((packed, may_alias)) ktrace_unaligned {
    __extension__ union __attribute__((packed)) {
        uint16_t half;
        uint32_t whole;
        uint64_t wide;
        uintptr_t word;
    };
};

KTRACE_INLINE struct ktrace_unaligned *ktrace_at(void *place)
{
    return (struct ktrace_unaligned *)place;
}

KTRACE_INLINE void ktrace_store_16(uint8_t *to, uint32_t value)
{
    ktrace_at(to)->half = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
                              ? (uint16_t)value
                              : (uint16_t)((value & 0xff) << 8 | (value >> 8 & 0xff));
}

KTRACE_INLINE void ktrace_store_32(uint8_t *to, uint32_t value)
{
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    ktrace_at(to)->whole = value;
#else
    ktrace_store_16(to, value);
    ktrace_store_16(to + 2, value >> 16);
#endif
}

/* This CPU's ring. Byte arithmetic lets the compiler fold the table's address into the load. */
KTRACE_INLINE struct ktrace_ring *ktrace_route(struct ktrace_ring *const *routes)
{
    const uintptr_t cpu = KTRACE_MAX_CPUS > 1 ? ktrace_port_cpu() : 0;

    return *(struct ktrace_ring *const volatile *)((uintptr_t)routes + sizeof(void *) * cpu);
}

/* Keeps NMIs out of the ring. Returns what ktrace_leave() puts back: 0 if this is such an NMI. */
KTRACE_INLINE uint32_t ktrace_enter(struct ktrace_ring *ring)
{
    const uint32_t room = KTRACE_LOAD(ring->room);

    if (!KTRACE_MUTANT(NO_GUARD)) {
        KTRACE_STORE(ring->room, 0);
    }
    KTRACE_COMPILER_FENCE();
    return room;
}

KTRACE_INLINE void ktrace_leave(struct ktrace_ring *ring, uint32_t room)
{
    KTRACE_COMPILER_FENCE();
    KTRACE_STORE(ring->room, room);
}

/* Keeps a compiler from merging two paths that give up, at the price of a move in the usual one. */
#define KTRACE_KEEP_APART() __asm__ __volatile__("")

struct ktrace_reservation {
    uint8_t *payload;
    uint32_t room;
    uint32_t step; /* what the record adds to its block's fill */
#ifndef __x86_64__
    struct ktrace_block *block;
    uint32_t fill; /* with the record */
#endif
};

/*
 * Whatever is unusual (a full block, a nested writer, a long pause, another thread) fails one of
 * two tests. This is the first: whether a header and `size` bytes fit in an entered ring.
 */
KTRACE_INLINE bool ktrace_find_room(struct ktrace_reservation *reservation,
                                    const struct ktrace_ring *ring, uint32_t size)
{
    const uint32_t room = reservation->room + (KTRACE_MUTANT(OVERRUN) ? 16 : 0);

    reservation->step = KTRACE_FILL_EVENT + KTRACE_HEADER_SIZE + size;
#ifdef __x86_64__
    /* Registers are few here, so only the record's place stays in one. */
    const size_t start = ktrace_at(ring->block)->half;
    const size_t excess = __builtin_constant_p(size) && KTRACE_HEADER_SIZE + size <= KTRACE_SLACK
                              ? 0
                              : KTRACE_HEADER_SIZE + size - (size_t)KTRACE_SLACK;
    if (!KTRACE_LIKELY(start + excess <= room)) {
        return false;
    }
    uint8_t *record = (uint8_t *)ring->block + start;
    __asm__("" : "+r"(record)); /* or compilers work the address out more than once */
    reservation->payload = record + KTRACE_HEADER_SIZE;
    reservation->room = KTRACE_ROOM;
#else
    reservation->block = ring->block;
    reservation->fill = reservation->block->fill + reservation->step;
    if (!KTRACE_LIKELY((uint16_t)reservation->fill <= room)) {
        return false;
    }
    uint8_t *end = (uint8_t *)reservation->block + (uint16_t)reservation->fill;
#ifdef __aarch64__
    __asm__("add %0, %1, %w2, uxth" : "=r"(end) : "r"(reservation->block), "r"(reservation->fill));
#else
    __asm__("" : "+r"(end));
#endif
    reservation->payload = end - size;
#endif
    return true;
}

/* The second: whether the time fits a header, which it then writes. */
KTRACE_INLINE bool ktrace_stamp(const struct ktrace_reservation *reservation,
                                const struct ktrace_ring *ring, uint64_t now, uint32_t id)
{
    const uint64_t ticks = now - ring->base;

    if (!KTRACE_LIKELY(ticks < ring->window)) {
        return false;
    }
#ifdef __x86_64__
    /* Two stores and no shift. The last byte lands in the payload, which is stored later. */
    *(volatile uint8_t *)(reservation->payload - 4) = (uint8_t)id;
    ((volatile struct ktrace_unaligned *)(reservation->payload - 3))->whole = (uint32_t)ticks;
#else
    ktrace_store_32(reservation->payload - KTRACE_HEADER_SIZE, ((uint32_t)ticks << 8) + id);
#endif
    if (KTRACE_MUTANT(PUBLISHED_EARLY)) {
        KTRACE_STORE(ring->block->fill, ring->block->fill + reservation->step);
        KTRACE_COMPILER_FENCE();
        KTRACE_STORE(ring->block->fill, ring->block->fill - reservation->step);
    }
    return true;
}

/* Enters the ring and begins a record. If it is true, publish the record or give it up. */
KTRACE_INLINE bool ktrace_reserve(struct ktrace_reservation *reservation, struct ktrace_ring *ring,
                                  uint32_t id, uint32_t size)
{
    const uint32_t room = reservation->room = ktrace_enter(ring);

    if (!ktrace_find_room(reservation, ring, size)) {
        ktrace_leave(ring, room);
        return false;
    }
    /* The clock is read inside, so that no NMI can put a later record before this one. */
    if (!ktrace_stamp(reservation, ring, ktrace_clock(), id)) {
        ktrace_leave(ring, reservation->room);
        KTRACE_KEEP_APART();
        return false;
    }
    return true;
}

KTRACE_INLINE void ktrace_publish(const struct ktrace_reservation *reservation,
                                  struct ktrace_ring *ring)
{
#ifdef __x86_64__
    /* Every store of this architecture is a release. */
    __asm__ __volatile__("addl %1, %0"
                         : "+m"(ring->block->fill)
                         : "ir"(reservation->step)
                         : "memory", "cc");
#else
    KTRACE_RELEASE(reservation->block->fill, reservation->fill); /* [finished] */
#endif
    ktrace_leave(ring, reservation->room);
}

KTRACE_INLINE void ktrace_give_up(const struct ktrace_reservation *reservation,
                                  struct ktrace_ring *ring)
{
    ktrace_leave(ring, reservation->room);
}

/* The parts of a payload that follow its fixed fields. Each is false if the careful path is due. */

/* Where a record's strings must stop, but for 4 bytes: so that it fits, and its length does. */
KTRACE_INLINE const uint8_t *ktrace_record_limit(const struct ktrace_reservation *reservation,
                                                 const struct ktrace_ring *ring)
{
    const uint8_t *const block_limit = (const uint8_t *)ring->block + KTRACE_BLOCK_SIZE - 8;
    const uint8_t *const length_limit =
        reservation->payload +
        (KTRACE_MAX_PAYLOAD < KTRACE_VARIABLE ? KTRACE_MAX_PAYLOAD - 4 : 248);

    return block_limit < length_limit ? block_limit : length_limit;
}

KTRACE_INLINE bool ktrace_copy_character(uint8_t *to, const char *text, size_t index)
{
    const char character = text[index];

    ((volatile uint8_t *)to)[index] = (uint8_t)character;
    return character == '\0';
}

KTRACE_INLINE bool ktrace_step(uint8_t **to, size_t size)
{
    *to += size;
    __asm__("" : "+r"(*to));
    return true;
}

KTRACE_INLINE bool ktrace_put_string(uint8_t **to, const struct ktrace_reservation *reservation,
                                     const struct ktrace_ring *ring, const char *text)
{
    if (!KTRACE_LIKELY(text)) {
        return false;
    }
    __asm__("" : "+r"(text)); /* or compilers unroll it all for a known string */
    /* The first four always fit: what came before stopped 8 bytes short of the end. */
    do {
        if (ktrace_copy_character(*to, text, 0)) {
            return ktrace_step(to, 1);
        }
        if (ktrace_copy_character(*to, text, 1)) {
            return ktrace_step(to, 2);
        }
        if (ktrace_copy_character(*to, text, 2)) {
            return ktrace_step(to, 3);
        }
        if (ktrace_copy_character(*to, text, 3)) {
            return ktrace_step(to, 4);
        }
        text += 4;
    } while (ktrace_step(to, 4) && *to < ktrace_record_limit(reservation, ring));
    return false;
}

KTRACE_INLINE bool ktrace_put_bytes(uint8_t **to, const struct ktrace_reservation *reservation,
                                    const struct ktrace_ring *ring, const void *data, size_t size)
{
    const uint8_t *const limit = ktrace_record_limit(reservation, ring);

    if (*to >= limit || size > (size_t)(limit - *to) || !data) {
        return false;
    }
    ktrace_store_16(*to, (uint32_t)size);
    for (size_t i = 0; i < size; i++) {
        ((volatile uint8_t *)*to)[2 + i] = ((const uint8_t *)data)[i];
    }
    *to += 2 + size;
    return true;
}

/* A constant string may have this handle, or the one that differs from it in the lowest bit. */
KTRACE_INLINE uint32_t ktrace_constant_home(const char *text)
{
    return (uint32_t)((uintptr_t)text + ((uintptr_t)text >> 5)) % KTRACE_CONSTANT_HANDLES;
}

KTRACE_INLINE bool ktrace_put_constant(uint8_t **to, const struct ktrace_ring *ring,
                                       const char *text)
{
    const uintptr_t *constants = ring->handles->constants;
    uint32_t handle = ktrace_constant_home(text);

    if (!KTRACE_LIKELY(constants[handle] == (uintptr_t)text) &&
        constants[handle ^= 1] != (uintptr_t)text) {
        return false;
    }
    *(*to)++ = (uint8_t)handle;
    return true;
}

/* Gives a thread's handle, if the block has described it. */
KTRACE_INLINE bool ktrace_find_handle(const struct ktrace_ring *ring,
                                      const struct ktrace_thread *thread, size_t *handle)
{
    *handle = KTRACE_LOAD(thread->handle);
    return KTRACE_LIKELY(ring->handles->threads[*handle] == thread->key);
}

/* Whether there is room for a part after the first. */
KTRACE_INLINE bool ktrace_may_put(const uint8_t *to, const struct ktrace_reservation *reservation,
                                  const struct ktrace_ring *ring, uint32_t *count)
{
    return (*count)++ == 0 || to < ktrace_record_limit(reservation, ring);
}

/* Ends a record of variable length at `end`, and publishes it. */
KTRACE_INLINE void ktrace_publish_to(struct ktrace_reservation *reservation,
                                     struct ktrace_ring *ring, const uint8_t *end)
{
    const uint32_t length = (uint32_t)(end - reservation->payload) - 1;

    reservation->payload[0] = (uint8_t)length;
    reservation->step = KTRACE_FILL_EVENT + KTRACE_HEADER_SIZE + 1 + length;
#ifndef __x86_64__
    reservation->fill = reservation->block->fill + reservation->step;
#endif
    ktrace_publish(reservation, ring);
}

/*
 * Enters the rings of a set of instances that is not empty, and links them into `*entered`. False,
 * with some entered, if this is an NMI that found one busy.
 */
KTRACE_INLINE bool ktrace_enter_all(struct ktrace_ring *const *rings, uint32_t instances,
                                    struct ktrace_ring **entered)
{
    for (*entered = (struct ktrace_ring *)KTRACE_NULL;; rings++) {
        if (instances & 1) {
            struct ktrace_ring *const ring = *rings;
            if (!KTRACE_LIKELY(ktrace_enter(ring) != 0)) {
                return false;
            }
            ring->next = *entered;
            *entered = ring;
        }
        if ((instances >>= 1) == 0) {
#ifdef __clang_analyzer__
            __builtin_assume(*entered != KTRACE_NULL); /* it cannot follow the shifts */
#endif
            return true;
        }
    }
}

KTRACE_INLINE void ktrace_leave_all(struct ktrace_ring *ring)
{
    while (ring) {
        struct ktrace_ring *const left = ring;
        ring = ring->next;
        ktrace_leave(left, KTRACE_ROOM);
    }
}

#endif
