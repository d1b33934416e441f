#include "trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOTE_LIMIT 20U

struct trace *trace_create(const char *name)
{
    struct trace *const trace = alloc_zeroed(1, sizeof(*trace));

    trace->name = name;
    trace->fd = -1;
    trace->earliest_ticks = UINT64_MAX;
    metadata_init(&trace->metadata);
    return trace;
}

static void free_contents(struct trace *trace)
{
    ARRAY_FOR (buffer, trace->buffers) {
        free((*buffer)->name);
    }
    ARRAY_FOR (ring, trace->rings) {
        free((*ring)->stretches.items);
    }
    ARRAY_FOR (histogram, trace->histograms) {
        free((*histogram)->row_offsets.items);
    }
    map_clear(&trace->buffers_by_id, free);
    map_clear(&trace->rings_by_key, free);
    map_clear(&trace->histograms_by_id, free);
    free(trace->buffers.items);
    free(trace->rings.items);
    free(trace->histograms.items);
    metadata_free(&trace->metadata);
}

void trace_restart(struct trace *trace)
{
    free_contents(trace);
    *trace = (struct trace){
        .name = trace->name,
        .fd = trace->fd,
        .size = trace->size,
        .owns_fd = trace->owns_fd,
        .spliced = trace->spliced,
        .notes = trace->notes,
        .earliest_ticks = UINT64_MAX,
    };
    metadata_init(&trace->metadata);
}

void trace_forget_notes(struct trace *trace)
{
    ARRAY_FOR (line, trace->notes.lines) {
        free(*line);
    }
    free(trace->notes.lines.items);
    trace->notes = (struct trace_notes){0};
}

void trace_destroy(struct trace *trace)
{
    if (trace == NULL) {
        return;
    }
    if (trace->owns_fd) {
        close(trace->fd);
    }
    trace_forget_notes(trace);
    free_contents(trace);
    free(trace);
}

static void add_note(struct trace *trace, const char *prefix, const char *format, va_list arguments)
{
    char line[400];
    const size_t skip = (size_t)snprintf(line, sizeof(line), "%s", prefix);

    if (trace->notes.lines.count < NOTE_LIMIT) {
        vsnprintf(line + skip, sizeof(line) - skip, format, arguments);
    } else if (trace->notes.lines.count == NOTE_LIMIT) {
        snprintf(line, sizeof(line), "further notes are left out");
    } else {
        return;
    }
    ARRAY_PUSH(trace->notes.lines, alloc_text(line, sizeof(line)));
}

void trace_note(struct trace *trace, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_note(trace, "", format, arguments);
    va_end(arguments);
}

void trace_damage(struct trace *trace, const char *format, ...)
{
    va_list arguments;

    trace->notes.damage++;
    va_start(arguments, format);
    add_note(trace, "damaged: ", format, arguments);
    va_end(arguments);
}

uint64_t trace_kept(const struct trace *trace)
{
    uint64_t kept = 0;

    ARRAY_FOR (buffer, trace->buffers) {
        kept += (*buffer)->kept;
    }
    return kept;
}

uint64_t ring_lost(const struct trace_ring *ring)
{
    uint64_t lost = 0;

    for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
        lost += ring->lost[cause];
    }
    return lost;
}

uint64_t trace_lost(const struct trace *trace)
{
    uint64_t lost = 0;

    ARRAY_FOR (ring, trace->rings) {
        lost += ring_lost(*ring);
    }
    return lost;
}

const char *mode_name(uint32_t mode)
{
    static const char *const names[] = {"oneshot", "circular", "streaming"};

    return mode < COUNT_OF(names) ? names[mode] : "unknown";
}

const char *tracer_name(uint32_t tracer)
{
    static const char *const names[] = {"nop", "function", "function_graph", "irqsoff", "wakeup"};

    return tracer < COUNT_OF(names) ? names[tracer] : "unknown";
}
