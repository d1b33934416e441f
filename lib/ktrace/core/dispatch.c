/* Where an event goes when it cannot take its fast writer. */
#include "state.h"

/* Not inlined, so that an event with rules needs no stack frame in ktrace_record(). */
static __attribute__((noinline)) void dispatch_write(uint32_t id, const uint64_t *payload,
                                                     uint32_t words, uintptr_t saved)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), id, payload, words);
    ktrace_write_to(KTRACE_LOAD(ktrace_state.events[id].recorded), &hit);
    ktrace_port_restore_interrupts(saved);
}

void ktrace_record(uint32_t id, const uint64_t *payload, uint32_t words)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();

#if KTRACE_SETTINGS
    ktrace_rules_hook *const run_rules = KTRACE_LOAD(ktrace_state.events[id].run_rules);
    if (run_rules != NULL) {
        run_rules(id, payload, words, saved);
        return;
    }
#endif
    dispatch_write(id, payload, words, saved);
}
