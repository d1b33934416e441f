/* On every CPU a pinned thread writes marks with the values 0 to N-1. */
#include "lib/user.h"

static void write_marks(uint64_t marks)
{
    for (uint64_t value = 0; value < marks; value++) {
        SYSCALL(ktrace_write, KTRACE_USER_MARK, "n", 1, value);
    }
}

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t marks = count_argument(count, words, "marks N");

    trace_event(KTRACE_USER_BEGIN, "marks", (int64_t)marks);
    run_on_all_cpus("marks", write_marks, marks);
    trace_event(KTRACE_USER_END, "marks", (int64_t)marks);
    return 0;
}
