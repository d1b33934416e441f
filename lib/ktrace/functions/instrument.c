/*
 * The function graph from -finstrument-functions. It goes to every instance whose tracer is
 * function_graph, which `main`'s is at first. Build the library and the port without that flag.
 */
#include "../core/dispatch.h"

#if KTRACE_INSTRUMENT

KTRACE_UNTRACED void __cyg_profile_func_enter(void *function, void *caller);
KTRACE_UNTRACED void __cyg_profile_func_exit(void *function, void *caller);

static KTRACE_UNTRACED void instrument_record(uint32_t id, const void *function)
{
    const uint64_t payload = (uintptr_t)function;
    ktrace_instances wanted = 0;
    struct ktrace_hit hit;

    KTRACE_EACH_BIT (index, KTRACE_LOAD(ktrace_state.on)) {
        wanted |=
            ktrace_state.instances[index].settings.tracer == KTRACE_TRACER_GRAPH ? 1U << index : 0;
    }
    if (wanted != 0) {
        const uintptr_t saved = ktrace_port_mask_interrupts();
        ktrace_hit_init(&hit, ktrace_this_cpu(), id, &payload, sizeof(payload));
        ktrace_write_to(wanted, &hit);
        ktrace_port_restore_interrupts(saved);
    }
}

__attribute__((used)) void __cyg_profile_func_enter(void *function, void *caller)
{
    (void)caller;
    instrument_record(KTRACE_ID_INSTRUMENTED_ENTRY, function);
}

__attribute__((used)) void __cyg_profile_func_exit(void *function, void *caller)
{
    (void)caller;
    instrument_record(KTRACE_ID_INSTRUMENTED_EXIT, function);
}

#endif
