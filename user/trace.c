/* Controls tracing from inside the guest, between the other programs of a boot. */
#include "lib/user.h"

static int64_t set(const char *setting)
{
    char messages[MAX_CONSOLE_LINE];
    struct ktrace_request request = {(uintptr_t)setting, strlen(setting), (uintptr_t)messages,
                                     sizeof(messages), 0};
    const int64_t status = SYSCALL(ktrace_control, HANDLE_TRACER, KTRACE_ACTION_SET, 0, &request);

    if (request.output_size > 0) {
        (status == OK ? print : warn)("%.*s", (int)request.output_size - 1, messages);
    }
    return status;
}

int32_t program_main(size_t count, const char *const *words)
{
    static const char *const actions[] = {[KTRACE_ACTION_START] = "start",
                                          [KTRACE_ACTION_STOP] = "stop",
                                          [KTRACE_ACTION_REWIND] = "rewind",
                                          [KTRACE_ACTION_START_CIRCULAR] = "circular"};
    int64_t mask = 0;

    if (count > 2 && ktrace_same_text(words[1], "set")) {
        for (size_t i = 2; i < count; i++) {
            require(set(words[i]), words[i]);
        }
        return 0;
    }
    const bool valid = count == 2 || (count == 3 && parse_number(words[2], &mask));
    for (uint32_t action = 0; valid && action <= KTRACE_ACTION_START_CIRCULAR; action++) {
        if (actions[action] != NULL && ktrace_same_text(words[1], actions[action])) {
            require(SYSCALL(ktrace_control, HANDLE_TRACER, action, mask), words[1]);
            return 0;
        }
    }
    usage("trace start|circular [MASK], trace stop|rewind, or trace set KEY=VALUE...");
}
