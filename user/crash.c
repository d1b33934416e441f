/* Writes the mark `last`, and then brings the machine down. */
#include "lib/user.h"

static void take_two_mutexes(uint64_t unused)
{
    (void)unused;
    require(SYSCALL(system_stop, HANDLE_TRACER, STOP_DEADLOCK), "system_stop");
}

static void deadlock(void)
{
    struct user_thread rivals[2] = {{.run = take_two_mutexes}, {.run = take_two_mutexes}};

    require(thread_start(&rivals[0], "rival_a", ANY_CPU), "starting a thread");
    require(thread_start(&rivals[1], "rival_b", ANY_CPU), "starting a thread");
    thread_join(&rivals[0]);
}

int32_t program_main(size_t count, const char *const *words)
{
    static const char *const ways[] = {[STOP_RESET] = "reset",
                                       [STOP_PANIC] = "panic",
                                       [STOP_HANG] = "hang",
                                       [STOP_DEADLOCK] = "deadlock"};

    for (uint32_t way = STOP_RESET; count == 2 && way <= STOP_DEADLOCK; way++) {
        if (ktrace_same_text(words[1], ways[way])) {
            trace_event(KTRACE_USER_MARK, "last", 0);
            if (way == STOP_DEADLOCK) {
                deadlock();
            }
            require(SYSCALL(system_stop, HANDLE_TRACER, way), "system_stop");
        }
    }
    usage("crash panic|hang|reset|deadlock");
}
