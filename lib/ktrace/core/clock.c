/*
 * The clock, extended to 64 bits if the port's is narrower.
 *
 * Each CPU counts the periods that it has seen, and keeps its last reading: a lower one means a new
 * period. Odd and even periods keep their readings apart, so an NMI that starts a period cannot be
 * undone by the store of the code that it interrupted, and no store is wider than a word.
 */
#include "state.h"

#if KTRACE_CLOCK_BITS < 64

#define CLOCK_PERIOD ((uint64_t)1 << KTRACE_CLOCK_BITS)
#define CLOCK_KEPT_BITS (KTRACE_CLOCK_BITS < 32 ? KTRACE_CLOCK_BITS : 32) /* the top ones */
#define CLOCK_SHIFT (KTRACE_CLOCK_BITS - CLOCK_KEPT_BITS)

struct clock_state {
    uint32_t readings[2];
#if KTRACE_CLOCK_BITS < 32
    uint64_t periods;
#else
    uint32_t periods;
#endif
} __attribute__((aligned(KTRACE_MAX_CPUS > 1 ? 64 : 4)));

static volatile struct clock_state clock_states[KTRACE_MAX_CPUS];
/* The quarter of a period that any CPU last entered. One that is elsewhere may have slept. */
static volatile uint32_t clock_quarter;

KTRACE_INLINE uint64_t clock_reading(void)
{
    return ktrace_port_clock() & (CLOCK_PERIOD - 1);
}

KTRACE_INLINE uint32_t clock_quarter_of(uint64_t time)
{
    return (uint32_t)(time >> (KTRACE_CLOCK_BITS - 2));
}

static uint64_t clock_last(const volatile struct clock_state *state)
{
    const __typeof__(state->periods + 0) periods = state->periods;

    KTRACE_FENCE(__ATOMIC_ACQUIRE);
    return (uint64_t)periods << KTRACE_CLOCK_BITS | (uint64_t)state->readings[periods & 1]
                                                        << CLOCK_SHIFT;
}

static void clock_store(volatile struct clock_state *state, uint64_t time)
{
    const __typeof__(state->periods + 0) periods = (__typeof__(periods))(time >> KTRACE_CLOCK_BITS);

    state->readings[periods & 1] = (uint32_t)((time & (CLOCK_PERIOD - 1)) >> CLOCK_SHIFT);
    KTRACE_FENCE(__ATOMIC_RELEASE);
    state->periods = periods;
}

/* Counts from the CPU that read the clock last. Theirs may be an eighth of a period ahead. */
static __attribute__((noinline)) uint64_t clock_catch_up(volatile struct clock_state *state)
{
    uint64_t from = clock_last(state);

    for (size_t cpu = 0; KTRACE_MAX_CPUS > 1 && cpu < ktrace_state.cpu_count; cpu++) {
        const uint64_t other = clock_last(&clock_states[cpu]);
        from = other > from + CLOCK_PERIOD / 8 ? other - CLOCK_PERIOD / 8 : from;
    }
    const uint64_t now = from + ((clock_reading() - from) & (CLOCK_PERIOD - 1));
    clock_store(state, now);
    if (KTRACE_MAX_CPUS > 1) {
        clock_quarter = clock_quarter_of(now);
    }
    return now;
}

uint64_t ktrace_clock(void)
{
    volatile struct clock_state *const state = &clock_states[ktrace_cpu_index()];
    const __typeof__(state->periods + 0) periods = state->periods;
    volatile uint32_t *const last = &state->readings[periods & 1];
    const uint32_t before = *last;
    const uint64_t reading = clock_reading();
    const uint64_t now = (uint64_t)periods << KTRACE_CLOCK_BITS | reading;

    if (!KTRACE_LIKELY((uint32_t)(reading >> CLOCK_SHIFT) >= before &&
                       (KTRACE_MAX_CPUS == 1 || clock_quarter_of(now) == clock_quarter))) {
        return clock_catch_up(state);
    }
    *last = (uint32_t)(reading >> CLOCK_SHIFT);
    return now;
}

void ktrace_start_clock(uint64_t reading)
{
    if (clock_last(clock_states) == 0) {
        clock_store(clock_states, reading);
        clock_quarter = clock_quarter_of(reading);
    }
}

#else

void ktrace_start_clock(uint64_t reading)
{
    (void)reading;
}

#endif

uint64_t ktrace_now(void)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint64_t now = ktrace_clock();

    ktrace_port_restore_interrupts(saved);
    return now;
}
