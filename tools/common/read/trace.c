#include "trace.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"
#include "common/base/report.h"
#include "common/image/input.h"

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
        free((*ring)->span_blocks.items);
        free((*ring)->clock.jumps.items);
    }
    ARRAY_FOR (histogram, trace->histograms) {
        free((*histogram)->row_offsets.items);
    }
    map_clear(&trace->buffers_by_id, free);
    map_clear(&trace->rings_by_key, free);
    map_clear(&trace->histograms_by_id, free);
    free(trace->buffers.items);
    free(trace->rings.items);
    free(trace->clock.cpu_shifts.items);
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
        .notes = trace->notes,
        .earliest_ticks = UINT64_MAX,
    };
    metadata_init(&trace->metadata);
}

void trace_destroy(struct trace *trace)
{
    if (trace == NULL) {
        return;
    }
    if (trace->owns_fd) {
        close(trace->fd);
    }
    notes_clear(&trace->notes);
    free_contents(trace);
    free(trace);
}

struct trace *trace_open(int fd, const char *name)
{
    struct trace *const trace = trace_create(name);

    trace->fd = image_of_input(fd, name, &trace->notes);
    trace->owns_fd = trace->fd >= 0;
    if (trace->fd >= 0 && trace_index(trace)) {
        clock_align_cpus(trace);
        return trace;
    }
    trace_destroy(trace);
    return NULL;
}

struct trace *trace_open_path(const char *path)
{
    if (strcmp(path, "-") == 0) {
        return trace_open(STDIN_FILENO, "standard input");
    }
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        report("cannot read %s: %m", path);
        return NULL;
    }
    struct trace *const trace = trace_open(fd, path);
    close(fd);
    return trace;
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
