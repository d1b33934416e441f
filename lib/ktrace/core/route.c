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

/* It has no window, so a fast writer that is sent here gives up. It is its own block. */
static struct ktrace_ring route_detour;

static struct ktrace_ring *route_plain_ring(ktrace_instances instance, uint32_t cpu)
{
    if (!ktrace_state.frozen) {
        KTRACE_EACH_INSTANCE (index, instance & ktrace_state.on & ~route_general_instances() &
                                         ktrace_state.cpus[cpu].instances) {
            return ktrace_buffer_ring(ktrace_live_buffer(index), cpu);
        }
    }
    return NULL;
}

void ktrace_set_routes(struct ktrace_ring **routes, uint32_t instance_bit)
{
    route_detour.block = (struct ktrace_block *)&route_detour;
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++) {
        struct ktrace_ring *const ring = route_plain_ring(instance_bit, cpu);
        KTRACE_RELEASE(routes[cpu], ring != NULL ? ring : &route_detour);
    }
}

/* `everywhere` are the instances that want the events of every CPU. */
static void route_event(const struct ktrace_event_list *list, uint32_t index,
                        ktrace_instances everywhere)
{
    const struct ktrace_event_state *event = &ktrace_state.events[KTRACE_FIRST_EVENT + index];
    /* A trigger may turn a general instance on at any moment. */
    const ktrace_instances wanted =
        event->recorded & ktrace_state.buffered & (ktrace_state.on | route_general_instances());
    const bool several = KTRACE_MAX_INSTANCES > 1 && (wanted & (wanted - 1)) != 0;
    const bool shared = route_has_rules(event) || (wanted & route_general_instances()) != 0 ||
                        (several && (wanted & ~everywhere) != 0);
    const bool general = shared || several;
    ktrace_writer_fn writer = list->events[index].writers[shared    ? KTRACE_PATH_SHARED
                                                          : several ? KTRACE_PATH_COPIES
                                                                    : KTRACE_PATH_OWN];

    if (list->routes != NULL) {
        list->set_routes(list->routes[index], general ? 0 : wanted);
        KTRACE_RELEASE(list->copied_to[index], shared ? 0 : wanted & everywhere);
    }
    if (ktrace_state.frozen || (wanted == 0 && !general)) {
        writer = NULL;
    }
    const uint32_t library_writer = list->events[index].library_writer;
    if (library_writer < KTRACE_LIBRARY_WRITERS &&
        ktrace_state.library_events[library_writer] == KTRACE_FIRST_EVENT + index) {
        /* A switch's record has no id, but a message's has. */
        const bool is_wide = KTRACE_MAX_EVENTS > KTRACE_SHORT_IDS &&
                             library_writer == KTRACE_WRITES_LOG &&
                             KTRACE_FIRST_EVENT + index >= KTRACE_SHORT_IDS;
        for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++) {
            struct ktrace_ring *const ring = route_plain_ring(general || is_wide ? 0 : wanted, cpu);
            KTRACE_RELEASE(ktrace_state.cpus[cpu].routes[library_writer],
                           writer == NULL ? KTRACE_ROUTE_OFF
                           : ring != NULL ? ring
                                          : KTRACE_ROUTE_SHARED);
        }
    }
    KTRACE_RELEASE(list->writers[index], writer);
}

/* Notes the plain instance of each event that has no writer of its own to keep that. */
static void route_note_plain(ktrace_instances everywhere)
{
#if KTRACE_SETTINGS
    const uint32_t first_dynamic = KTRACE_FIRST_EVENT + ktrace_state.list->count;

    for (uint32_t id = KTRACE_FIRST_EVENT; id < first_dynamic + ktrace_state.dynamic_events; id++) {
        struct ktrace_event_state *event = &ktrace_state.events[id];
        if (id < first_dynamic && event->run_rules == NULL) {
            continue;
        }
        const ktrace_instances wanted =
            event->recorded & ktrace_state.buffered & (ktrace_state.on | ktrace_state.general);
        const bool plain = (wanted & (wanted - 1)) == 0 && id < KTRACE_SHORT_IDS &&
                           (wanted & everywhere & ~ktrace_state.general) != 0;
        const uint8_t index = (uint8_t)(plain ? ktrace_instance_index(wanted) : KTRACE_NOT_PLAIN);
        KTRACE_RELEASE(event->plain_index,
                       event->run_rules == NULL && !event->general ? index : KTRACE_NOT_PLAIN);
        KTRACE_RELEASE(event->filtered_index, event->filtered == wanted ? index : KTRACE_NOT_PLAIN);
    }
#endif
    (void)everywhere;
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

void ktrace_point_to_live_rings(uint32_t instance)
{
    const struct ktrace_buffer *buffer = NULL;

    /* It repeats if a trigger on another CPU takes a snapshot meanwhile. */
    while (buffer != ktrace_live_buffer(instance)) {
        buffer = ktrace_live_buffer(instance);
        for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
            struct ktrace_ring *const ring = ktrace_buffer_ring(buffer, cpu);
            KTRACE_RELEASE(ktrace_state.cpus[cpu].rings[instance], ring);
            if (KTRACE_MAX_INSTANCES > 1 && ktrace_state.list->rings != NULL) {
                KTRACE_RELEASE(ktrace_state.list->rings[cpu][instance], ring);
            }
        }
        KTRACE_FENCE(__ATOMIC_SEQ_CST);
    }
}

/* Returns the instances that all CPUs write to. */
static ktrace_instances route_choose_cpus(void)
{
    ktrace_instances everywhere = ktrace_state.frozen ? 0 : ~0U;
    uint64_t cpu_bit = 1;

    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(ktrace_state.cpu_count); cpu++, cpu_bit <<= 1) {
        ktrace_instances wanted = 0;
        KTRACE_EACH_INSTANCE (index, ktrace_state.buffered) {
            if (cpu < KTRACE_CPUS(ktrace_live_buffer(index)->cpus) &&
                !(route_skipped_cpus(index) & cpu_bit)) {
                wanted |= 1U << index;
            }
        }
        struct ktrace_cpu *const state = &ktrace_state.cpus[cpu];
        /* A ring that was left out has missed this CPU's switches. */
        KTRACE_EACH_INSTANCE (index, wanted & ~state->instances) {
            ktrace_ring_forget_thread(state->rings[index]);
        }
        state->index = cpu;
        KTRACE_RELEASE(state->instances, ktrace_state.frozen ? 0 : wanted);
        everywhere &= wanted;
    }
    return everywhere;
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
        ktrace_point_to_live_rings(index);
    }
    if (KTRACE_MAX_CPUS > 1) {
        ktrace_share_thread_cache();
    }
    const ktrace_instances everywhere = route_choose_cpus();
    for (uint32_t index = 0; index < list->count; index++) {
        route_event(list, index, everywhere);
    }
    route_note_plain(everywhere);
    if (routes_changed != NULL) {
        routes_changed();
    }
}
