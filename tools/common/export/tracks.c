#include "tracks.h"

const char *track_name(const struct trace *trace, const struct thread *thread, uint32_t track,
                       struct buffer *scratch)
{
    const bool idle = thread->tid == 0 && trace->has_threads;

    scratch->size = 0;
    if (track == LANE_KERNEL) {
        put_text(scratch, thread->name);
    } else if (track == LANE_SPANS) {
        put_text(scratch, "Spans");
    } else if (track == LANE_CALLS && !idle) {
        put_text(scratch, "Funcgraph");
    } else if (track == LANE_CALLS) {
        put_format(scratch, "swapper%u -funcgraph", thread->cpu);
    } else {
        put_format(scratch, "%s Cpu %u", track == TRACK_LOSSES ? "Lost events" : "Irq",
                   thread->cpu);
    }
    return buffer_text(scratch);
}
