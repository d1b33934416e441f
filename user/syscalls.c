/* N syscalls that do nothing. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t calls = count_argument(count, words, "syscalls N");

    trace_event(KTRACE_USER_BEGIN, "syscalls", (int64_t)calls);
    for (uint64_t i = 0; i < calls; i++) {
        SYSCALL(nop);
    }
    trace_event(KTRACE_USER_END, "syscalls", (int64_t)calls);
    return 0;
}
