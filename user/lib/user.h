/* The runtime of user programs. */
#ifndef USER_USER_H
#define USER_USER_H

#include "arch_user.h"
#include "kernel/abi.h"
#include "kernel/string.h"
#include "ktrace/include/text.h"

#define EXIT_FAILED 1
#define EXIT_USAGE 2

/* Takes a syscall's name and up to five arguments, integers or pointers. */
#define SYSCALL(...) SYSCALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSCALL_PADDED(name, a, b, c, d, e, ...)                                         \
    arch_syscall(SYS_##name, (uint64_t)(a), (uint64_t)(b), (uint64_t)(c), (uint64_t)(d), \
                 (uint64_t)(e))

/* Each program defines this. words[0] is its name. Returns its exit status. */
int32_t program_main(size_t count, const char *const *words);

void print(const char *format, ...) __attribute__((format(printf, 1, 2)));
void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void usage(const char *text);
/* Ends the program if a syscall failed, and otherwise returns its result. */
int64_t require(int64_t result, const char *what);

/* Decimal, or hex after 0x, with an optional minus. */
bool parse_number(const char *text, int64_t *value);
/* The one argument of a workload; or the usage is shown. */
uint64_t count_argument(size_t count, const char *const *words, const char *usage_text);

void trace_event(enum ktrace_user_event kind, const char *name, int64_t value);

/* Starts "PROGRAM ARGS", and passes on the tracing right to those that need it. */
int64_t spawn_line(const char *line, size_t size, uint32_t flags);
/* Waits for a process or thread, and closes its handle. Returns its exit status. */
int64_t finish(int64_t handle);

struct user_thread {
    void (*run)(uint64_t argument);
    uint64_t argument;
    int64_t stack;
    int64_t handle;
};

/* Set `run` and `argument` first. Returns an enum status. */
int64_t thread_start(struct user_thread *thread, const char *name, uint32_t cpu);
void thread_join(struct user_thread *thread);
/* Runs a pinned thread, named PREFIX/CPU, on each CPU, and waits for them all. */
void run_on_all_cpus(const char *prefix, void (*run)(uint64_t argument), uint64_t argument);

#endif
