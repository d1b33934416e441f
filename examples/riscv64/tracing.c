/* All that this kernel tells the tracer, but for a line here and there in the other files. */
#include "kernel.h"

KTRACE_DEFINE_EVENTS(EVENTS);

static uintptr_t stack_top(uintptr_t address)
{
    return (address | (STACK_SIZE - 1)) + 1;
}

void tracing_start(const char *command_line)
{
    static const struct ktrace_kernel kernel = {
        .events = &ktrace_events,
        .memory = (void *)0x82000000, /* above the image, where no loader clears it */
        .size = 32 << 20,
        .keep_previous = true,
        .clock_hz = CLOCK_HZ,
        .put = console_put,
        .interrupt_cpus = interrupt_other_cpu,
        .stack_top = stack_top,
    };

    ktrace_start_kernel(&kernel, ktrace_now());
    ktrace_use_symbol_table(&ktrace_symbol_table);
    ktrace_use_sites();
    ktrace_apply_command_line(CPUS, command_line);
}

void tracing_new_thread(struct traced_thread *thread, uint64_t id, const char *name)
{
    thread->thread.record.id = id;
    ktrace_make_name(&thread->thread.record.name, name);
    ktrace_call_stack_init(&thread->stack, thread->calls, 16);
}

void tracing_switch(struct traced_thread *next, enum ktrace_thread_state state)
{
    ktrace_switch(&next->thread, state);
    ktrace_set_call_stack(&next->stack);
}
