/* From an event to the rings of the instances that want it. Interrupts must be masked. */
#ifndef KTRACE_DISPATCH_H
#define KTRACE_DISPATCH_H

#include "state.h"

/* An event with `size` bytes of fixed fields, and as yet no parts. */
KTRACE_INLINE void ktrace_hit_init(struct ktrace_hit *hit, struct ktrace_cpu *cpu, uint32_t id,
                                   const uint64_t *payload, uint32_t size)
{
    const struct ktrace_codebook *codebook = ktrace_state.codebook;

    hit->payload = payload;
    hit->cpu = cpu;
    hit->parts = NULL;
    hit->subject = NULL;
    hit->append = NULL;
    hit->id = (uint16_t)id;
    hit->size = (uint16_t)size;
    hit->code = KTRACE_MAX_EVENTS <= KTRACE_SHORT_IDS || id < KTRACE_SHORT_IDS ? (uint8_t)id
                                                                               : KTRACE_CODE_WIDE;
    hit->lead = hit->part_count = 0;
    hit->variable = id >= codebook->ids || ((const uint8_t *)(codebook + 1))[id] == KTRACE_VARIABLE;
    hit->replayed = false;
    hit->time = 0;
}

/* Writes to those of the instances that are on. All copies get one reading of the clock. */
KTRACE_PRIVATE void ktrace_write_to(ktrace_instances instances, struct ktrace_hit *hit);

/* The same for what ktrace_record() takes. It then restores interrupts to `saved`. */
KTRACE_PRIVATE void ktrace_write_carefully(size_t id, const uint64_t *payload, size_t size,
                                           uintptr_t saved, ktrace_instances instances);

/* Gives a thread, which may be NULL, a key if it has none. */
static inline void ktrace_give_key(struct ktrace_cpu *cpu, struct ktrace_thread *thread)
{
    if (thread != NULL && KTRACE_LOAD(thread->key) == 0) {
        const uintptr_t count = ++cpu->last_key;
        /* Threads that come one after another, on any CPU, start from different handles. */
        KTRACE_STORE(thread->handle, (uint32_t)(count + cpu->index * 37U) % KTRACE_THREAD_HANDLES);
        KTRACE_STORE(thread->key, count * KTRACE_MAX_CPUS + cpu->index);
    }
}

/* The same for one ring, in which a fast write has just failed. */
KTRACE_PRIVATE void ktrace_write_again(size_t id, const uint64_t *payload, size_t size,
                                       uintptr_t saved, struct ktrace_ring *ring);

static inline bool ktrace_has_rules(uint32_t id)
{
#if KTRACE_SETTINGS
    return KTRACE_LOAD(ktrace_state.events[id].run_rules) != NULL;
#else
    return (void)id, false;
#endif
}

/* Runs the event's rules if it `has_rules`, and writes it to the instances that record it. */
KTRACE_INLINE void ktrace_emit(struct ktrace_hit *hit, bool has_rules, uintptr_t saved)
{
#if KTRACE_SETTINGS
    if (has_rules) {
        hit->cpu->saved_interrupts = saved;
        KTRACE_LOAD(ktrace_state.dispatch)(hit);
        return;
    }
#endif
    (void)has_rules, (void)saved;
    ktrace_write_to(KTRACE_LOAD(ktrace_state.events[hit->id].recorded), hit);
}

/* Writes what ktrace_record() takes to one ring. False if the careful writer is due. */
KTRACE_INLINE bool ktrace_try_fixed(size_t id, const uint64_t *payload, size_t size,
                                    struct ktrace_ring *ring)
{
    struct ktrace_reservation room;

    if (!ktrace_reserve(&room, ring, (uint32_t)id, (uint32_t)size)) {
        return false;
    }
    ktrace_copy_words(room.payload, payload, size);
    ktrace_publish(&room, ring);
    return true;
}

/* The same by either writer. It then restores interrupts to `saved`. */
KTRACE_INLINE void ktrace_write_fixed(size_t id, const uint64_t *payload, size_t size,
                                      uintptr_t saved, struct ktrace_ring *ring)
{
    if (ktrace_try_fixed(id, payload, size, ring)) {
        ktrace_port_restore_interrupts(saved);
    } else {
        ktrace_write_again(id, payload, size, saved, ring);
    }
}

#endif
