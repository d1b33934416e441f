#include "clock.h"

#include <inttypes.h>

#define JITTER_TICKS 1024U
#define STUCK_EVENTS 8U /* if they are all that there is */
#define STANDSTILL_EVENTS 10000U

/* 0 for a counter that never wraps. */
static uint64_t period_of(const struct trace *trace)
{
    const uint32_t bits = trace->header.clock_bits;

    return bits >= 16 && bits < 64 ? UINT64_C(1) << bits : 0;
}

/*
 * A narrow counter that reads a little behind its last reading looks to the target as if it had
 * wrapped. But events that come once a period look the same, and those have other such gaps.
 */
static void watch_gap(const struct trace *trace, struct ring_clock *clock, uint64_t ticks)
{
    const uint64_t period = period_of(trace);
    const uint64_t gap = ticks - clock->highest;

    if (period != 0 && gap > period - period / 64 && gap < period + period / 64) {
        if (gap < period && period - gap <= MAX(period >> 16, 8) && clock->last_gap < period / 2) {
            ARRAY_PUSH(clock->jumps, (struct clock_jump){.before = clock->highest, .after = ticks});
        } else {
            clock->periodic = true;
        }
    }
    clock->last_gap = gap;
}

/* One reading that is out of order is a glitch. The clock was set back if the next is too. */
static void watch_step_back(struct trace *trace, struct ring_clock *clock, uint64_t ticks)
{
    const uint64_t back = clock->highest - ticks;
    const uint64_t uptime = clock->highest - MIN(trace->header.clock_zero, clock->highest);

    if (back <= JITTER_TICKS || (!clock->behind && back <= uptime / 2)) {
        clock->behind_at = ticks;
        clock->behind = back > JITTER_TICKS;
        trace->clock.glitches++;
        return;
    }
    trace->clock.glitches -= clock->behind;
    ARRAY_PUSH(clock->jumps,
               (struct clock_jump){.before = clock->highest,
                                   .after = clock->behind ? clock->behind_at : ticks});
    clock->highest = ticks;
    clock->behind = false;
}

void clock_watch_closely(struct trace *trace, struct trace_ring *ring, uint64_t ticks)
{
    struct ring_clock *const clock = &ring->clock;

    if (!clock->started) {
        clock->started = true;
        clock->first = clock->highest = ticks;
    } else if (ticks >= clock->highest) {
        watch_gap(trace, clock, ticks);
        clock->highest = ticks;
        clock->behind = false;
    } else {
        watch_step_back(trace, clock, ticks);
    }
    clock->same_ticks = ticks == ring->last_ticks ? clock->same_ticks + 1 : 1;
    clock->steady =
        clock->same_ticks == 1 && ticks == clock->highest && clock->last_gap < SMALL_STEP;
    ring->last_ticks = ticks;
    trace->clock.longest_standstill = MAX(trace->clock.longest_standstill, clock->same_ticks);
}

static uint64_t shift_before(const struct ring_clock *clock, size_t jump)
{
    return jump != 0 ? clock->jumps.items[jump - 1].shift : 0;
}

static struct clock_jump *step_back(const struct trace_ring *ring, size_t index)
{
    struct clock_jump *const jump =
        index < ring->clock.jumps.count ? &ring->clock.jumps.items[index] : NULL;

    return jump != NULL && jump->after < jump->before ? jump : NULL;
}

/* The rings whose clock went back go on together, from the last time that any of them reached. */
static bool settle_jump(struct trace *trace, size_t index)
{
    uint64_t reached = 0;
    uint64_t resumed = UINT64_MAX;
    bool any = false;

    ARRAY_FOR (ring, trace->rings) {
        const struct clock_jump *const jump = step_back(*ring, index);

        reached = jump != NULL ? MAX(reached, jump->before + shift_before(&(*ring)->clock, index))
                               : reached;
        resumed = jump != NULL ? MIN(resumed, jump->after) : resumed;
    }
    trace->clock.restarts += resumed != UINT64_MAX;
    ARRAY_FOR (ring, trace->rings) {
        struct ring_clock *const clock = &(*ring)->clock;

        if (step_back(*ring, index) != NULL) {
            clock->jumps.items[index].shift = reached - resumed;
        } else if (index < clock->jumps.count) {
            clock->jumps.items[index].shift =
                shift_before(clock, index) - (clock->periodic ? 0 : period_of(trace));
            trace->clock.false_wraps += !clock->periodic;
        }
        any |= index < clock->jumps.count;
    }
    return any;
}

static uint64_t cpu_shift(const struct trace *trace, const struct trace_ring *ring)
{
    return ring->cpu < trace->clock.cpu_shifts.count ? trace->clock.cpu_shifts.items[ring->cpu] : 0;
}

uint64_t ring_last_ticks(const struct trace *trace, const struct trace_ring *ring)
{
    return ring->clock.started
               ? ring->clock.highest + shift_before(&ring->clock, ring->clock.jumps.count) +
                     cpu_shift(trace, ring)
               : 0;
}

static uint64_t scale(uint64_t ticks, uint64_t hz)
{
    return ticks / hz * NANOSECONDS + ticks % hz * NANOSECONDS / hz;
}

uint64_t trace_time_by_rates(const struct trace *trace, uint64_t ticks)
{
    const struct clock_rate *const rates = trace->metadata.rates.items;
    size_t low = 0;

    for (size_t high = trace->metadata.rates.count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;

        *(rates[middle].since <= ticks ? &low : &high) = middle;
    }
    const uint64_t since = MAX(rates[low].since, trace->clock.zero);
    return rates[low].time + (ticks > since ? scale(ticks - since, rates[low].hz) : 0) +
           scale(trace->clock.before_wrap, rates[0].hz);
}

