#include <inttypes.h>

#include "text_line.h"
#include "views.h"

static void put_header(struct export_job *job, const struct latencies *latencies)
{
    const struct trace *const trace = job->trace;
    uint32_t tracer = KTRACE_TRACER_NOP;
    uint64_t kept = 0;
    uint64_t lost = 0;

    ARRAY_FOR (ring, trace->rings) {
        if (selection_has_buffer(job->selection, (*ring)->buffer)) {
            kept += (*ring)->kept;
            lost += ring_lost(*ring);
            tracer = tracer != KTRACE_TRACER_NOP ? tracer : (*ring)->buffer->tracer;
        }
    }
    put_format(&job->out,
               "# tracer: %s\n#\n"
               "# entries-in-buffer/entries-written: %" PRIu64 "/%" PRIu64 "   #P:%u\n#\n",
               tracer_name(tracer), kept, kept + lost, trace->cpus);
    ARRAY_FOR (latency, *latencies) {
        put_text(&job->out, "# worst ");
        put_latency(&job->out, latency);
        put_text(&job->out, "\n#\n");
    }
    put_text(&job->out, "#           TASK-PID      CPU#    TIMESTAMP  FUNCTION\n");
}

/* Brackets the events of each worst case. `marked` has a bit for each that has begun. */
static void mark_latencies(struct buffer *out, const struct latencies *latencies, uint64_t *marked,
                           const struct trace_event *event, bool after)
{
    for (size_t i = 0; i < latencies->count; i++) {
        const struct latency *const latency = &latencies->items[i];

        if (!after && (*marked >> i & 1) == 0 && event->time >= latency->began) {
            *marked |= UINT64_C(1) << i;
            put_format(out, "# ---- the worst %s latency begins\n", latency->schema->short_name);
        } else if (after && event->schema == latency->schema && event->time == latency->ended &&
                   event->buffer == latency->buffer) {
            put_format(out, "# ---- the worst %s latency ends\n", latency->schema->short_name);
        }
    }
}

void export_text(struct export_job *job)
{
    struct latencies latencies = latencies_find(job->trace, job->selection);
    struct merge *const merge = merge_create(job->trace, job->selection);
    struct text_style style = {.nanoseconds = job->nanoseconds};
    const struct trace_event *event;
    uint64_t marked = 0;

    style.instances = selection_busy_buffers(job->selection, job->trace) > 1;
    put_header(job, &latencies);
    while ((event = export_next(job, merge)) != NULL) {
        mark_latencies(&job->out, &latencies, &marked, event, false);
        put_event_line(&job->out, &style, event);
        mark_latencies(&job->out, &latencies, &marked, event, true);
    }
    text_style_free(&style);
    merge_destroy(merge);
    latencies_free(&latencies);
}
