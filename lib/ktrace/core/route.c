/* Chooses each event's writer and ring from what is enabled, and updates each buffer's flags. */
#include "state.h"

#if KTRACE_SETTINGS
#define route_general_instances() ktrace_state.general
#define route_skipped_cpus(index) ktrace_state.instances[index].settings.skipped_cpus
#define route_has_rules(event) (event)->general
#define route_filtered(event) (event)->filtered
#define route_hook() ktrace_state.routes_changed
#else
#define route_general_instances() 0U
#define route_skipped_cpus(index) 0U
#define route_has_rules(event) false
#define route_filtered(event) 0U
#define route_hook() NULL
#endif

static struct ktrace_ring *route_plain_ring(ktrace_instances instance, uint32_t cpu)
{
    /* It has no room, so a fast writer that is sent here takes the general path. */
    static struct ktrace_ring detour;

    if (!ktrace_state.frozen) {
        KTRACE_EACH_INSTANCE (index, instance & ktrace_state.on & ~route_general_instances() &
                                         ktrace_state.cpus[cpu].instances) {
            return ktrace_buffer_ring(ktrace_live_buffer(index), cpu);
        }
    }
    return &detour;
}

void ktrace_set_routes(struct ktrace_ring **routes, uint32_t instance_bit)
{
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++) {
        KTRACE_RELEASE(routes[cpu], route_plain_ring(instance_bit, cpu));
    }
}

static void route_event(const struct ktrace_event_list *list, uint32_t index)
{
    const struct ktrace_event_state *event = &ktrace_state.events[KTRACE_FIRST_EVENT + index];
    /* A trigger may turn a general instance on at any moment. */
    const ktrace_instances wanted =
        event->recorded & ktrace_state.buffered & (ktrace_state.on | route_general_instances());
    const bool general = route_has_rules(event) || (wanted & route_general_instances()) != 0 ||
                         (KTRACE_MAX_INSTANCES > 1 && (wanted & (wanted - 1)) != 0);
    ktrace_writer_fn writer = general ? list->events[index].general : list->events[index].fast;

    if (list->routes != NULL) {
        list->set_routes(list->routes[index], general ? 0 : wanted);
    }
    if (ktrace_state.frozen || (wanted == 0 && !general)) {
        writer = NULL;
    }
    KTRACE_RELEASE(list->writers[index], writer);
}

/* Tells the buffer's writers their mode, and its readers why it may be empty. */
static void route_update_buffer(uint32_t index, struct ktrace_buffer *buffer)
{
    const struct ktrace_instance_settings *settings = &ktrace_state.instances[index].settings;
    const struct ktrace_event_list *list = ktrace_state.list;
    const uint32_t events = KTRACE_TRIGGERS ? KTRACE_MAX_EVENTS - KTRACE_FIRST_EVENT : list->count;
    const ktrace_instances bit = 1U << index;
    uint32_t flags = route_skipped_cpus(index) != 0 ? KTRACE_BUFFER_FILTERED : 0;

    for (uint32_t i = 0; i < events; i++) {
        const struct ktrace_event_state *event = &ktrace_state.events[KTRACE_FIRST_EVENT + i];
        if (event->recorded & bit) {
            flags |= KTRACE_BUFFER_ENABLED;
            flags |= route_filtered(event) & bit ? KTRACE_BUFFER_FILTERED : 0;
            buffer->info.groups |= i < list->count ? list->events[i].group : 0;
        }
    }
    if ((KTRACE_SETTINGS || KTRACE_INSTRUMENT) && settings->tracer != KTRACE_TRACER_NOP) {
        flags |= KTRACE_BUFFER_ENABLED;
        buffer->info.tracer = settings->tracer;
    }
    ktrace_change_bits(&buffer->info.flags, flags | KTRACE_BUFFER_ON,
                       flags | (ktrace_state.on & bit ? KTRACE_BUFFER_ON : 0));
    buffer->info.mode = settings->mode;
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        KTRACE_STORE(ktrace_buffer_ring(buffer, cpu)->overwrite, settings->mode == KTRACE_CIRCULAR);
    }
}

static void route_choose_cpus(void)
{
    uint64_t cpu_bit = 1;

    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++, cpu_bit <<= 1) {
        ktrace_instances wanted = 0;
        KTRACE_EACH_INSTANCE (index, ktrace_state.buffered) {
            if (cpu < KTRACE_CPUS(ktrace_live_buffer(index)->cpus) &&
                !(route_skipped_cpus(index) & cpu_bit)) {
                wanted |= 1U << index;
            }
        }
        ktrace_state.cpus[cpu].index = cpu;
        KTRACE_RELEASE(ktrace_state.cpus[cpu].instances, ktrace_state.frozen ? 0 : wanted);
    }
}

void ktrace_reroute(void)
{
    void (*const routes_changed)(void) = route_hook();
    const struct ktrace_event_list *list = ktrace_state.list;

    KTRACE_EACH_INSTANCE (index, ktrace_state.buffered) {
        struct ktrace_buffer *const *buffers = ktrace_state.instances[index].buffers;
        for (size_t i = 0; i < KTRACE_BUFFERS; i++) {
            if (buffers[i] != NULL) {
                route_update_buffer(index, buffers[i]);
            }
        }
    }
    route_choose_cpus();
    for (uint32_t index = 0; index < list->count; index++) {
        route_event(list, index);
    }
    if (routes_changed != NULL) {
        routes_changed();
    }
}
