/* Tells when an event is another instance's copy of one that was just seen. */
#include <stdlib.h>

#include "parts.h"

#define SEARCH_LIMIT 256U
/* In format 1 each instance read the clock for itself, and an emulator may stall in between. */
#define SAME_EVENT_WINDOW (NANOSECONDS / 20)

struct recent_event {
    uint64_t content;
    uint64_t time;
    uint64_t instances;
};

/* Tracers differ in what else they record of one call. */
static uint64_t hash_content(const struct trace_event *event)
{
    const struct schema *const schema = event->schema;

    return schema->kind == KIND_CALL || schema->role == ROLE_FUNCTION
               ? event_attribute(event, ATTRIBUTE_LABEL) ^ event->thread->id << 48
               : hash_bytes(event->thread->id, event->payload, event->size);
}

static bool repeats_nearby(struct timeline *timeline, const struct trace_event *event)
{
    const uint64_t key = event->schema->name_hash + event->cpu;
    const uint64_t content = hash_content(event);
    const uint64_t instance = instance_bit(event->buffer);
    struct recent_event *recent = map_get(&timeline->recent, key);

    if (recent == NULL) {
        recent = alloc_zeroed(1, sizeof(*recent));
        map_put(&timeline->recent, key, recent);
    } else if (recent->content == content && (recent->instances & instance) == 0 &&
               event->time - recent->time <= SAME_EVENT_WINDOW) {
        recent->instances |= instance;
        return true;
    }
    *recent = (struct recent_event){content, event->time, instance};
    return false;
}

/* Copies share a time, and within one time the merge gives each instance's events together. */
static bool repeats_in_tick(struct timeline_cpu *cpu, const struct trace_event *event)
{
    const uint64_t content = hash_content(event) ^ event->schema->name_hash;
    const uint64_t instance = instance_bit(event->buffer);

    if (cpu->tick.count != 0 && cpu->tick.items[0].time != event->time) {
        cpu->tick.count = 0;
    }
    if (cpu->tick.count == 0 || cpu->tick_instance != instance) {
        cpu->tick_instance = instance;
        cpu->tick_matched = 0;
    }
    for (size_t i = cpu->tick_matched; i < MIN(cpu->tick.count, cpu->tick_matched + SEARCH_LIMIT);
         i++) {
        if (cpu->tick.items[i].content == content &&
            (cpu->tick.items[i].instances & instance) == 0) {
            cpu->tick.items[i].instances |= instance;
            cpu->tick_matched = i + 1;
            return true;
        }
    }
    ARRAY_PUSH(cpu->tick, (struct recent_event){content, event->time, instance});
    return false;
}

bool repeats_event(struct timeline *timeline, const struct trace_event *event)
{
    return timeline->trace->header.version == 1
               ? repeats_nearby(timeline, event)
               : repeats_in_tick(&timeline->cpus[event->cpu], event);
}

void repeats_free(struct timeline *timeline)
{
    for (uint32_t i = 0; i < timeline->cpu_count; i++) {
        free(timeline->cpus[i].tick.items);
    }
    map_clear(&timeline->recent, free);
}
