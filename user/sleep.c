/* Sleeps. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t milliseconds = count_argument(count, words, "sleep MILLISECONDS");

    trace_event(KTRACE_USER_BEGIN, "sleep", (int64_t)milliseconds);
    require(SYSCALL(sleep, milliseconds), "sleep");
    trace_event(KTRACE_USER_END, "sleep", (int64_t)milliseconds);
    return 0;
}
