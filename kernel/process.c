#include "process.h"

#include "console.h"
#include "page.h"
#include "string.h"

#define USER_STACK_SIZE 0x40000UL
#define MAX_THREADS 64
#define INIT_ID 1

static void process_destroy(struct process *process)
{
    struct task *task = process->task;

    handle_close_all(&process->handles);
    if (process->space != NULL) {
        vm_destroy(process->space);
    }
    kfree(process->arguments, process->arguments_size);
    kfree(process, sizeof(*process));
    task_complete(task);
}

const struct program *find_program(const char *name)
{
    const struct program *program = programs;

    while (program->name != NULL && !ktrace_same_text(program->name, name)) {
        program++;
    }
    return program->name != NULL ? program : NULL;
}

/* Loads the program, and makes `thread` the first of a new process. */
static struct process *process_create(const struct program *program, struct thread *thread,
                                      const char *arguments, size_t size)
{
    static const struct region stack = {
        .start = USER_TOP - USER_STACK_SIZE, .end = USER_TOP, .writable = true};
    struct process *process = kmalloc(sizeof(*process));

    if (process == NULL) {
        return NULL;
    }
    process->program = program;
    process->task = task_create();
    process->space = vm_create();
    process->arguments = kmalloc(size);
    process->arguments_size = size;
    const int64_t entry =
        process->space != NULL ? elf_load(process->space, program) : ERR_NO_MEMORY;
    if (entry < 0 || process->task == NULL || process->arguments == NULL ||
        vm_add_region(process->space, &stack) != OK) {
        process_destroy(process);
        return NULL;
    }
    memcpy(process->arguments, arguments, size);
    process->threads = thread;
    process->thread_count = 1;
    thread->process = process;
    thread->trace.record.process = thread->trace.record.id;
    ktrace_make_name(&thread->trace.record.process_name, program->name);
    thread->user_entry = (uintptr_t)entry;
    thread->user_stack = (USER_TOP - size) & ~15UL;
    thread->user_arguments[0] = thread->user_stack;
    thread->user_arguments[1] = size;
    return process;
}

enum status process_prepare_init(const char *arguments, size_t size, struct object *tracer)
{
    struct thread *thread = current_thread();
    struct process *process = process_create(find_program(arguments), thread, arguments, size);
    const int64_t handle =
        process != NULL ? handle_add(&process->handles, tracer, RIGHT_TRACE) : -1;

    if (handle < 0) {
        return ERR_NO_MEMORY;
    }
    handle_move(&process->handles, handle, HANDLE_TRACER);
    thread_rename(process->program->name);
    const uintptr_t saved = sched_lock();
    thread->pinned = false;
    vm_switch(process->space);
    sched_unlock(saved);
    return OK;
}

NO_SITE void process_enter(void)
{
    struct thread *thread = current_thread();
    struct process *process = thread->process;

    if (thread->trace.record.id == thread->trace.record.process) {
        if (!copy_to_user(thread->user_stack, process->arguments, process->arguments_size)) {
            process_crash("out of memory at", thread->user_stack, thread->user_entry);
        }
        kfree(process->arguments, process->arguments_size);
        process->arguments = NULL;
        KTRACE(sched_process_exec, process->program->name, (uint32_t)thread->trace.record.id);
    }
    arch_mask_interrupts();
    entry_return_to_user();
    arch_enter_user(thread->user_entry, thread->user_stack, thread->user_arguments[0],
                    thread->user_arguments[1], thread->stack_top);
}

/* Needs the scheduler's lock. */
static void start_thread(struct thread *thread)
{
    KTRACE(task_newtask, thread->trace.record.id, thread->trace.record.process,
           &thread->trace.record.name);
    sched_wake(thread);
}

static int64_t give_handle(struct process *process, uint64_t handle, int64_t place)
{
    const int64_t copy = handle != 0 ? handle_copy(handle, &process->handles, UINT32_MAX) : 0;

    if (copy > 0) {
        handle_move(&process->handles, copy, place);
    }
    return copy;
}

