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
    uint32_t handle = 0;

    room->room = ktrace_enter(ring);
    if (!KTRACE_LIKELY(ring->thread == previous->key) || !ktrace_find_handle(ring, next, &handle) ||
        !ktrace_begin_record(room, ring, ktrace_clock(), KTRACE_CODE_SWITCH, 2)) {
        ktrace_give_up(room, ring);
        return false;
    }
    ktrace_store_16(room->payload, state * KTRACE_HANDLE_LIMIT + handle);
    ring->thread = ring->handles->threads[handle];
    return true;
}

/* Has a ring describe a thread that it does not know, so that the above may work. */
KTRACE_PRIVATE bool ktrace_introduce_thread(struct ktrace_cpu *cpu, struct ktrace_ring *ring,
                                            struct ktrace_thread *thread);

#endif
