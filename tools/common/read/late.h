/*
 * A record with a `time` attribute was written after it happened, by any amount. Such records are
 * sorted in batches into a temporary file, and each batch joins the merge as one more source.
 */
#ifndef TOOLS_READ_LATE_H
#define TOOLS_READ_LATE_H

#include "event.h"

struct late_batch {
    struct trace_event event;
    struct trace_thread thread;
    struct window window;
    uint64_t offset;
};

struct late_events {
    int fd;
    ARRAY(struct late_batch) batches;
};

static inline bool event_is_late(const struct trace_event *event)
{
    return event->schema->attributes[ATTRIBUTE_TIME] != NULL;
}

void late_collect(struct late_events *late, struct trace *trace);
void late_free(struct late_events *late);
/* Fills batch->event, which lasts until the next call. */
bool late_next(struct late_batch *batch);

#endif