void clock_settle(struct trace *trace)
{
    struct trace_clock *const clock = &trace->clock;
    struct clock_rate *const rates = trace->metadata.rates.items;

    clock->restarts = clock->false_wraps = 0;
    for (size_t index = 0; settle_jump(trace, index); index++) {
    }
    clock->repairs =
        clock->restarts + clock->false_wraps + clock->glitches + clock->cpu_shifts.count != 0;
    trace->earliest_ticks = UINT64_MAX;
    trace->latest_ticks = 0;
    ARRAY_FOR (ring, trace->rings) {
        if ((*ring)->clock.started) {
            trace->earliest_ticks =
                MIN(trace->earliest_ticks, (*ring)->clock.first + cpu_shift(trace, *ring));
            trace->latest_ticks = MAX(trace->latest_ticks, ring_last_ticks(trace, *ring));
        }
    }
    /* A narrow counter wrapped between the reading for time zero and the first event. */
    const bool wrapped = trace->earliest_ticks < trace->header.clock_zero &&
                         trace->header.clock_zero < period_of(trace);
    clock->zero = wrapped ? 0 : trace->header.clock_zero;
    clock->before_wrap = wrapped ? period_of(trace) - trace->header.clock_zero : 0;
    for (size_t i = 1; i < trace->metadata.rates.count; i++) {
        const uint64_t since = MAX(rates[i - 1].since, clock->zero);

        rates[i].time =
            rates[i - 1].time +
            (rates[i].since > since ? scale(rates[i].since - since, rates[i - 1].hz) : 0);
    }
}

struct ring_timer ring_timer_start(const struct trace *trace, const struct trace_ring *ring)
{
    const size_t jump = ring->clock.first_jump;

    return (struct ring_timer){.ring = ring,
                               .next_jump = jump,
                               .highest = ring->clock.first_highest,
                               .shift = shift_before(&ring->clock, jump) + cpu_shift(trace, ring)};
}

void ring_timer_repair(struct ring_timer *timer, struct trace_event *event)
{
    const struct trace *const trace = event->trace;
    const struct ring_clock *const clock = &timer->ring->clock;
    const struct clock_jump *const jump =
        timer->next_jump < clock->jumps.count ? &clock->jumps.items[timer->next_jump] : NULL;

    if (event->schema->role == ROLE_LOST) {
        event->ticks = timer->highest != 0 ? timer->highest + timer->shift
                                           : MIN(event->ticks + timer->shift, trace->latest_ticks);
        if (event->until != UINT64_MAX) {
            event->until = MAX(event->until + trace_duration(trace, cpu_shift(trace, timer->ring)),
                               trace_time(trace, event->ticks));
        }
        return;
    }
    if (jump != NULL && jump->before == timer->highest && jump->after == event->ticks) {
        /* How long the clock was down is not known, so no span may cross that. */
        event->restarted = jump->after < jump->before ? event->ticks : event->restarted;
        timer->floor = timer->highest + timer->shift;
        timer->shift = jump->shift + cpu_shift(trace, timer->ring);
        timer->highest = event->ticks;
        timer->next_jump++;
    }
    timer->highest = MAX(timer->highest, event->ticks);
    event->ticks = MAX(timer->highest + timer->shift, timer->floor);
    event->restarted += event->restarted != 0 ? timer->shift : 0;
}

void put_clock_doubts(struct buffer *out, const struct trace *trace)
{
    const struct trace_clock *const clock = &trace->clock;
    const uint64_t kept = trace_kept(trace);

    if (kept != 0 && trace_clock_hz(trace) == 0) {
        put_text(out, "the trace has no clock rate, so a tick is shown as a nanosecond; "
                      "give ktrace-dump the rate with --clock-hz\n");
    }
    if (trace->metadata.rate_revised && trace->forced_clock_hz == 0) {
        put_format(
            out,
            "the clock's rate changed, and the trace does not say when; all times assume %" PRIu64
            " Hz\n",
            trace_clock_hz(trace));
    }
    if (kept >= STUCK_EVENTS && trace->earliest_ticks == trace->latest_ticks) {
        put_format(out, "the clock is stuck: all %" PRIu64 " events have the same time\n", kept);
    } else if (clock->longest_standstill >= STANDSTILL_EVENTS) {
        put_format(out, "the clock was stuck for %" PRIu64 " events in a row\n",
                   clock->longest_standstill);
    }
    if (clock->glitches + clock->false_wraps != 0) {
        put_format(out,
                   "the clock ran backwards %" PRIu64
                   " times; those events get the time of the one before\n",
                   clock->glitches + clock->false_wraps);
    }
    if (clock->restarts != 0) {
        put_format(out,
                   "the clock restarted or was set back %" PRIu64
                   " times; later events follow at once, as the time between is unknown\n",
                   clock->restarts);
    }
    ARRAY_FOR (shift, clock->cpu_shifts) {
        if (*shift != 0) {
            put_format(out, "the clock of CPU %td lags by at least ",
                       shift - clock->cpu_shifts.items);
            put_duration(out, trace_duration(trace, *shift));
            put_text(out, ", which is added to its times so that effects follow their causes\n");
        }
    }
    if (clock->cpus_disagree) {
        put_text(out, "the CPUs' clocks disagree, and not by a fixed amount: some effects come "
                      "before their causes\n");
    }
}
