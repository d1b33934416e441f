#include "diagnosis.h"

#include <inttypes.h>

#include "clock.h"
#include "common/base/report.h"
#include "common/base/words.h"

static void put_losses(struct buffer *out, const struct trace *trace,
                       const struct trace_buffer *buffer)
{
    static const char *const reasons[LOSS_CAUSES] = {
        [LOSS_OVERWRITTEN] = "overwritten by newer ones",
        [LOSS_DAMAGED] = "in damaged blocks",
        [LOSS_FULL] = "dropped because the ring was full",
        [LOSS_NESTED] = "dropped because they interrupted the writer",
        [LOSS_CONSUMED] = "taken by a rewind or another reader",
    };

    for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
        struct buffer cpus = {0};
        uint64_t total = 0;

        ARRAY_FOR (ring, trace->rings) {
            if ((*ring)->buffer == buffer && (*ring)->lost[cause] != 0) {
                total += (*ring)->lost[cause];
                put_format(&cpus, "%sCPU %u: %" PRIu64, cpus.size != 0 ? ", " : "", (*ring)->cpu,
                           (*ring)->lost[cause]);
            }
        }
        if (cpus.size != 0) {
            put_format(out, "%s lost %" PRIu64 " events, %s (%s)\n", buffer->name, total,
                       reasons[cause], cpus.data);
        }
        buffer_free(&cpus);
    }
}

static const char *why_empty(const struct trace *trace)
{
    uint64_t bytes = 0;
    uint64_t consumed = 0;
    uint32_t flags = 0;
    bool has_main = false;

    ARRAY_FOR (ring, trace->rings) {
        bytes |= (*ring)->bytes;
        consumed |= (*ring)->consumed_before;
        flags |= (*ring)->buffer->flags;
        has_main |= strcmp((*ring)->buffer->name, "main") == 0;
    }
    if (trace->notes.damage != 0) {
        return "no whole record is left";
    }
    if (trace->rings.count == 0) {
        return "no buffer was found: the target had none, as with ktrace.bufsize=0, or it lies "
               "outside what was saved";
    }
    if (bytes == 0) {
        return "tracing has no buffer, as with ktrace.bufsize=0";
    }
    if (trace_lost(trace) != 0) {
        return "all of them were lost";
    }
    if (consumed != 0) {
        return "an earlier read consumed them";
    }
    if ((flags & KTRACE_BUFFER_ENABLED) == 0 && !has_main) {
        return "no event or tracer was enabled in this instance";
    }
    if ((flags & KTRACE_BUFFER_ENABLED) == 0) {
        return (flags & KTRACE_BUFFER_REWOUND) != 0
                   ? "the buffer was rewound, and since then the group mask has been 0"
                   : "the group mask is 0 and no event or tracer was enabled; boot with "
                     "ktrace.grpmask=0xFFF to record all groups";
    }
    if ((flags & KTRACE_BUFFER_FILTERED) != 0) {
        return "none passed the filters and the CPU mask";
    }
    if ((flags & KTRACE_BUFFER_REWOUND) != 0) {
        return (flags & KTRACE_BUFFER_ON) != 0
                   ? "the buffer was rewound, and nothing that is enabled has happened since"
                   : "the buffer was rewound, and tracing is off (tracing_on=0)";
    }
    return (flags & KTRACE_BUFFER_ON) != 0
               ? "nothing that is enabled has happened"
               : "nothing that is enabled happened while tracing was on (now tracing_on=0)";
}

void put_diagnosis(struct buffer *out, const struct trace *trace)
{
    ARRAY_FOR (line, trace->notes.lines) {
        put_format(out, "%s\n", *line);
    }
    ARRAY_FOR (buffer, trace->buffers) {
        put_losses(out, trace, *buffer);
    }
    ARRAY_FOR (ring, trace->rings) {
        if ((*ring)->half_written) {
            put_format(out, "a half-written record on CPU %u of %s is left out\n", (*ring)->cpu,
                       (*ring)->buffer->name);
        }
    }
    if (trace->metadata.lines_lost != 0) {
        put_format(out, "%" PRIu64 " lines of metadata did not fit the target's memory\n",
                   trace->metadata.lines_lost);
    }
    put_clock_doubts(out, trace);
    if (trace->metadata.panic.message != NULL) {
        put_format(out, "the target panicked: %s\n", trace->metadata.panic.message);
    }
    ARRAY_FOR (schema, trace->metadata.schemas) {
        if ((*schema)->role == ROLE_SAMPLE && strcmp((*schema)->name, "profile/sample") == 0 &&
            trace->id_counts[(*schema)->id] == 0 && trace_lost(trace) == 0) {
            put_text(out, "profile_hz was set, but there are no samples; does the timer's "
                          "interrupt call ktrace_sample()?\n");
        }
    }
    if (trace->metadata.hang != NULL) {
        put_format(out, "the target did not finish: %s\n", trace->metadata.hang);
    }
    if (trace_kept(trace) == 0 && trace->histograms.count == 0) {
        put_format(out, "the trace is empty, with no events: %s\n", why_empty(trace));
    } else if (trace_kept(trace) == 0) {
        put_text(out, "the trace has no events, only histograms; `ktrace-dump hist` prints them\n");
    }
}

void print_diagnosis(const struct trace *trace)
{
    struct buffer text = {0};

    put_diagnosis(&text, trace);
    put_char(&text, '\0');
    for (char *rest = text.data; *rest != '\0';) {
        report("%s: %s", trace->name, take_until(&rest, '\n'));
    }
    buffer_free(&text);
}
