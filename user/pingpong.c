/* N round trips over a channel to a second process, `pong`. */
#include "lib/user.h"

int32_t program_main(size_t count, const char *const *words)
{
    const uint64_t trips = count_argument(count, words, "pingpong N");
    int64_t ends[2] = {0, 0};

    require(SYSCALL(channel_create, ends), "channel_create");
    const int64_t peer =
        require(SYSCALL(process_spawn, "pong", sizeof("pong"), 0, ends[1]), "starting pong");
    SYSCALL(handle_close, ends[1]);

    trace_event(KTRACE_USER_BEGIN, "pingpong", (int64_t)trips);
    for (uint64_t trip = 0; trip < trips; trip++) {
        uint64_t echo = 0;
        require(SYSCALL(channel_write, ends[0], &trip, sizeof(trip)), "channel_write");
        require(SYSCALL(channel_read, ends[0], &echo, sizeof(echo)), "channel_read");
        require(echo == trip ? OK : ERR_BAD_STATE, "the echo");
    }
    trace_event(KTRACE_USER_END, "pingpong", (int64_t)trips);
    SYSCALL(handle_close, ends[0]);
    return (int32_t)finish(peer);
}
