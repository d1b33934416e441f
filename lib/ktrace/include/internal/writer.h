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

struct ktrace_reservation {
    struct ktrace_block *block;
    uint8_t *payload;
    uint32_t fill; /* with the record */
    uint32_t room;
};

/*
 * Writes a header in an entered ring, if `size` bytes fit behind it. Whatever is
 * unusual (a full block, a long pause, another thread, a nested writer) fails one of its two tests.
 */
KTRACE_INLINE bool ktrace_begin_record(struct ktrace_reservation *reservation,
                                       struct ktrace_ring *ring, uint64_t now, uint32_t id,
                                       uint32_t size)
{
    const uint64_t ticks = now - ring->base;

    if (!KTRACE_LIKELY(ticks < ring->window)) {
        return false;
    }
    struct ktrace_block *block = ring->block;
    const uint32_t fill = block->fill + (KTRACE_FILL_EVENT + KTRACE_HEADER_SIZE + size);
    const uint32_t end = (uint16_t)fill;
    if (!KTRACE_LIKELY(end <= reservation->room + (KTRACE_MUTANT(OVERRUN) ? 16 : 0))) {
        return false;
    }
    uint8_t *payload = (uint8_t *)block + end;
#ifdef __x86_64__
    reservation->room = KTRACE_ROOM; /* which frees a register */
#else
    __asm__("" : "+r"(payload)); /* or compilers work the address out more than once */
#endif
    payload -= size;
    if (KTRACE_MUTANT(PUBLISHED_EARLY)) {
        KTRACE_RELEASE(block->fill, fill);
        KTRACE_COMPILER_FENCE();
    }
#ifdef __x86_64__
    /* Two stores and no shift. The last byte lands in the payload, which is stored later. */
    *(volatile uint8_t *)(payload - 4) = (uint8_t)id;
    ((volatile struct ktrace_unaligned *)(payload - 3))->whole = (uint32_t)ticks;
#else
    ktrace_store_32(payload - KTRACE_HEADER_SIZE, ((uint32_t)ticks << 8) + id);
#endif
    reservation->block = block;
    reservation->payload = payload;
    reservation->fill = fill;
    return true;
}

/* Enters the ring and begins a record. Either ktrace_publish() or ktrace_give_up() follows. */
KTRACE_INLINE bool ktrace_reserve(struct ktrace_reservation *reservation, struct ktrace_ring *ring,
                                  uint32_t id, uint32_t size)
{
    reservation->room = ktrace_enter(ring);
    /* The clock is read inside, so that no NMI can put a later record before this one. */
    return ktrace_begin_record(reservation, ring, ktrace_clock(), id, size);
}

KTRACE_INLINE void ktrace_publish(const struct ktrace_reservation *reservation,
                                  struct ktrace_ring *ring)
{
    KTRACE_RELEASE(reservation->block->fill, reservation->fill); /* [finished] */
    ktrace_leave(ring, reservation->room);
}

KTRACE_INLINE void ktrace_give_up(const struct ktrace_reservation *reservation,
                                  struct ktrace_ring *ring)
{
    ktrace_leave(ring, reservation->room);
}

/* The parts of a payload that follow its fixed fields. Each is false if the careful path is due. */

/* Where a record's strings must stop, but for 4 bytes: so that it fits, and its length does. */
KTRACE_INLINE const uint8_t *ktrace_record_limit(const struct ktrace_reservation *reservation)
{
    const uint8_t *const block_limit = (const uint8_t *)reservation->block + KTRACE_ROOM - 1;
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

KTRACE_INLINE bool ktrace_put_string(uint8_t **to, const uint8_t *limit, const char *text)
{
    __asm__("" : "+r"(text)); /* or compilers unroll it all for a known string */
    for (; KTRACE_LIKELY(text && *to < limit); *to += 4, text += 4) {
        const size_t size = ktrace_copy_character(*to, text, 0)   ? 1
                            : ktrace_copy_character(*to, text, 1) ? 2
                            : ktrace_copy_character(*to, text, 2) ? 3
                            : ktrace_copy_character(*to, text, 3) ? 4
                                                                  : 0;
        if (size != 0) {
            *to += size;
            return true;
        }
    }
    return false;
}

KTRACE_INLINE bool ktrace_put_bytes(uint8_t **to, const uint8_t *limit, const void *data,
                                    size_t size)
{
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

KTRACE_INLINE bool ktrace_put_constant(uint8_t **to, const uint8_t *limit,
                                       const struct ktrace_ring *ring, const char *text)
{
    const uintptr_t *constants = ring->handles->constants;
    uint32_t handle = ktrace_constant_home(text);

    if (*to > limit || (!KTRACE_LIKELY(constants[handle] == (uintptr_t)text) &&
                        constants[handle ^= 1] != (uintptr_t)text)) {
        return false;
    }
    *(*to)++ = (uint8_t)handle;
    return true;
}

/* Gives a thread's handle, if the block has described it. */
KTRACE_INLINE bool ktrace_find_handle(const struct ktrace_ring *ring,
                                      const struct ktrace_thread *thread, uint32_t *handle)
{
    *handle = KTRACE_LOAD(thread->handle);
    return KTRACE_LIKELY(ring->handles->threads[*handle] == thread->key);
}

/* Ends a record of variable length at `end`, and publishes it. */
KTRACE_INLINE void ktrace_publish_to(struct ktrace_reservation *reservation,
                                     struct ktrace_ring *ring, const uint8_t *end)
{
    KTRACE_COMPILER_FENCE(); /* reading these again is cheaper than keeping them in registers */
    const uint32_t length = (uint32_t)(end - reservation->payload) - 1;

    reservation->payload[0] = (uint8_t)length;
    reservation->block = ring->block;
    reservation->fill =
        reservation->block->fill + length + KTRACE_FILL_EVENT + KTRACE_HEADER_SIZE + 1;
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
