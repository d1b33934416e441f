/* Spends 60, 30 and 10% of its time in three functions, for a profiler to find. */
#include "lib/user.h"

#define SHORTEST_STRETCH_US 200U
#define SHORTEST_ROUND_US 2000U
#define LONGEST_ROUND_US 8000U

/*
 * The three loops differ only in a constant, so that they are equally fast and are never merged.
 * Asking for the frame's address gives them a frame, without which a stack would skip their caller.
 */
#define HOT_FUNCTION(name, constant)                                              \
    static __attribute__((noinline, aligned(64))) void name(uint64_t steps)       \
    {                                                                             \
        for (uint64_t value = 0; steps-- > 0; value += (constant)) {              \
            __asm__ volatile("" : "+r"(value) : "r"(__builtin_frame_address(0))); \
        }                                                                         \
    }

HOT_FUNCTION(hot_a, 3)
HOT_FUNCTION(hot_b, 5)
HOT_FUNCTION(hot_c, 7)

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t microseconds(void)
{
    return (uint64_t)SYSCALL(system_info, SYSTEM_MICROSECONDS);
}

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t milliseconds = count_argument(count, words, "hotspots MILLISECONDS");
    const uint64_t length = milliseconds * 1000;
    uint64_t random = 1;
    uint64_t steps_per_ms = 1000;
    uint64_t all_steps = 0;

    trace_event(KTRACE_USER_BEGIN, "hotspots", (int64_t)milliseconds);
    const uint64_t start = microseconds();
    for (uint64_t spent = 0; spent < length;) {
        /* Few syscalls: the clock is read when the time has doubled, or half the rest is gone. */
        for (uint64_t left = smaller(spent, (length - spent) / 2) + SHORTEST_STRETCH_US;
             left > 0;) {
            /* Rounds of random lengths cannot fall into step with the sampling timer. */
            random = random * 6364136223846793005U + 1;
            const uint64_t round = smaller(
                left, SHORTEST_ROUND_US + (random >> 33) % (LONGEST_ROUND_US - SHORTEST_ROUND_US));
            const uint64_t steps = steps_per_ms * round / 1000 + 1;

            hot_a(6 * steps);
            hot_b(3 * steps);
            hot_c(steps);
            all_steps += steps;
            left -= round;
        }
        spent = microseconds() - start + 1;
        steps_per_ms = all_steps * 1000 / spent;
    }
    trace_event(KTRACE_USER_END, "hotspots", (int64_t)milliseconds);
    return 0;
}
