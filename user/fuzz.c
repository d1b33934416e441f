/* Makes seeded syscalls with bad arguments, with the tracing right or without. The kernel must
 * live. */
#include "lib/user.h"

#define SCRATCH_SIZE 0x10000UL
#define FEW_HANDLES 12

static uint64_t state;
static uint64_t *scratch;

static uint64_t random_below(uint64_t limit)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (state >> 24) % limit;
}

static uint64_t random_argument(void)
{
    static const char *const texts[] = {
        "main",
        "syscalls",
        "ftrace.tracer=function_graph",
        "ftrace.instance.f.groups=all",
        "ftrace.instance.f.remove",
        "ftrace.event.raw_syscalls.filter=id>3",
        "ftrace.event.kprobes.p.probes=sys_channel_write +0(+8($arg2)):string +0($arg3)",
        "ftrace.events=kprobes",
        "ftrace.event.raw_syscalls.sys_exit.actions=hist:keys=ret",
    };
    static const uint64_t edges[] = {0,
                                     0x1000,
                                     0x7effffffffffUL,
                                     0x7f0000000000UL,
                                     0x800000000000UL,
                                     0xffff800000200000UL,
                                     0xffff800040200000UL,
                                     0xffffffff80200000UL,
                                     UINT32_MAX,
                                     1UL << 32,
                                     INT64_MAX,
                                     UINT64_MAX - 7,
                                     UINT64_MAX};

    switch (random_below(8)) {
    case 0:
        return edges[random_below(sizeof(edges) / sizeof(edges[0]))];
    case 1:
        return (uintptr_t)texts[random_below(sizeof(texts) / sizeof(texts[0]))];
    case 2:
        return (uintptr_t)scratch + (random_below(2) ? 0 : SCRATCH_SIZE - random_below(64));
    case 3:
        return random_below(2) ? random_below(100) : random_below(2 * SCRATCH_SIZE);
    case 4:
        return HANDLE_TRACER;
    default:
        return random_below(FEW_HANDLES);
    }
}

/* Calls that would rightly end or block this program, or take the machine or the link away. */
static bool is_final(uint64_t number, const uint64_t *arguments, bool trusted)
{
    const bool right = trusted && arguments[0] < 128;

    switch (number) {
    case SYS_process_exit:
    case SYS_thread_exit:
        return true;
    case SYS_thread_create:
        return arguments[0] < 0x7f0000000000UL && arguments[1] <= 0x7f0000000000UL;
    case SYS_channel_read:
        return arguments[0] < 128 &&
               (arguments[2] == 0 || arguments[1] - (uintptr_t)scratch <= SCRATCH_SIZE ||
                arguments[1] == 0x7effffffffffUL);
    case SYS_sleep:
        return arguments[0] > 1 && arguments[0] <= UINT32_MAX;
    case SYS_handle_close:
        return arguments[0] == HANDLE_TRACER;
    case SYS_vm_unmap:
        return arguments[0] == (uintptr_t)scratch;
    case SYS_console_write:
        return arguments[2] <= CONSOLE_WARNING && arguments[1] <= MAX_CONSOLE_LINE;
    case SYS_ktrace_control:
        return right && arguments[1] == KTRACE_ACTION_WAIT;
    case SYS_system_stop:
        return right && arguments[1] <= STOP_DEADLOCK;
    case SYS_link_read:
    case SYS_link_write:
        return right;
    default:
        return false;
    }
}

/* A request that is well formed, so that some calls get past the first checks. */
static void make_request(uint64_t *arguments)
{
    const uint64_t input = random_argument();
    const bool is_text = input > 0x400000 && input < 0x500000;

    scratch[0] = input;
    scratch[1] = is_text && random_below(4) > 0 ? strlen((const char *)input) : random_argument();
    scratch[2] = random_below(2) ? (uintptr_t)(scratch + 8) : random_argument();
    scratch[3] = random_below(4096);
    arguments[0] = HANDLE_TRACER;
    arguments[1] = KTRACE_ACTION_SET + random_below(3);
    arguments[2] = random_below(4);
    arguments[3] = (uintptr_t)scratch;
}

int32_t program_main(size_t count, const char *const *words)
{
    const bool trusted = count == 4 && ktrace_same_text(words[3], "trusted");
    int64_t seed = 0;
    int64_t calls = 0;
    int64_t refused = 0;

    if ((count != 3 && !trusted) || !parse_number(words[1], &seed) ||
        !parse_number(words[2], &calls)) {
        usage("fuzz SEED CALLS [trusted]");
    }
    state = (uint64_t)seed;
    scratch = (uint64_t *)require(SYSCALL(vm_map, SCRATCH_SIZE), "vm_map");
    if (!trusted) {
        SYSCALL(handle_close, HANDLE_TRACER);
    }
    for (int64_t made = 0; made < calls;) {
        const uint64_t number = random_below(SYSCALL_COUNT + 2);
        uint64_t arguments[5];
        for (size_t i = 0; i < 5; i++) {
            arguments[i] = random_argument();
        }
        if (number == SYS_ktrace_control && random_below(2)) {
            make_request(arguments);
        }
        if (!is_final(number, arguments, trusted)) {
            const int64_t result = arch_syscall(number, arguments[0], arguments[1], arguments[2],
                                                arguments[3], arguments[4]);
            const bool needs_right = number == SYS_ktrace_control || number == SYS_ktrace_read ||
                                     (number >= SYS_system_stop && number < SYSCALL_COUNT);
            require(!trusted && needs_right && result >= 0 ? ERR_BAD_STATE : OK,
                    "the rights check");
            refused += result < 0;
            made++;
        }
    }
    print("%lld calls, %lld refused", (long long)calls, (long long)refused);
    return 0;
}
