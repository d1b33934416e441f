/* An event as a line in ftrace's layout. */
#ifndef TOOLS_EXPORT_TEXT_LINE_H
#define TOOLS_EXPORT_TEXT_LINE_H

#include "common/analysis/latency.h"
#include "common/analysis/timeline.h"

#define TEXT_PREFIXES 64U

/* A line up to its fraction of a second seldom changes, so each CPU keeps its last one. */
struct text_prefix {
    struct buffer text;
    uint64_t second;
    uint64_t thread;
    char name[sizeof(union ktrace_name)];
    uint32_t cpu;
};

struct text_style {
    bool nanoseconds;
    bool instances; /* lines of instances other than main start with the name */
    struct text_prefix prefixes[TEXT_PREFIXES];
};

void text_style_free(struct text_style *style);
void put_event_line(struct buffer *out, struct text_style *style, const struct trace_event *event);

/* "NAME: field=value..." on one line. */
void put_event_body(struct buffer *out, const struct trace_event *event);
/*
 * " field=value" for each field of `begin`, then for those of `end` that say something else. `end`
 * may be NULL. Labels and depths are left out unless `with_label`.
 */
void put_span_fields(struct buffer *out, const struct trace_event *begin,
                     const struct trace_event *end, bool with_label);
/* With nine decimals. */
void put_seconds(struct buffer *out, uint64_t time);
/* These two add no line feed. */
void put_latency(struct buffer *out, const struct latency *latency);
/* Such as "arm64, 4 CPUs, 1200 events in 3.500 ms". */
void put_timeline_summary(struct buffer *out, const struct timeline *timeline);

#endif
