/* Start, stop, rewind, and the pinning of the boot. */
#include "../base/heap.h"
#include "state.h"

void ktrace_synchronize(void)
{
#if KTRACE_SETTINGS
    if (ktrace_heap.synchronize != NULL) {
        ktrace_heap.synchronize();
    }
#endif
}

uint64_t ktrace_nanoseconds(uint64_t ticks)
{
    const uint64_t hz = ktrace_state.clock_hz;
    uint64_t rest = 0;

    if (hz == 0 || hz == 1000000000) {
        return ticks;
    }
    const uint64_t seconds = ktrace_divide(ticks, hz, &rest);
    return ktrace_multiply(seconds, 1000000000) +
           ktrace_divide(ktrace_multiply(rest, 1000000000), hz, &rest);
}

/* Has each ring write a restart before its next event. */
static void control_mark_restart(struct ktrace_buffer *buffer)
{
    const uint64_t now = ktrace_now();

    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        ktrace_ring_restart(ktrace_buffer_ring(buffer, cpu), now);
    }
}

void ktrace_set_on(ktrace_instances instances, bool on)
{
    KTRACE_EACH_INSTANCE (index, instances & KTRACE_LOAD(ktrace_state.buffered)) {
        struct ktrace_buffer *buffer = ktrace_live_buffer(index);
        if (on && KTRACE_LOAD(buffer->stopped)) {
            control_mark_restart(buffer);
        }
        KTRACE_STORE(buffer->stopped, !on);
        ktrace_change_bits(&buffer->info.flags, KTRACE_BUFFER_ON, on ? KTRACE_BUFFER_ON : 0);
    }
    ktrace_change_bits(&ktrace_state.on, instances, on ? instances : 0);
}

ktrace_instances ktrace_switch_event(uint32_t id, ktrace_instances mask, ktrace_instances value)
{
    ktrace_instances *recorded = &ktrace_state.events[id].recorded;
    const ktrace_instances changed = (KTRACE_LOAD(*recorded) ^ value) & mask;

    ktrace_change_bits(recorded, mask, value);
    ktrace_state.lapsed |= changed & ~value;
    return changed & ktrace_state.lapsed;
}

/* An event that goes off misses the end of a slice, and one that comes back a beginning. */
void ktrace_mark_gap(ktrace_instances instances)
{
    KTRACE_EACH_INSTANCE (index, instances & ktrace_state.buffered & ktrace_state.on) {
        control_mark_restart(ktrace_live_buffer(index));
    }
}

int32_t ktrace_start(uint32_t groups, enum ktrace_mode mode)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    ktrace_instances resumed = ktrace_state.frozen ? ktrace_state.on : 0;

    if ((uint32_t)mode > KTRACE_STREAMING) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (!(ktrace_state.buffered & KTRACE_MAIN)) {
        return KTRACE_ERR_NOT_SUPPORTED;
    }
    for (uint32_t i = 0; i < list->count; i++) {
        resumed |= ktrace_switch_event(KTRACE_FIRST_EVENT + i, KTRACE_MAIN,
                                       list->events[i].group & groups ? KTRACE_MAIN : 0);
    }
    ktrace_mark_gap(resumed);
    ktrace_state.instances[0].settings.mode = mode;
    ktrace_state.frozen = false;
    ktrace_set_on(KTRACE_MAIN, true);
    ktrace_reroute();
    return KTRACE_OK;
}

void ktrace_stop(void)
{
    ktrace_set_on(KTRACE_MAIN, false);
    ktrace_reroute();
    ktrace_synchronize();
}

void ktrace_freeze(void)
{
    KTRACE_STORE(ktrace_state.frozen, true);
    ktrace_reroute();
}

void ktrace_rewind_buffer(struct ktrace_buffer *buffer)
{
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        struct ktrace_ring *ring = ktrace_buffer_ring(buffer, cpu);
        struct ktrace_position end;
        ktrace_ring_end(ring, &end);
        if (!KTRACE_MUTANT(REWIND_KEEPS_EVENTS)) {
            ktrace_ring_consume(ring, &end);
        }
        KTRACE_STORE(ring->pin, 0);
        KTRACE_STORE(ring->drained, 0);
        ring->rewound = ktrace_counts_total(&end.at);
    }
    buffer->info.groups = 0;
    buffer->info.tracer = KTRACE_TRACER_NOP;
    ktrace_change_bits(&buffer->info.flags,
                       KTRACE_BUFFER_REWOUND | KTRACE_BUFFER_ENABLED | KTRACE_BUFFER_FILTERED,
                       KTRACE_BUFFER_REWOUND);
}

void ktrace_rewind(void)
{
    for (size_t i = 0; i < KTRACE_BUFFERS; i++) {
        if (ktrace_state.instances[0].buffers[i] != NULL) {
            ktrace_rewind_buffer(ktrace_state.instances[0].buffers[i]);
        }
    }
    ktrace_state.lapsed &= ~KTRACE_MAIN;
    ktrace_reroute();
}

/* While the boot lasts, as much is pinned as ever may be. Two slots must be left to reuse. */
void ktrace_pin_buffer(struct ktrace_buffer *buffer)
{
    for (uint32_t cpu = 0; ktrace_state.pin_boot && cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        struct ktrace_ring *ring = ktrace_buffer_ring(buffer, cpu);
        ring->pin = ring->slots >= 3 ? ring->slots / 2 : 0;
    }
}

void ktrace_end_of_boot(void)
{
    ktrace_state.pin_boot = false;
    for (size_t i = 0; i < KTRACE_BUFFERS; i++) {
        const struct ktrace_buffer *buffer = ktrace_state.instances[0].buffers[i];
        for (uint32_t cpu = 0; buffer != NULL && cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
            struct ktrace_ring *ring = ktrace_buffer_ring(buffer, cpu);
            struct ktrace_position end;
            ktrace_ring_end(ring, &end);
            ring->boot_events = end.at.events;
            if (end.sequence < ring->pin) {
                KTRACE_STORE(ring->pin, end.at.events > 0 ? end.sequence : 0);
            }
        }
    }
}
