/*
 * Repairs a target's clock, so that each ring's times never fall and durations stay true. Indexing
 * notes where a ring's readings jump; reading then shifts what follows each jump.
 */
#ifndef TOOLS_READ_CLOCK_H
#define TOOLS_READ_CLOCK_H

#include "event.h"

#define SMALL_STEP 0x4000U /* well within the period of any counter */

void clock_watch_closely(struct trace *trace, struct trace_ring *ring, uint64_t ticks);

/* Indexing calls this for each event, and clock_settle() at its end. */
static inline void clock_watch(struct trace *trace, struct trace_ring *ring, uint64_t ticks)
{
    struct ring_clock *const clock = &ring->clock;

    /* Nearly every reading is a small step forward from one that was in order too. */
    if (clock->steady && ticks - clock->highest - 1 < SMALL_STEP) {
        ring->last_ticks = clock->highest = ticks;
    } else {
        clock_watch_closely(trace, ring, ticks);
    }
}

void clock_settle(struct trace *trace);

/* Moves a CPU's times later if its effects seem to come before their causes on other CPUs. */
void clock_align_cpus(struct trace *trace);

/* Follows one reading of one ring. */
struct ring_timer {
    const struct trace_ring *ring;
    size_t next_jump;
    uint64_t highest; /* reading since the last jump */
    uint64_t shift;
    uint64_t floor; /* the repaired time at the last jump */
};

struct ring_timer ring_timer_start(const struct trace *trace, const struct trace_ring *ring);
void ring_timer_repair(struct ring_timer *timer, struct trace_event *event);

/* Call it on each event that a cursor gives. */
static inline void ring_timer_apply(struct ring_timer *timer, struct trace_event *event)
{
    if (event->trace->clock.repairs) {
        ring_timer_repair(timer, event);
    }
}

/* The repaired time of the ring's last event, or 0. */
uint64_t ring_last_ticks(const struct trace *trace, const struct trace_ring *ring);

void put_clock_doubts(struct buffer *out, const struct trace *trace);

#endif
