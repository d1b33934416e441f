/* Threads on all CPUs take one kernel mutex N times each, and yield while they hold it. */
#include "lib/user.h"

static void take_turns(uint64_t turns)
{
    static uint32_t arrived;
    const uint32_t cpus = (uint32_t)SYSCALL(system_info, SYSTEM_CPUS);

    /* They start together and sleep in the first turn, or an emulator may run them one by one. */
    __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
    while (turns > 0 && __atomic_load_n(&arrived, __ATOMIC_RELAXED) < cpus) {
        SYSCALL(sleep, 1);
    }
    for (uint64_t i = 0; i < turns; i++) {
        SYSCALL(mutex_cycle, i == 0);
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
