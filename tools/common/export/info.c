/* What a trace is of, and where every event went. The index has it all, so no record is read. */
#include <inttypes.h>

#include "common/base/words.h"
#include "common/read/diagnosis.h"
#include "json.h"
#include "views.h"

struct ring_counts {
    uint64_t written;
    uint64_t dropped;
    uint64_t consumed;
};

static struct ring_counts count(const struct trace_ring *ring)
{
    return (struct ring_counts){
        .written = ring->kept + ring_lost(ring) + ring->consumed_before,
        .dropped = ring->lost[LOSS_FULL] + ring->lost[LOSS_NESTED] + ring->lost[LOSS_DAMAGED],
        .consumed = ring->lost[LOSS_CONSUMED] + ring->consumed_before,
    };
}

static bool is_shown(struct export_job *job, const struct trace_ring *ring)
{
    const bool shown = selection_has_buffer(job->selection, ring->buffer) &&
                       selection_has_cpu(job->selection, ring->cpu);

    job->events += shown;
    return shown;
}

static void put_instance(struct export_job *job, const struct trace_buffer *buffer)
{
    struct buffer *const out = &job->out;

    put_format(out, "\ninstance %s: %s, tracing %s, tracer %s, groups 0x%x\n", buffer->name,
               mode_name(buffer->mode), (buffer->flags & KTRACE_BUFFER_ON) != 0 ? "on" : "off",
               tracer_name(buffer->tracer), buffer->groups);
    put_format(out, "%5s %11s %11s %11s %11s %11s %11s %11s\n", "cpu", "bytes", "used", "written",
               "kept", "overwritten", "dropped", "consumed");
    ARRAY_FOR (item, job->trace->rings) {
        const struct trace_ring *const ring = *item;
        const struct ring_counts counts = count(ring);
        const uint64_t cells[] = {ring->bytes,
                                  ring->used_bytes,
                                  counts.written,
                                  ring->kept,
                                  ring->lost[LOSS_OVERWRITTEN],
                                  counts.dropped,
                                  counts.consumed};

        if (ring->buffer == buffer && is_shown(job, ring)) {
            put_padded(out, ring->cpu, 5, ' ');
            for (size_t i = 0; i < COUNT_OF(cells); i++) {
                put_char(out, ' ');
                put_padded(out, cells[i], 11, ' ');
            }
            put_char(out, '\n');
        }
    }
}

void export_info(struct export_job *job)
{
    const struct trace *const trace = job->trace;
    const struct metadata *const metadata = &trace->metadata;
    struct buffer *const out = &job->out;

    put_format(out, "arch:     %s, %u CPUs, boot %u\ncmdline:  %s\nclock:    %" PRIu64 " Hz%s\n",
               *metadata->arch != '\0' ? metadata->arch : "unknown", trace->cpus,
               trace->header.boot_id, metadata->cmdline, trace_clock_hz(trace),
               metadata->deterministic ? ", deterministic (a nanosecond is an instruction)" : "");
    put_format(out, "events:   %" PRIu64 " kept, %" PRIu64 " lost", trace_kept(trace),
               trace_lost(trace));
    if (trace_kept(trace) != 0) {
        put_text(out, ", from ");
        put_duration(out, trace_time(trace, trace->earliest_ticks));
        put_text(out, " to ");
        put_duration(out, trace_time(trace, trace->latest_ticks));
    }
    put_format(out, "\nalso:     %zu symbols, %zu histograms\n", metadata->symbols.sorted.count,
               trace->histograms.count);
    ARRAY_FOR (warning, metadata->warnings) {
        put_format(out, "warning:  %s\n", (*warning)->name);
    }
    if (metadata->panic.message != NULL) {
        put_format(out, "panic:    %s\n", metadata->panic.message);
    }
    ARRAY_FOR (buffer, trace->buffers) {
        if (selection_has_buffer(job->selection, *buffer)) {
            put_instance(job, *buffer);
        }
    }
}

static void put_ring_json(struct json *json, const struct trace_ring *ring)
{
    const struct ring_counts counts = count(ring);

    json_open(json, NULL, '{');
    json_text(json, "instance", ring->buffer->name);
    json_number(json, "cpu", ring->cpu);
    json_number(json, "bytes", ring->bytes);
    json_number(json, "used_bytes", ring->used_bytes);
    json_number(json, "written", counts.written);
    json_number(json, "kept", ring->kept);
    json_number(json, "overwritten", ring->lost[LOSS_OVERWRITTEN]);
    json_number(json, "dropped", counts.dropped);
    json_number(json, "consumed", counts.consumed);
    json_number(json, "dropped_full", ring->lost[LOSS_FULL]);
    json_number(json, "dropped_nested", ring->lost[LOSS_NESTED]);
    json_number(json, "dropped_damaged", ring->lost[LOSS_DAMAGED]);
    json_bool(json, "half_written", ring->half_written);
    json_text(json, "mode", mode_name(ring->buffer->mode));
    json_text(json, "tracer", tracer_name(ring->buffer->tracer));
    json_number(json, "groups", ring->buffer->groups);
    json_close(json, '}');
}

void export_info_json(struct export_job *job)
{
    const struct trace *const trace = job->trace;
    const struct metadata *const metadata = &trace->metadata;
    struct json json = {.out = &job->out};
    struct buffer notes = {0};

    json_open(&json, NULL, '{');
    json_text(&json, "arch", metadata->arch);
    json_text(&json, "cmdline", metadata->cmdline);
    json_number(&json, "cpus", trace->cpus);
    json_number(&json, "boot_id", trace->header.boot_id);
    json_number(&json, "clock_hz", trace_clock_hz(trace));
    json_bool(&json, "deterministic", metadata->deterministic);
    json_bool(&json, "damaged", trace->notes.damage != 0);
    json_text(&json, "panic", metadata->panic.message);
    json_number(&json, "symbols", metadata->symbols.sorted.count);
    json_number(&json, "histograms", trace->histograms.count);
    json_open(&json, "warnings", '[');
    ARRAY_FOR (warning, metadata->warnings) {
        json_text(&json, NULL, (*warning)->name);
    }
    json_close(&json, ']');
    json_open(&json, "notes", '[');
    put_diagnosis(&notes, trace);
    put_char(&notes, '\0');
    for (char *rest = notes.data; *rest != '\0';) {
        json_text(&json, NULL, take_until(&rest, '\n'));
    }
    json_close(&json, ']');
    json_open(&json, "rings", '[');
    ARRAY_FOR (ring, trace->rings) {
        if (is_shown(job, *ring)) {
            put_ring_json(&json, *ring);
        }
    }
    json_close(&json, ']');
    json_close(&json, '}');
    buffer_free(&notes);
}
