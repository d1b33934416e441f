#include "user.h"

#define THREAD_STACK_SIZE 0x8000
#define MOST_CPUS 8
#define MAX_LINE 4096

static bool needs_tracing_right(const char *program)
{
    static const char *const programs[] = {"agent", "crash", "fuzz", "selftest", "trace"};

    for (size_t i = 0; i < sizeof(programs) / sizeof(programs[0]); i++) {
        if (ktrace_same_text(program, programs[i])) {
            return true;
        }
    }
    return false;
}

int64_t spawn_line(const char *line, size_t size, uint32_t flags)
{
    char words[MAX_LINE + 1];
    size_t used = 0;

    if (size > MAX_LINE) {
        return ERR_INVALID_ARGS;
    }
    for (size_t i = 0; i <= size; i++) {
        if (i < size && line[i] != ' ' && line[i] != '\t' && line[i] != '\r' && line[i] != '\n') {
            words[used++] = line[i];
        } else if (used > 0 && words[used - 1] != '\0') {
            words[used++] = '\0';
        }
    }
    if (used == 0) {
        return ERR_NOT_FOUND;
    }
    return SYSCALL(process_spawn, words, used, needs_tracing_right(words) ? HANDLE_TRACER : 0, 0,
                   flags);
}

int64_t finish(int64_t handle)
{
    const int64_t status = SYSCALL(task_wait, handle);

    SYSCALL(handle_close, handle);
    return status;
}

/* A new thread's one argument is its stack pointer. */
static _Noreturn void thread_entry(struct user_thread *const *stack)
{
    (*stack)->run((*stack)->argument);
    SYSCALL(thread_exit);
    __builtin_unreachable();
}

int64_t thread_start(struct user_thread *thread, const char *name, uint32_t cpu)
{
    thread->stack = SYSCALL(vm_map, THREAD_STACK_SIZE);
    if (thread->stack < 0) {
        return thread->stack;
    }
    struct user_thread **top = (struct user_thread **)(thread->stack + THREAD_STACK_SIZE - 16);
    *top = thread;
    thread->handle = SYSCALL(thread_create, thread_entry, top, name, strlen(name), cpu);
    if (thread->handle < 0) {
        SYSCALL(vm_unmap, thread->stack);
        return thread->handle;
    }
    return OK;
}

void thread_join(struct user_thread *thread)
{
    finish(thread->handle);
    SYSCALL(vm_unmap, thread->stack);
}

void run_on_all_cpus(const char *prefix, void (*run)(uint64_t argument), uint64_t argument)
{
    const uint32_t cpus = (uint32_t)SYSCALL(system_info, SYSTEM_CPUS);
    struct user_thread threads[MOST_CPUS];

    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        char name[16];
        struct ktrace_text text = {name, 0, sizeof(name)};
        ktrace_print(&text, "%s/%u", prefix, cpu);
        threads[cpu] = (struct user_thread){.run = run, .argument = argument};
        require(thread_start(&threads[cpu], name, cpu), "starting a thread");
    }
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        thread_join(&threads[cpu]);
    }
}
