#include "late.h"

#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "common/base/spool.h"
#include "cursor.h"

#define BATCH_BYTES (8U << 20)
#define READ_AHEAD (8U << 10)

/* The payload follows. */
struct stored_event {
    struct trace_event event;
    struct trace_thread thread;
};

struct sort_key {
    uint64_t ticks;
    uint64_t depth; /* an outer call is written later, but may share a tick with an inner one */
    size_t offset;
    size_t size;
};

struct collector {
    struct late_events *late;
    struct buffer events;
    ARRAY(struct sort_key) keys;
    uint64_t spooled;
};

static int by_time(const void *left, const void *right)
{
    const struct sort_key *const a = left;
    const struct sort_key *const b = right;

    return a->ticks != b->ticks   ? COMPARE(a->ticks, b->ticks)
           : a->depth != b->depth ? COMPARE(a->depth, b->depth)
                                  : COMPARE(a->offset, b->offset);
}

static void spool_batch(struct collector *collector)
{
    struct late_events *const late = collector->late;
    const uint64_t end = collector->spooled + collector->events.size;
    struct buffer sorted = {0};

    if (collector->keys.count == 0) {
        return;
    }
    if (late->batches.count == 0) {
        late->fd = spool_create();
    }
    ARRAY_SORT(collector->keys, by_time);
    ARRAY_FOR (key, collector->keys) {
        put_bytes(&sorted, collector->events.data + key->offset, key->size);
    }
    spool_append(late->fd, sorted.data, sorted.size);
    buffer_free(&sorted);
    ARRAY_PUSH(late->batches, (struct late_batch){.window = window_on(late->fd, end, READ_AHEAD),
                                                  .offset = collector->spooled});
    collector->spooled = end;
    collector->events.size = 0;
    collector->keys.count = 0;
}

static void collect(struct collector *collector, const struct trace_event *event, uint64_t shift)
{
    struct stored_event stored = {*event, *event->thread};
    const uint64_t cpu = event_attribute(event, ATTRIBUTE_ON_CPU);

    stored.event.ticks = event_attribute(event, ATTRIBUTE_TIME) + shift;
    stored.event.resumed = false;
    if (event->schema->attributes[ATTRIBUTE_ON_CPU] != NULL && cpu < event->trace->cpus) {
        stored.event.cpu = (uint32_t)cpu;
    }
    ARRAY_PUSH(collector->keys,
               (struct sort_key){stored.event.ticks, event_attribute(event, ATTRIBUTE_DEPTH),
                                 collector->events.size, sizeof(stored) + event->size});
    put_bytes(&collector->events, &stored, sizeof(stored));
    put_bytes(&collector->events, event->payload, event->size);
    if (collector->events.size >= BATCH_BYTES) {
        spool_batch(collector);
    }
}

static bool has_late_events(const struct trace *trace)
{
    ARRAY_FOR (schema, trace->metadata.schemas) {
        if (trace->id_counts[(*schema)->id] != 0 && (*schema)->attributes[ATTRIBUTE_TIME] != NULL) {
            return true;
        }
    }
    return false;
}

void late_collect(struct late_events *late, struct trace *trace)
{
    struct collector collector = {.late = late};
    struct cursor cursor;

    *late = (struct late_events){0};
    if (!has_late_events(trace)) {
        return;
    }
    ARRAY_FOR (ring, trace->rings) {
        struct ring_timer timer = ring_timer_start(trace, *ring);

        for (cursor_start(&cursor, trace, *ring); cursor_next(&cursor);) {
            ring_timer_apply(&timer, &cursor.event);
            if (event_is_late(&cursor.event)) {
                collect(&collector, &cursor.event, timer.shift);
            }
        }
        cursor_free(&cursor);
    }
    spool_batch(&collector);
    buffer_free(&collector.events);
    free(collector.keys.items);
}

void late_free(struct late_events *late)
{
    ARRAY_FOR (batch, late->batches) {
        window_free(&batch->window);
    }
    if (late->batches.count != 0) {
        close(late->fd);
    }
    free(late->batches.items);
}

bool late_next(struct late_batch *batch)
{
    struct stored_event stored;
    const uint8_t *const bytes = window_get(&batch->window, batch->offset, sizeof(stored));

    if (bytes == NULL) {
        return false;
    }
    memcpy(&stored, bytes, sizeof(stored));
    batch->event = stored.event;
    batch->thread = stored.thread;
    batch->event.thread = &batch->thread;
    batch->offset += sizeof(stored);
    batch->event.payload = window_get(&batch->window, batch->offset, stored.event.size);
    batch->offset += stored.event.size;
    return true;
}
