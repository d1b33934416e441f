/* The tracks of a thread as Perfetto names them, for the formats that have tracks. */
#ifndef TOOLS_EXPORT_TRACKS_H
#define TOOLS_EXPORT_TRACKS_H

#include "common/analysis/timeline.h"

/* The first are the lanes. Points lie on LANE_KERNEL, which is the thread's own track. */
enum {
    TRACK_LOSSES = LANES,
    THREAD_TRACKS
};

static inline uint64_t track_number(const struct thread *thread, uint32_t track)
{
    return 1 + thread->index * THREAD_TRACKS + track;
}

static inline uint32_t point_track(const struct point *point)
{
    return point->event->schema->role == ROLE_LOST ? TRACK_LOSSES : LANE_KERNEL;
}

/* True the first time that it is asked. */
static inline bool track_is_new(struct thread *thread, uint32_t track)
{
    const uint32_t before = thread->marks;

    thread->marks |= 1U << track;
    return thread->marks != before;
}

/* It lasts until `scratch` changes. */
const char *track_name(const struct trace *trace, const struct thread *thread, uint32_t track,
                       struct buffer *scratch);

#endif
