/* On every CPU a pinned thread writes marks with the values 0 to N-1, named "n" or NAME. */
#include "lib/user.h"

static const char *name = "n";

static void write_marks(uint64_t marks)
{
    size_t size = 0;

    while (((const volatile char *)name)[size] != '\0') {
        size++;
    }
    for (uint64_t value = 0; value < marks; value++) {
        SYSCALL(ktrace_write, KTRACE_USER_MARK, name, size, value);
    }
}

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t marks = count_argument(count == 3 ? 2 : count, words, "marks N [NAME]");

    name = count == 3 ? words[2] : name;
    trace_event(KTRACE_USER_BEGIN, "marks", (int64_t)marks);
    run_on_all_cpus("marks", write_marks, marks);
    trace_event(KTRACE_USER_END, "marks", (int64_t)marks);
    return 0;
}
