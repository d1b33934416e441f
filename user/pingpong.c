/* N round trips over a channel to a second process, `pong`; or that many in each of several pairs.
 */
#include "lib/user.h"

#define MOST_PAIRS 32

static int32_t play(uint64_t trips)
{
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

int32_t program_main(size_t count, const char *const *words)
{
    static const char *const usage_text = "pingpong N [PAIRS], with 1 to 32 pairs";
    const uint64_t trips = count_argument(count == 3 ? 2 : count, words, usage_text);
    int64_t others[MOST_PAIRS];
    int64_t pairs = 1;
    char line[32];
    struct ktrace_text text = {line, 0, sizeof(line)};

    if (count == 3 && (!parse_number(words[2], &pairs) || pairs < 1 || pairs > MOST_PAIRS)) {
        usage(usage_text);
    }
    ktrace_print(&text, "pingpong %llu", (unsigned long long)trips);
    for (int64_t i = 1; i < pairs; i++) {
        others[i] = require(spawn_line(line, text.size, 0), "starting a pair");
    }
    int32_t status = play(trips);
    for (int64_t i = 1; i < pairs; i++) {
        status |= (int32_t)finish(others[i]);
    }
    return status;
}
