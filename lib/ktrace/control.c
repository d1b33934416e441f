/* Start, stop and rewind, and the routing that turns what is enabled into each event's path. */
#include "state.h"

struct ktrace_ring ktrace_detour;

void ktrace_synchronize(void)
{
    if (ktrace_state.synchronize != NULL) {
        ktrace_state.synchronize();
    }
}

struct ktrace_ring *ktrace_plain_ring(ktrace_instances instance, uint32_t cpu)
{
    if (!ktrace_state.frozen) {
        KTRACE_EACH_INSTANCE (index, instance & ktrace_state.on & ~ktrace_state.general &
                                         ktrace_state.cpus[cpu].instances) {
            return ktrace_buffer_ring(ktrace_live_buffer(index), cpu);
        }
    }
    return &ktrace_detour;
}

#if KTRACE_SETTINGS
static bool control_has_rules(const struct ktrace_event_state *event)
{
    return event->general;
}

static ktrace_instances control_filtered(const struct ktrace_event_state *event)
{
    return event->filtered & event->recorded;
}
#else
#define control_has_rules(event) false
#define control_filtered(event) 0U
#endif

static void control_route_event(uint32_t index)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    const struct ktrace_event_state *event = &ktrace_state.events[KTRACE_FIRST_EVENT + index];
    /* A trigger may turn a general instance on at any moment. */
    const ktrace_instances wanted =
        event->recorded & ktrace_state.buffered & (ktrace_state.on | ktrace_state.general);
    const bool general = control_has_rules(event) || (wanted & ktrace_state.general) != 0 ||
                         (wanted & (wanted - 1)) != 0;
    ktrace_site site = general ? list->events[index].general : list->events[index].fast;

    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++) {
        KTRACE_RELEASE(list->routes[index][cpu], ktrace_plain_ring(general ? 0 : wanted, cpu));
    }
    if (ktrace_state.frozen || (wanted == 0 && !general)) {
        site = NULL;
    }
    KTRACE_RELEASE(list->sites[index], site);
}

/* Tells the buffer's writers their mode, and its readers why it may be empty. */
static void control_update_buffer(uint32_t index, struct ktrace_buffer *buffer)
{
    const struct ktrace_instance *instance = &ktrace_state.instances[index];
    const uint32_t events =
        KTRACE_SETTINGS ? KTRACE_MAX_EVENTS - KTRACE_FIRST_EVENT : ktrace_state.list->count;
    const ktrace_instances bit = 1U << index;
    uint32_t flags = instance->skipped_cpus != 0 ? KTRACE_BUFFER_FILTERED : 0;

    for (uint32_t i = 0; i < events; i++) {
        const struct ktrace_event_state *event = &ktrace_state.events[KTRACE_FIRST_EVENT + i];
        if (event->recorded & bit) {
            flags |= KTRACE_BUFFER_ENABLED;
            flags |= control_filtered(event) & bit ? KTRACE_BUFFER_FILTERED : 0;
            buffer->info.groups |=
                i < ktrace_state.list->count ? ktrace_state.list->events[i].group : 0;
        }
    }
    if (instance->tracer != KTRACE_TRACER_NOP) {
        flags |= KTRACE_BUFFER_ENABLED;
        buffer->info.tracer = instance->tracer;
    }
    ktrace_change_bits(&buffer->info.flags, flags | KTRACE_BUFFER_ON,
                       flags | (ktrace_state.on & bit ? KTRACE_BUFFER_ON : 0));
    buffer->info.mode = instance->mode;
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        KTRACE_STORE(ktrace_buffer_ring(buffer, cpu)->overwrite, instance->mode == KTRACE_CIRCULAR);
    }
}

static void control_choose_cpus(void)
{
    uint64_t cpu_bit = 1;

    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++, cpu_bit <<= 1) {
        ktrace_instances wanted = 0;
        KTRACE_EACH_INSTANCE (index, ktrace_state.buffered) {
            if (cpu < ktrace_live_buffer(index)->cpus &&
                !(ktrace_state.instances[index].skipped_cpus & cpu_bit)) {
                wanted |= 1U << index;
            }
        }
        ktrace_state.cpus[cpu].index = cpu;
        KTRACE_RELEASE(ktrace_state.cpus[cpu].instances, ktrace_state.frozen ? 0 : wanted);
    }
}

void ktrace_reroute(void)
{
    KTRACE_EACH_INSTANCE (index, ktrace_state.buffered) {
        struct ktrace_buffer *const *buffers = ktrace_state.instances[index].buffers;
        for (size_t i = 0; i < KTRACE_BUFFERS; i++) {
            if (buffers[i] != NULL) {
                control_update_buffer(index, buffers[i]);
            }
        }
    }
    control_choose_cpus();
    for (uint32_t index = 0; index < ktrace_state.list->count; index++) {
        control_route_event(index);
    }
    if (ktrace_state.rerouted != NULL) {
        ktrace_state.rerouted();
    }
}

/* No CPU is writing to a stopped buffer, so this one may touch the writers' fields. */
static void control_mark_restart(struct ktrace_buffer *buffer)
{
    const uint64_t now = ktrace_now();

    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        ktrace_buffer_ring(buffer, cpu)->restarted = now;
        ktrace_buffer_ring(buffer, cpu)->deadline = 0;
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

int32_t ktrace_start(uint32_t groups, enum ktrace_mode mode)
{
    const struct ktrace_event_list *list = ktrace_state.list;

    if ((uint32_t)mode > KTRACE_STREAMING) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (!(ktrace_state.buffered & KTRACE_MAIN)) {
        return KTRACE_ERR_NOT_SUPPORTED;
    }
    for (uint32_t i = 0; i < list->count; i++) {
        ktrace_change_bits(&ktrace_state.events[KTRACE_FIRST_EVENT + i].recorded, KTRACE_MAIN,
                           list->events[i].group & groups ? KTRACE_MAIN : 0);
    }
    ktrace_state.instances[0].mode = mode;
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
        ktrace_ring_consume(ring, &end);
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
