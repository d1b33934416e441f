/* The worst case that each latency tracer found. */
#ifndef TOOLS_ANALYSIS_LATENCY_H
#define TOOLS_ANALYSIS_LATENCY_H

#include "common/read/selection.h"

struct latency {
    const struct schema *schema;
    const struct trace_buffer *buffer;
    uint64_t duration;
    uint64_t began;
    uint64_t ended;
    uint32_t cpu;
    struct buffer details; /* the thread and the event's other fields, printable */
};

struct latencies {
    struct latency *items;
    size_t count;
    size_t capacity;
};

struct latencies latencies_find(struct trace *trace, const struct selection *selection);
void latencies_free(struct latencies *latencies);

#endif
