/* Writes the mark `last`, and then brings the machine down. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    static const char *const ways[] = {
        [STOP_RESET] = "reset", [STOP_PANIC] = "panic", [STOP_HANG] = "hang"};

    for (uint32_t way = STOP_RESET; count == 2 && way <= STOP_HANG; way++) {
        if (ktrace_same_text(words[1], ways[way])) {
            trace_event(KTRACE_USER_MARK, "last", 0);
            require(SYSCALL(system_stop, HANDLE_TRACER, way), "system_stop");
        }
    }
    usage("crash panic|hang|reset");
}
