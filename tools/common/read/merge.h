/* A trace's selected events as one stream in time order, which a panic ends. */
#ifndef TOOLS_READ_MERGE_H
#define TOOLS_READ_MERGE_H

#include "selection.h"

struct merge;

/* A loss is selected by its instance, CPU and time alone, so that no selection hides one. */
struct merge *merge_create(struct trace *trace, const struct selection *selection);
void merge_destroy(struct merge *merge);

/* The event lasts until the next call. NULL at the end. */
const struct trace_event *merge_next(struct merge *merge);

/* Before the first event: when the last ring of a buffer that begins with a loss resumes. */
uint64_t merge_incomplete_until(const struct merge *merge, const struct trace_buffer *buffer);
/* Whether the CPU has another event with the same time as the one just given. */
bool merge_has_tie(const struct merge *merge, uint32_t cpu);

#endif
