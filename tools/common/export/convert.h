/* Turns any trace input into any format: what every tool that writes a trace calls. */
#ifndef TOOLS_EXPORT_CONVERT_H
#define TOOLS_EXPORT_CONVERT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/base/report.h"

struct view;

/* Both return NULL, after listing the choices on stderr, if there is no such format. */
const struct view *trace_format_named(const char *name);
/* By the extension, in either case. A path with none, such as "-", gets the format `fallback`. */
const struct view *trace_format_for_path(const char *path, const char *fallback);

struct conversion {
    /* An image, console log, raw RAM or ELF core. A regular file is read from its start. */
    int input;
    const char *input_name; /* for messages */
    const struct view *format;
    FILE *output;
    bool deterministic; /* records in the trace that a nanosecond is an instruction */
};

struct trace_summary {
    uint64_t kept;
    uint64_t lost;
    bool panicked;
};

/*
 * Reports losses, damage, a panic and the reason for an empty trace on stderr. The output is worth
 * keeping unless the result is TRACE_FAILED. The format "ktrace" is the native image.
 */
enum trace_status trace_convert(const struct conversion *conversion, struct trace_summary *summary);

#endif
