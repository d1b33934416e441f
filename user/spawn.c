/* Starts and joins N threads, each with its own name. */
#include "lib/user.h"

static void do_nothing(uint64_t unused)
{
    (void)unused;
}

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t threads = count_argument(count, words, "spawn N");

    trace_event(KTRACE_USER_BEGIN, "spawn", (int64_t)threads);
    for (uint64_t i = 0; i < threads; i++) {
        struct user_thread thread = {.run = do_nothing};
        char name[16];
        struct ktrace_text text = {name, 0, sizeof(name)};
        ktrace_print(&text, "worker-%llu", (unsigned long long)i);
        require(thread_start(&thread, name, ANY_CPU), "starting a thread");
        thread_join(&thread);
    }
    trace_event(KTRACE_USER_END, "spawn", (int64_t)threads);
    return 0;
}
