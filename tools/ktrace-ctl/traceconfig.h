/* What a recording is to do, from Perfetto's TraceConfig. docs/traceconfig.md has the fields. */
#ifndef KTRACE_CTL_TRACECONFIG_H
#define KTRACE_CTL_TRACECONFIG_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"

enum name_kind {
    NAME_EVENT,
    NAME_SYSCALL,
    NAME_ENTRY_PROBE,
    NAME_RETURN_PROBE,
    NAME_CALL_PROBE, /* both of those, as the two ends of a slice */
    NAME_FUNCTION,
    NAME_ROOT,
    NAME_KINDS,
};

/* A name in the file that the target may turn out to lack. */
struct named_item {
    enum name_kind kind;
    char *name;
    uint32_t line;
};

/* A zeroed plan asks for nothing. Each list holds words that passed is_pattern(), and blanks. */
struct recording_plan {
    uint64_t duration_ms; /* 0: until stopped */
    uint64_t total_kb;    /* over all CPUs */
    uint64_t per_cpu_kb;
    bool discard;
    bool streaming;
    uint64_t file_limit;

    struct buffer events;
    bool all_syscalls;

    bool graph;
    struct buffer functions;
    struct buffer roots;
    uint64_t depth;

    ARRAY(struct named_item) names;
};

/* Errors and warnings are reported with `path` and their place. */
bool traceconfig_read(struct recording_plan *plan, const char *path, const char *text);
void recording_plan_free(struct recording_plan *plan);

#endif
