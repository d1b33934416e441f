/* Threads on all CPUs take one kernel mutex N times each, and yield while they hold it. */
#include "lib/user.h"

static void take_turns(uint64_t turns)
{
    for (uint64_t i = 0; i < turns; i++) {
        SYSCALL(mutex_cycle);
    }
}

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t turns = count_argument(count, words, "contend N");

    trace_event(KTRACE_USER_BEGIN, "contend", (int64_t)turns);
    run_on_all_cpus("contend", take_turns, turns);
    trace_event(KTRACE_USER_END, "contend", (int64_t)turns);
    return 0;
}
