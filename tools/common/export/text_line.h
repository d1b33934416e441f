/* An event as a line in ftrace's layout. */
#ifndef TOOLS_EXPORT_TEXT_LINE_H
#define TOOLS_EXPORT_TEXT_LINE_H

#include "common/read/event.h"

#define TEXT_PREFIXES 64U

/* The columns before the time change only with the thread, so each CPU keeps its last ones. */
struct text_prefix {
    struct buffer text;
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
void put_seconds(struct buffer *out, uint64_t time, size_t width, bool nanoseconds);

#endif
