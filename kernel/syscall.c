/* The syscall table, and the checks of arguments for all but the tracing calls. */
#include "syscall.h"

#include "boot.h"
#include "channel.h"
#include "console.h"
#include "entry.h"
#include "link.h"
#include "page.h"
#include "process.h"
#include "smp.h"
#include "string.h"
#include "trace/trace.h"

#define MAX_SLEEP_MILLISECONDS UINT32_MAX

typedef int64_t syscall_fn(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

#define SYSCALL_ENTRY(name) sys_##name,
static syscall_fn *const syscalls[] = {SYSCALL_LIST(SYSCALL_ENTRY)};

void syscall_dispatch(struct syscall_frame *frame)
{
    const uint64_t *arguments = frame->arguments;
    int64_t result = ERR_NOT_SUPPORTED;

    KTRACE(sys_enter, frame->number);
    if (frame->number < SYSCALL_COUNT) {
        result = syscalls[frame->number](arguments[0], arguments[1], arguments[2], arguments[3],
                                         arguments[4]);
    }
    frame->arguments[0] = (uint64_t)result;
    KTRACE(sys_exit, frame->number, result);
}

bool copy_string_from_user(char *to, size_t capacity, uintptr_t from, size_t size)
{
    if (size >= capacity || !copy_from_user(to, from, size)) {
        return false;
    }
    to[size] = '\0';
    return strlen(to) == size;
}

SYSCALL(nop, none)
{
    return OK;
}

SYSCALL(process_spawn, user_arguments, size, tracer, peer, flags)
{
    if (size == 0 || size > MAX_ARGUMENTS_SIZE ||
        (flags & ~(uint64_t)(SPAWN_URGENT | SPAWN_CHECK)) != 0) {
        return ERR_INVALID_ARGS;
    }
    int64_t result = flags & SPAWN_URGENT ? trace_check_right(tracer) : OK;
    char *arguments = result == OK ? kmalloc(size) : NULL;
    if (arguments == NULL) {
        return result == OK ? ERR_NO_MEMORY : result;
    }
    result = ERR_INVALID_ARGS;
    if (copy_from_user(arguments, user_arguments, size) && arguments[size - 1] == '\0') {
        result = flags & SPAWN_CHECK
                     ? (find_program(arguments) != NULL ? OK : ERR_NOT_FOUND)
                     : process_spawn(arguments, size, tracer, peer,
                                     flags & SPAWN_URGENT ? PRIORITY_URGENT : PRIORITY_NORMAL);
    }
    kfree(arguments, size);
    return result;
}

SYSCALL(process_exit, status)
{
    process_exit((uint8_t)status);
}

/* A name that is too long is cut. */
static bool copy_thread_name(union ktrace_name *name, uintptr_t from, size_t size)
{
    const size_t most = sizeof(name->text) - 1;
    return size > 0 && copy_string_from_user(name->text, most + 1, from, size < most ? size : most);
}

SYSCALL(thread_create, entry, stack, name, name_size, cpu)
{
    union ktrace_name copy;

    if (entry >= USER_TOP || stack > USER_TOP || (cpu != ANY_CPU && cpu >= boot_info.cpus) ||
        !copy_thread_name(&copy, name, name_size)) {
        return ERR_INVALID_ARGS;
    }
    return process_add_thread(entry, stack & ~15UL, stack, copy.text, (uint32_t)cpu);
}

SYSCALL(thread_exit, none)
{
    process_exit_thread();
}

SYSCALL(thread_rename, name, size)
{
    union ktrace_name copy;

    if (!copy_thread_name(&copy, name, size)) {
        return ERR_INVALID_ARGS;
    }
    thread_rename(copy.text);
    return OK;
}

SYSCALL(task_wait, handle)
{
    struct object *task = NULL;
    int64_t result = handle_get(handle, &task_type, RIGHT_WAIT, &task);

    if (result == OK) {
        result = task_wait((struct task *)task);
        object_release(task);
    }
    return result;
}

SYSCALL(yield, none)
{
    sched_yield(KTRACE_RUNNABLE);
    return OK;
}

INLINE void sleep_for(uint64_t milliseconds)
{
    const uint64_t deadline = deadline_after(milliseconds);
    const uintptr_t saved = sched_lock();

    while (sched_wait(NULL, KTRACE_ASLEEP, deadline)) {
    }
    sched_unlock(saved);
}

SYSCALL(sleep, milliseconds)
{
    if (milliseconds > MAX_SLEEP_MILLISECONDS) {
        return ERR_INVALID_ARGS;
    }
    sleep_for(milliseconds);
    return OK;
}

SYSCALL(handle_close, handle)
{
    return handle_close(handle);
}

SYSCALL(handle_duplicate, handle, rights)
{
    return handle_copy(handle, &current_thread()->process->handles, (uint32_t)rights);
}

SYSCALL(channel_create, user_handles)
{
    struct handle_table *table = &current_thread()->process->handles;
    struct object *ends[2];
    int64_t handles[2];

    if (channel_create(&ends[0], &ends[1]) != OK) {
        return ERR_NO_MEMORY;
    }
    handles[0] = handle_add(table, ends[0], RIGHT_READ | RIGHT_WRITE);
    handles[1] = handle_add(table, ends[1], RIGHT_READ | RIGHT_WRITE);
    const bool added = handles[0] >= 0 && handles[1] >= 0;
    if (added && copy_to_user(user_handles, handles, sizeof(handles))) {
        return OK;
    }
    handle_close((uint64_t)handles[0]);
    handle_close((uint64_t)handles[1]);
    return added ? ERR_INVALID_ARGS : ERR_NO_MEMORY;
}

SYSCALL(channel_write, handle, data, size)
{
    struct object *end = NULL;
    int64_t result = handle_get(handle, &channel_type, RIGHT_WRITE, &end);

    if (result == OK) {
        result = channel_write(end, data, size);
        object_release(end);
    }
    return result;
}

SYSCALL(channel_read, handle, data, capacity)
{
    struct object *end = NULL;
    int64_t result = handle_get(handle, &channel_type, RIGHT_READ, &end);

    if (result == OK) {
        result = channel_read(end, data, capacity);
        object_release(end);
    }
    return result;
}

SYSCALL(vm_map, size)
{
    return vm_map(current_thread()->process->space, size);
}

SYSCALL(vm_unmap, address)
{
    return vm_unmap(current_thread()->process->space, address);
}

SYSCALL(mutex_cycle, sleeps)
{
    static struct mutex shared = {.name = "shared"};

    mutex_lock(&shared);
    if (sleeps != 0) {
        sleep_for(1);
    } else {
        sched_yield(KTRACE_RUNNABLE);
    }
    mutex_unlock(&shared);
    return OK;
}

SYSCALL(console_write, text, size, flags)
{
    const struct ktrace_thread_record *identity = &current_thread()->trace.record;
    char line[MAX_CONSOLE_LINE + 1];

    if (flags > CONSOLE_WARNING || !copy_string_from_user(line, sizeof(line), text, size)) {
        return ERR_INVALID_ARGS;
    }
    (flags & CONSOLE_WARNING ? console_warn : console_print)(
        "%s[%u]: %s", identity->process_name.text, (unsigned)identity->process, line);
    return OK;
}

SYSCALL(system_info, fact)
{
    switch (fact) {
    case SYSTEM_CPUS:
        return boot_info.cpus;
    case SYSTEM_BOOT_ID:
        return ktrace_live_root()->header.boot_id;
    case SYSTEM_FREE_PAGES:
        return (int64_t)page_free_count();
    case SYSTEM_MICROSECONDS:
        return (int64_t)(arch_clock() * 10 / (clock_hz / 100000));
    default:
        return ERR_INVALID_ARGS;
    }
}

static void hang(void *unused)
{
    (void)unused;
    for (;;) {
        arch_relax();
    }
}

/* Each caller takes one of two mutexes, and wants the other as soon as that is taken too. */
static void deadlock(void)
{
    static struct mutex pair[2] = {{.name = "left"}, {.name = "right"}};
    static uint32_t callers;
    const uint32_t own = __atomic_fetch_add(&callers, 1, __ATOMIC_RELAXED) % 2;

    mutex_lock(&pair[own]);
    while (KTRACE_LOAD(pair[1 - own].owner) == NULL) {
        sleep_for(1);
    }
    mutex_lock(&pair[1 - own]);
}

SYSCALL(system_stop, tracer, how)
{
    const enum status status = trace_check_right(tracer);

    if (status != OK) {
        return status;
    }
    switch (how) {
    case STOP_POWER_OFF:
        arch_power_off();
    case STOP_RESET:
        arch_reset();
    case STOP_PANIC:
        panic("%s asked for one", current_thread()->trace.record.process_name.text);
    case STOP_HANG:
        smp_call(UINT32_MAX, hang, NULL);
        return OK;
    case STOP_DEADLOCK:
        deadlock();
        return OK;
    default:
        return ERR_INVALID_ARGS;
    }
}

SYSCALL(link_read, tracer, data, capacity)
{
    const enum status status = trace_check_right(tracer);
    return status == OK ? link_read(data, capacity) : status;
}

SYSCALL(link_write, tracer, header, payload, size)
{
    const enum status status = trace_check_right(tracer);
    return status == OK ? link_write(header, payload, size) : status;
}
