/* Making, naming and freeing threads. One allocation holds a thread's stack and, above it, its
 * state. */
#include "page.h"
#include "sched.h"
#include "string.h"

#define THREAD_PAGES pages_for(STACK_SIZE + sizeof(struct thread))

/* The entry code runs on this stack. */
extern uint8_t boot_stack[STACK_SIZE];
__attribute__((aligned(16))) uint8_t boot_stack[STACK_SIZE];

static struct thread boot_thread;
static uint32_t last_id;

static void thread_init(struct thread *thread, const char *name, const uint8_t *stack, bool idle)
{
    thread->trace.record.id = idle ? 0 : __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
    ktrace_make_name(&thread->trace.record.name, name);
    thread->stack_top = (uintptr_t)stack + STACK_SIZE;
    thread->trace.priority = idle ? PRIORITY_IDLE : PRIORITY_NORMAL;
    thread->cpu = arch_cpu();
    thread->deadline = NEVER;
    ktrace_call_stack_init(&thread->calls, thread->call_space, CALL_STACK_DEPTH + 1);
}

void thread_adopt_boot(void)
{
    thread_init(&boot_thread, "boot", boot_stack, false);
    boot_thread.trace.record.process = boot_thread.trace.record.id;
    boot_thread.trace.record.process_name = boot_thread.trace.record.name;
    boot_thread.pinned = true;
    this_cpu()->current = &boot_thread;
    ktrace_switch(&boot_thread.trace, KTRACE_RUNNABLE);
    ktrace_set_call_stack(&boot_thread.calls);
}

struct thread *thread_create(const char *name, void (*start)(void), bool idle)
{
    uint8_t *stack = page_alloc(THREAD_PAGES);

    if (stack == NULL) {
        return NULL;
    }
    struct thread *thread = memset(stack + STACK_SIZE, 0, offsetof(struct thread, call_space));
    thread_init(thread, name, stack, idle);
    thread->start = start;
    thread->state = idle ? KTRACE_RUNNABLE : KTRACE_BLOCKED;
    thread->context = arch_new_context(thread->stack_top, sched_first_run);
    return thread;
}

void thread_free(struct thread *thread)
{
    if (thread != &boot_thread) {
        page_free((uint8_t *)thread - STACK_SIZE, THREAD_PAGES);
    }
}

void thread_rename(const char *name)
{
    struct ktrace_thread_record *identity = &current_thread()->trace.record;
    union ktrace_name fresh;

    ktrace_make_name(&fresh, name);
    const uintptr_t saved = sched_lock();
    KTRACE(task_rename, identity->id, &identity->name, &fresh);
    identity->name = fresh;
    ktrace_thread_changed(&current_thread()->trace);
    sched_unlock(saved);
}
