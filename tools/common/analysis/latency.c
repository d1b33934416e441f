#include "latency.h"

#include <stdlib.h>

#include "common/read/merge.h"

#define LATENCY_LIMIT 64U

static void consider(struct latencies *latencies, const struct trace_event *event)
{
    const struct schema *const schema = event->schema;
    const uint64_t duration = event_attribute(event, ATTRIBUTE_VALUE);
    size_t i = 0;

    while (i < latencies->count && latencies->items[i].schema != schema) {
        i++;
    }
    if (i == LATENCY_LIMIT) {
        return;
    }
    if (i == latencies->count) {
        ARRAY_PUSH(*latencies, (struct latency){.schema = schema});
    }
    struct latency *const worst = &latencies->items[i];
    if (duration < worst->duration) {
        return;
    }
    worst->buffer = event->buffer;
    worst->duration = duration;
    worst->began = trace_time(event->trace, event_attribute(event, ATTRIBUTE_SINCE));
    worst->ended = event->time;
    worst->cpu = event->cpu;
    worst->details.size = 0;
    put_printable(&worst->details, event->thread->name, strlen(event->thread->name));
    put_char(&worst->details, '-');
    put_id(&worst->details, event->thread->id);
    ARRAY_FOR (field, schema->shown) {
        if (*field != schema->attributes[ATTRIBUTE_VALUE] &&
            *field != schema->attributes[ATTRIBUTE_SINCE]) {
            put_named_field(&worst->details, event, *field);
        }
    }
    buffer_text(&worst->details);
}

struct latencies latencies_find(struct trace *trace, const struct selection *selection)
{
    struct latencies latencies = {0};
    const struct trace_event *event;

    if (trace_has(trace, selection, ROLE_LATENCY, 0)) {
        struct merge *const merge = merge_create(trace, selection);

        while ((event = merge_next(merge)) != NULL) {
            if (event->schema->role == ROLE_LATENCY) {
                consider(&latencies, event);
            }
        }
        merge_destroy(merge);
    }
    return latencies;
}

void latencies_free(struct latencies *latencies)
{
    ARRAY_FOR (latency, *latencies) {
        buffer_free(&latency->details);
    }
    free(latencies->items);
}
