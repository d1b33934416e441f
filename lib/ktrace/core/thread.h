/* What ktrace_switch() shares with the calls that take names and ids. Interrupts are masked. */
#ifndef KTRACE_THREAD_H
#define KTRACE_THREAD_H

#include "dispatch.h"

/* Makes `thread` the running one, tells these instances' rings, and restores `saved`. */
KTRACE_PRIVATE void ktrace_run_thread(struct ktrace_cpu *cpu, struct ktrace_thread *thread,
                                      ktrace_instances followers, uintptr_t saved);

/* Records a switch from `previous`, in full unless that is the running thread. */
KTRACE_PRIVATE void ktrace_emit_switch(struct ktrace_cpu *cpu, const struct ktrace_thread *previous,
                                       struct ktrace_thread *next, uint32_t state, uintptr_t saved);

/* Writes a switch, up to ktrace_publish(), if the ring already knows both threads. */
KTRACE_INLINE bool ktrace_begin_switch(struct ktrace_reservation *room, struct ktrace_ring *ring,
                                       const struct ktrace_thread *previous,
                                       const struct ktrace_thread *next, uint32_t state)
{
    size_t handle = 0;

    room->room = ktrace_enter(ring);
    if (!KTRACE_LIKELY(ring->thread == previous->key) || !ktrace_find_handle(ring, next, &handle) ||
        !ktrace_find_room(room, ring, 2)) {
        ktrace_give_up(room, ring);
        return false;
    }
    if (!ktrace_stamp(room, ring, ktrace_clock(), KTRACE_CODE_SWITCH)) {
        ktrace_give_up(room, ring);
        KTRACE_KEEP_APART();
        return false;
    }
    ring->thread = next->key;
    ktrace_store_16(room->payload, state * KTRACE_HANDLE_LIMIT + (uint32_t)handle);
    return true;
}

#endif