int64_t process_spawn(const char *arguments, size_t size, uint64_t tracer, uint64_t peer,
                      enum priority priority)
{
    const struct program *program = find_program(arguments);

    if (program == NULL) {
        return ERR_NOT_FOUND;
    }
    struct thread *thread = thread_create(program->name, process_enter, false);
    struct process *process =
        thread != NULL ? process_create(program, thread, arguments, size) : NULL;
    int64_t result = process != NULL ? give_handle(process, tracer, HANDLE_TRACER) : ERR_NO_MEMORY;

    result = result >= 0 ? give_handle(process, peer, HANDLE_PEER) : result;
    result = result >= 0 ? task_handle(process->task) : result;
    if (result >= 0) {
        const uintptr_t saved = sched_lock();
        thread->trace.priority = priority;
        start_thread(thread);
        sched_unlock(saved);
        return result;
    }
    if (process != NULL) {
        process_destroy(process);
    }
    if (thread != NULL) {
        thread_free(thread);
    }
    return result;
}

/* Links a new thread into the running process and starts it, if the process can take it. */
static bool join_process(struct thread *thread)
{
    struct process *process = thread->process;
    const uintptr_t saved = sched_lock();
    const bool room = !process->dying && process->thread_count < MAX_THREADS;

    if (room) {
        thread->sibling = process->threads;
        process->threads = thread;
        process->thread_count++;
        start_thread(thread);
    }
    sched_unlock(saved);
    return room;
}

int64_t process_add_thread(uintptr_t entry, uintptr_t stack, uintptr_t argument, const char *name,
                           uint32_t cpu)
{
    const struct thread *creator = current_thread();
    struct thread *thread = thread_create(name, process_enter, false);

    if (thread == NULL) {
        return ERR_NO_MEMORY;
    }
    thread->process = creator->process;
    thread->trace.record.process = creator->trace.record.process;
    thread->trace.record.process_name = creator->trace.record.process_name;
    thread->trace.priority = creator->trace.priority;
    thread->pinned = cpu != ANY_CPU;
    thread->cpu = thread->pinned ? cpu : thread->cpu;
    thread->user_entry = entry;
    thread->user_stack = stack;
    thread->user_arguments[0] = argument;
    thread->task = task_create();

    const int64_t handle = thread->task != NULL ? task_handle(thread->task) : ERR_NO_MEMORY;
    if (handle >= 0 && join_process(thread)) {
        return handle;
    }
    handle_close((uint64_t)handle);
    task_complete(thread->task);
    thread_free(thread);
    return ERR_NO_MEMORY;
}

void process_exit_thread(void)
{
    struct thread *thread = current_thread();
    struct process *process = thread->process;

    KTRACE(sched_process_exit, &thread->trace.record.name, thread->trace.record.id,
           thread->trace.priority);
    const uintptr_t saved = sched_lock();
    struct thread **place = &process->threads;
    while (*place != thread) {
        place = &(*place)->sibling;
    }
    *place = thread->sibling;
    const bool last = --process->thread_count == 0;
    thread->process = NULL;
    vm_switch(NULL);
    sched_unlock(saved);

    if (last && thread->trace.record.process == INIT_ID) {
        panic("init has ended");
    }
    task_complete(thread->task);
    if (last) {
        process_destroy(process);
    }
    sched_exit();
}

void process_exit(uint8_t status)
{
    struct process *process = current_thread()->process;
    const uintptr_t saved = sched_lock();

    if (!process->dying) {
        process->dying = true;
        process->task->status = status;
        for (struct thread *each = process->threads; each != NULL; each = each->sibling) {
            if (each != current_thread()) {
                sched_kill(each);
            }
        }
    }
    sched_unlock(saved);
    process_exit_thread();
}

void process_crash(const char *what, uint64_t code, uintptr_t pc)
{
    const struct ktrace_thread_record *identity = &current_thread()->trace.record;

    console_warn("%s[%u] was killed: %s 0x%llx, pc 0x%llx", identity->process_name.text,
                 (unsigned)identity->process, what, (unsigned long long)code,
                 (unsigned long long)pc);
    process_exit(EXIT_FAULT);
}
