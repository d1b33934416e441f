/* What the kernel and user programs agree on. docs/syscalls.md explains each call. */
#ifndef KERNEL_ABI_H
#define KERNEL_ABI_H

#include <stdint.h>

#include "ktrace/include/syscalls.h"

/* A call's number is its place here, so new ones go last. */
#define SYSCALL_LIST(CALL) \
    CALL(nop)              \
    CALL(ktrace_control)   \
    CALL(ktrace_read)      \
    CALL(ktrace_write)     \
    CALL(process_spawn)    \
    CALL(process_exit)     \
    CALL(thread_create)    \
    CALL(thread_exit)      \
    CALL(thread_rename)    \
    CALL(task_wait)        \
    CALL(yield)            \
    CALL(sleep)            \
    CALL(handle_close)     \
    CALL(handle_duplicate) \
    CALL(channel_create)   \
    CALL(channel_write)    \
    CALL(channel_read)     \
    CALL(vm_map)           \
    CALL(vm_unmap)         \
    CALL(mutex_cycle)      \
    CALL(console_write)    \
    CALL(system_info)      \
    CALL(system_stop)      \
    CALL(link_read)        \
    CALL(link_write)

#define SYSCALL_NUMBER(name) SYS_##name,
enum syscall_number {
    SYSCALL_LIST(SYSCALL_NUMBER) SYSCALL_COUNT
};

/* Results: 0 or more is success. The numbers are Zircon's. */
enum status {
    OK = KTRACE_OK,
    ERR_NOT_SUPPORTED = KTRACE_ERR_NOT_SUPPORTED,
    ERR_NO_MEMORY = KTRACE_ERR_NO_MEMORY,
    ERR_INVALID_ARGS = KTRACE_ERR_INVALID_ARGS,
    ERR_BAD_HANDLE = -11,
    ERR_WRONG_TYPE = -12,
    ERR_BUFFER_TOO_SMALL = KTRACE_ERR_BUFFER_TOO_SMALL,
    ERR_BAD_STATE = KTRACE_ERR_BAD_STATE,
    ERR_SHOULD_WAIT = -22,
    ERR_CANCELED = -23,
    ERR_PEER_CLOSED = -24,
    ERR_NOT_FOUND = KTRACE_ERR_NOT_FOUND,
    ERR_ACCESS_DENIED = -30,
};

enum right {
    RIGHT_READ = 1U << 0,
    RIGHT_WRITE = 1U << 1,
    RIGHT_WAIT = 1U << 2,
    RIGHT_TRACE = 1U << 3,
};

/* Where a new process finds the two handles that it was given. 0 is never a handle. */
#define HANDLE_TRACER 1
#define HANDLE_PEER 2

enum ktrace_user_event {
    KTRACE_USER_BEGIN = 0,
    KTRACE_USER_END = 1,
    KTRACE_USER_MARK = 2,
    KTRACE_USER_COUNTER = 3,
};

enum system_fact {
    SYSTEM_CPUS = 0,
    SYSTEM_BOOT_ID = 1,
    SYSTEM_FREE_PAGES = 2,
    SYSTEM_MICROSECONDS = 3,
};

enum system_stop {
    STOP_POWER_OFF = 0,
    STOP_RESET = 1,
    STOP_PANIC = 2,
    STOP_HANG = 3,
    STOP_DEADLOCK = 4, /* two threads that ask for it never return */
};

#define SPAWN_URGENT 1U /* its threads preempt others; needs the tracing right */
#define SPAWN_CHECK 2U  /* start nothing: only say whether the program exists */
#define CONSOLE_WARNING 1U
#define ANY_CPU UINT32_MAX
#define EXIT_FAULT 139

#define PAGE_SIZE 4096UL
#define MAX_ARGUMENTS_SIZE 32768U
#define MAX_MESSAGE_SIZE 1024U
#define MAX_EVENT_NAME 63U
#define MAX_CONSOLE_LINE 1024U
#define MAX_SETTINGS_SIZE KTRACE_MAX_SETTINGS_SIZE
#define MAX_ANSWER_SIZE KTRACE_MAX_ANSWER_SIZE
#define MAX_LINK_WRITE (MAX_ANSWER_SIZE + KTRACE_FRAME_HEADER_SIZE)

#endif
