/* The timeline's pairing of begins and ends. */
#ifndef TOOLS_ANALYSIS_SPANS_H
#define TOOLS_ANALYSIS_SPANS_H

#include "timeline.h"

#define CUT_BY_LOSS "events were lost"
#define CUT_BY_EXIT "the thread ended"
#define CUT_BY_END "the trace ended"
#define CUT_UNMATCHED "no end was recorded"

static inline uint64_t instance_bit(const struct trace_buffer *buffer)
{
    return buffer != NULL ? UINT64_C(1) << buffer->index % 64 : 0;
}

/* Both return false if the event opened or closed nothing. */
bool spans_begin(struct timeline *timeline, struct thread *thread, const struct trace_event *event);
bool spans_end(struct timeline *timeline, struct thread *thread, const struct trace_event *event);
/* Another instance has the begin that was just seen. */
void spans_confirm(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event);

/* Those instances may have missed something: cuts the spans that no other one vouches for. */
void spans_doubt(struct timeline *timeline, struct span_stack *stack, uint64_t instances,
                 uint64_t time);
void spans_cut_all(struct timeline *timeline, struct span_stack *stack, uint64_t time,
                   const char *why);

#endif
