/* Which events to show. Each list that is not empty must have an item that matches. */
#ifndef TOOLS_READ_SELECTION_H
#define TOOLS_READ_SELECTION_H

#include "event.h"

struct cpu_range {
    uint64_t first;
    uint64_t last;
};

struct globs {
    const char **items;
    size_t count;
    size_t capacity;
};

struct selection {
    struct globs groups;
    struct globs events; /* SUBSYSTEM/NAME, SUBSYSTEM or NAME */
    struct globs instances;
    struct globs thread_names;
    ARRAY(uint64_t) thread_ids;
    ARRAY(struct cpu_range) cpus;
    uint64_t from; /* nanoseconds */
    uint64_t to;
    bool has_end;
    struct globs roots; /* calls are shown only within these functions */
    uint64_t depth;     /* and only this many levels of them, unless it is 0 */
    bool (*wants)(const struct schema *schema); /* some of the free spans, or NULL for all events */
};

typedef bool glob_match_fn(const char *glob, const char *name);
bool glob_matches(const char *glob, const char *name);
/* The glob may also match just the subsystem, or just the name after it. */
bool glob_matches_event(const char *glob, const char *name);

bool globs_match(const struct globs *globs, const char *name);

bool selection_is_everything(const struct selection *selection);

bool selection_has_event(const struct selection *selection, const char *name);
bool selection_has_instance(const struct selection *selection, const char *name);
bool selection_has_schema(const struct selection *selection, const struct schema *schema);
bool selection_has_buffer(const struct selection *selection, const struct trace_buffer *buffer);
bool selection_has_cpu(const struct selection *selection, uint32_t cpu);
bool selection_has_thread(const struct selection *selection, const struct trace_thread *thread);

/* How many of the selected buffers hold events. */
size_t selection_busy_buffers(const struct selection *selection, const struct trace *trace);
/* Whether any record of a selected event has that role; for a begin or an end, also that kind. */
bool trace_has(const struct trace *trace, const struct selection *selection, enum role role,
               enum span_kind kind);

/* Says on stderr which group, event, instance or CPU the trace does not know. */
bool selection_check(const struct selection *selection, const struct trace *trace);

#endif
