/* The draft's beginning and its plain values. commit.c has its end. */
#include "../base/bytes.h"
#include "optional.h"

#if KTRACE_SETTINGS

struct ktrace_settings ktrace_settings;
struct ktrace_draft ktrace_draft;

/* The core's calls change `main` without a draft. */
void ktrace_refresh_main(void)
{
    struct ktrace_instance_settings *settings = &ktrace_settings.instances[0];
    const struct ktrace_buffer *buffer = ktrace_live_buffer(0);

    if (settings->name[0] == '\0') {
        ktrace_copy(settings->name, "main", sizeof("main"));
        settings->tracing.options = KTRACE_OPTION_GRAPH_INTERRUPTS;
        ktrace_settings.tracers |= KTRACE_INSTRUMENT ? 1U << KTRACE_TRACER_GRAPH : 0;
    }
    settings->mode = ktrace_state.instances[0].mode;
    settings->tracing.tracer = ktrace_state.instances[0].tracer;
    settings->ring_bytes =
        buffer != NULL ? (size_t)ktrace_buffer_ring(buffer, 0)->slots * KTRACE_BLOCK_SIZE : 0;
}

void ktrace_draft_begin(uint32_t flags, struct ktrace_text *messages)
{
    static struct ktrace_text discarded;
    struct ktrace_draft *draft = &ktrace_draft;

    ktrace_refresh_main();
    ktrace_zero(draft, sizeof(*draft));
    ktrace_copy(draft->instances, ktrace_settings.instances, sizeof(draft->instances));
    draft->dynamic_events_before = ktrace_settings.dynamic_events;
    draft->lenient = flags & KTRACE_SET_LENIENT;
    draft->messages = messages != NULL ? messages : &discarded;
    ktrace_begin_functions();
}

void ktrace_draft_abandon(void)
{
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        rule->dying = rule->fresh;
    }
    ktrace_free_dying_rules();
    ktrace_settings.dynamic_events = ktrace_draft.dynamic_events_before;
}

void ktrace_draft_enable(uint32_t id, bool enable)
{
    const ktrace_instances bit = ktrace_draft_bit();

    ktrace_draft.recorded[id] = (uint16_t)((ktrace_draft.recorded[id] & ~bit) | (enable ? bit : 0));
    ktrace_draft.recorded_named[id] |= (uint16_t)bit;
}

void ktrace_draft_switch(bool on)
{
    ktrace_draft.on = (ktrace_draft.on & ~ktrace_draft_bit()) | (on ? ktrace_draft_bit() : 0);
    ktrace_draft.on_named |= ktrace_draft_bit();
}

uint64_t ktrace_all_cpus(void)
{
    uint64_t mask = 0;

    /* A 64-bit shift by a variable calls libgcc on small targets. */
    for (uint32_t cpu = 0; cpu < ktrace_state.cpu_count; cpu++) {
        mask = mask << 1 | 1;
    }
    return mask;
}

void ktrace_draft_reset(void)
{
    for (uint32_t id = KTRACE_FIRST_EVENT; id < KTRACE_MAX_EVENTS; id++) {
        ktrace_draft_enable(id, false);
    }
    KTRACE_EACH_RULE (rule) {
        rule->dying = rule->instance == ktrace_draft_bit();
    }
    ktrace_zero(ktrace_draft_tracing(), sizeof(struct ktrace_tracing));
    ktrace_draft_tracing()->options = KTRACE_OPTION_GRAPH_INTERRUPTS;
}

#endif
