/* What user programs and ktrace_sys_control() agree on. docs/syscalls.md explains each action. */
#ifndef KTRACE_SYSCALLS_H
#define KTRACE_SYSCALLS_H

#include "frame.h"

enum ktrace_action {
    KTRACE_ACTION_START = 1,
    KTRACE_ACTION_STOP = 2,
    KTRACE_ACTION_REWIND = 3,
    KTRACE_ACTION_START_CIRCULAR = 5,
    KTRACE_ACTION_SET = 6,
    KTRACE_ACTION_QUERY = 7,
    KTRACE_ACTION_SELECT = 8,
    KTRACE_ACTION_FREEZE = 9,
    KTRACE_ACTION_WAIT = 10,
    KTRACE_ACTION_BOOT_DONE = 11,
};

/* The last argument of SET, QUERY and SELECT. */
struct ktrace_request {
    uint64_t input;
    uint64_t input_size;
    uint64_t output;
    uint64_t output_capacity;
    uint64_t output_size; /* set by the kernel */
};

#define KTRACE_MAX_SETTINGS_SIZE 65536U
#define KTRACE_MAX_ANSWER_SIZE 262144U

#endif
