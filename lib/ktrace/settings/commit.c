/* Ends a draft: first all that can fail, then the change that events see. */
#include "../functions/sample.h"
#include "parser.h"

#if KTRACE_SETTINGS

static bool commit_rule_orphaned(const struct ktrace_rule *rule)
{
    for (size_t i = 0; i < KTRACE_RULE_NEEDS; i++) {
        if (rule->needs[i] != NULL && rule->needs[i]->dying) {
            return true;
        }
    }
    for (size_t i = 0; i < KTRACE_RULE_TARGETS; i++) {
        if (rule->targets[i] != 0 && ktrace_event_schema(rule->targets[i]) == NULL) {
            return true;
        }
    }
    return false;
}

KTRACE_STEP void commit_check_rules(struct ktrace_parser *parser)
{
    if (KTRACE_TRIGGERS) {
        ktrace_prune_syscall_events(parser->draft);
    }
    /* A rule only needs older ones, so one pass in order follows every chain. */
    KTRACE_EACH_RULE (rule) {
        if (rule->event != 0 && ktrace_event_schema(rule->event) == NULL) {
            rule->dying = true; /* it goes with its event */
        } else if (commit_rule_orphaned(rule)) {
            ktrace_refuse(parser, "'%s' needs an event or a histogram that is being removed",
                          rule->text);
            rule->dying = true;
        }
    }
    for (uint32_t id = KTRACE_FIRST_EVENT + ktrace_state.list->count; id < ktrace_event_limit();
         id++) {
        if (ktrace_event_schema(id) == NULL) {
            parser->draft->recorded[id] = 0;
            parser->draft->recorded_named[id] = UINT16_MAX;
        }
    }
}

static bool commit_wants_spare(const struct ktrace_instance_settings *settings, uint32_t index)
{
    KTRACE_EACH_RULE (rule) {
        if (rule->snapshots && rule->instance == 1U << index) {
            return true;
        }
    }
    return settings->spare || settings->tracer >= KTRACE_TRACER_IRQSOFF;
}

static uint32_t commit_slots(const struct ktrace_draft *draft, uint32_t index)
{
    uint64_t unused = 0;

    return (uint32_t)ktrace_divide(draft->ring_bytes[index], KTRACE_BLOCK_SIZE, &unused);
}

/* At boot and in config files, a size that does not fit is cut; otherwise it is refused.
 * False if there is no room at all, and the instance keeps the rings that it has. */
static bool commit_fit(struct ktrace_parser *parser, uint32_t index, bool spare)
{
    uint64_t *ring_bytes = &parser->draft->ring_bytes[index];
    const size_t each = ktrace_largest_allocation() >> spare;
    const size_t overhead = ktrace_buffer_size(0);
    uint64_t unused = 0;
    const uint64_t slots = ktrace_divide(each > overhead ? each - overhead : 0,
                                         ktrace_state.cpu_count * KTRACE_BLOCK_SIZE, &unused);
    const uint64_t most = ktrace_multiply(slots < 2 ? 0 : slots, KTRACE_BLOCK_SIZE);

    if (*ring_bytes > 0 && most == 0 && ktrace_live_buffer(index) != NULL) {
        if (*ring_bytes != ktrace_ring_bytes(index) ||
            ktrace_live_buffer(index)->cpus != ktrace_state.cpu_count) {
            ktrace_refuse(parser, "%s: %s for new rings, so it keeps those of %u CPUs that it has",
                          parser->draft->names[index],
                          ktrace_heap.allocate == NULL ? "there is no heap"
                                                       : "there is not enough memory",
                          (unsigned)ktrace_live_buffer(index)->cpus);
        }
        *ring_bytes = ktrace_ring_bytes(index);
        return false;
    }
    if (*ring_bytes > most) {
        ktrace_refuse(parser,
                      "%s: ktrace.bufsize or buffer_size asks for %llu KiB per CPU, more than the "
                      "memory allows%s %llu KiB",
                      parser->draft->names[index], (unsigned long long)(*ring_bytes >> 10),
                      parser->lenient ? "; cut to" : ":", (unsigned long long)(most >> 10));
        *ring_bytes = most;
    }
    return true;
}

KTRACE_STEP void commit_allocate(struct ktrace_parser *parser, uint32_t index)
{
    struct ktrace_draft *draft = parser->draft;
    const struct ktrace_instance *instance = &ktrace_state.instances[index];
    const bool spare = commit_wants_spare(&draft->instances[index], index);
    const bool resized =
        (draft->ring_bytes[index] != ktrace_ring_bytes(index) || (index == 0 && draft->at_boot)) &&
        commit_fit(parser, index, spare);

    draft->resized |= (uint32_t)resized << index;
    for (uint32_t i = 0; i < 2 && draft->ring_bytes[index] > 0 && parser->status == KTRACE_OK;
         i++) {
        const bool needed =
            i == 0 ? resized : spare && (resized || instance->buffers[~instance->live & 1] == NULL);
        const size_t size = ktrace_buffer_size(commit_slots(draft, index));
        /* A ring is never cleared, so that its size does not add to the time. */
        if (needed && size <= ktrace_largest_allocation()) {
            draft->memory[index][i] = ktrace_heap.allocate(size);
        }
        if (needed && draft->memory[index][i] == NULL) {
            ktrace_refuse(parser, "%s: there is not enough memory for its %s", draft->names[index],
                          i == 0 ? "buffer" : "spare buffer");
            draft->ring_bytes[index] = i == 0 ? 0 : draft->ring_bytes[index];
        }
    }
}

KTRACE_STEP void commit_note_discarded(struct ktrace_parser *parser, uint32_t index)
{
    uint64_t kept = 0;
    uint64_t from_boot = 0;

    for (size_t i = 0; i < 2; i++) {
        const struct ktrace_buffer *buffer = ktrace_state.instances[index].buffers[i];
        for (uint32_t cpu = 0; buffer != NULL && cpu < buffer->cpus; cpu++) {
            struct ktrace_ring_counts counts;
            ktrace_count_ring(ktrace_buffer_ring(buffer, cpu), &counts);
            kept += counts.kept;
            from_boot += counts.from_boot;
        }
    }
    if (kept > 0 || parser->draft->rewound & 1U << index) {
        ktrace_tell(parser, "note", "%s: discarded %llu events, %llu of them from the boot",
                    parser->draft->names[index], (unsigned long long)kept,
                    (unsigned long long)from_boot);
    }
}

/* No CPU writes to an instance that is resized or zeroed, so its buffers can simply be replaced. */
static void commit_buffers(const struct ktrace_draft *draft, uint32_t index)
{
    struct ktrace_instance *instance = &ktrace_state.instances[index];
    const ktrace_instances bit = 1U << index;
    const uint32_t slots = commit_slots(draft, index);

    for (uint32_t place = 0; place < 2; place++) {
        struct ktrace_buffer *buffer = instance->buffers[place];
        void *memory = draft->memory[index][(place ^ instance->live) & 1];
        bool from_heap = true;
        if (buffer != NULL && draft->resized & bit) {
            KTRACE_STORE(instance->buffers[place], NULL);
            ktrace_free_buffer(buffer);
        } else if (buffer != NULL && draft->zeroed & bit) {
            from_heap = buffer->from_heap;
            ktrace_unlist_extent(&buffer->extent);
            memory = buffer;
        } else if (buffer != NULL && draft->rewound & bit) {
            ktrace_rewind_buffer(buffer);
        }
        if (memory != NULL) {
            ktrace_zero(memory, draft->zeroed & bit ? ktrace_buffer_size(slots) : 0);
            ktrace_attach_buffer(index, place, memory, slots, draft->names[index], from_heap);
        }
    }
    if (draft->swapped & bit) {
        ktrace_take_snapshot(index);
    }
}

/*
 * Links the fresh rules before it unlinks the dying, so that no event passes unfiltered. Returns a
 * bit for each kind of rule that was linked or unlinked.
 */
static uint32_t commit_rules(void)
{
    uint32_t kinds = 0;

    KTRACE_EACH_RULE (rule) {
        if (rule->fresh && rule->start != NULL) {
            rule->start(rule);
        }
        if (rule->fresh && rule->list != NULL) {
            struct ktrace_rule **last = rule->list;
            while (*last != NULL) {
                last = &(*last)->next;
            }
            KTRACE_RELEASE(*last, rule);
            kinds |= 1U << rule->kind;
        }
        rule->fresh = false;
    }
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        if (rule->dying && !rule->fresh && rule->list != NULL) {
            struct ktrace_rule **place = rule->list;
            while (*place != rule) {
                place = &(*place)->next;
            }
            KTRACE_STORE(*place, rule->next);
            kinds |= 1U << rule->kind;
        }
    }
    return kinds;
}

/* Decides which events and instances must take the general path. */
static void commit_paths(void)
{
    ktrace_instances general = 0;
    ktrace_instances stack_tracing = 0;
    ktrace_instances by_thread = 0;

    for (uint32_t id = KTRACE_FIRST_EVENT; id < ktrace_event_limit(); id++) {
        ktrace_state.events[id].general = false;
        ktrace_state.events[id].filtered = 0;
    }
    KTRACE_EACH_RULE (rule) {
        ktrace_state.events[rule->event].general |= rule->schema == NULL;
        ktrace_state.events[rule->targets[0]].general = true;
        ktrace_state.events[rule->event].filtered |=
            (uint16_t)(rule->kind == KTRACE_RULE_FILTER ? rule->instance : 0);
        general |= rule->switches ? rule->instance : 0;
    }
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        const struct ktrace_instance_settings *settings = &ktrace_state.instances[index].settings;
        if (settings->options & KTRACE_OPTION_STACKTRACE) {
            stack_tracing |= 1U << index;
        }
        if (settings->pids[KTRACE_PIDS_OF_EVENTS].count +
                settings->pids[KTRACE_PIDS_OF_EVENTS + 1].count >
            0) {
            by_thread |= 1U << index;
        }
        if (commit_wants_spare(settings, index) ||
            settings->lists_in_use & 1U << KTRACE_LIST_STOPS) {
            general |= 1U << index;
        }
    }
    ktrace_hook_rules(ktrace_event_limit(), stack_tracing, by_thread);
    ktrace_state.general = general | stack_tracing | by_thread;
}

/* Turns off what the draft turns off, or turns on what it turns on. */
static void commit_switches(const struct ktrace_draft *draft, bool on)
{
    ktrace_instances resumed = 0;

    for (uint32_t id = KTRACE_FIRST_EVENT; id < ktrace_event_limit(); id++) {
        const uint32_t bits = on ? draft->recorded[id] : (uint32_t)~draft->recorded[id];
        if (draft->recorded_named[id] & bits) {
            resumed |=
                ktrace_switch_event(id, draft->recorded_named[id] & bits, draft->recorded[id]);
        }
    }
    ktrace_mark_gap(draft->at_boot && !on ? 0 : resumed);
    ktrace_set_on(draft->on_named & (on ? draft->on : ~draft->on), on);
    /* At boot the early ring stays in use until the new ones are ready. */
    if (on || !draft->at_boot) {
        ktrace_reroute();
    }
}

static void commit_drop_spares(void)
{
    KTRACE_EACH_BIT (index, ktrace_state.buffered) {
        struct ktrace_instance *instance = &ktrace_state.instances[index];
        if (instance->buffers[~instance->live & 1] != NULL &&
            !commit_wants_spare(&instance->settings, index)) {
            ktrace_synchronize(); /* a latency tracer may still be taking its last snapshot */
            struct ktrace_buffer *spare = instance->buffers[~instance->live & 1];
            KTRACE_STORE(instance->buffers[~instance->live & 1], NULL);
            ktrace_synchronize();
            ktrace_free_buffer(spare);
        }
    }
}

typedef uint32_t __attribute__((may_alias)) commit_word;

/* The instances whose plain settings, but for the mode, differ in the draft. */
static ktrace_instances commit_changed(const struct ktrace_draft *draft)
{
    ktrace_instances changed = 0;

    KTRACE_EACH_BIT (index, draft->named) {
        const commit_word *drafted = (const commit_word *)&draft->instances[index];
        const commit_word *live = (const commit_word *)&ktrace_state.instances[index].settings;
        for (size_t i = offsetof(struct ktrace_instance_settings, tracer) / sizeof(*live);
             i < sizeof(draft->instances[0]) / sizeof(*live); i++) {
            changed |= (uint32_t)(drafted[i] != live[i]) << index;
        }
    }
    return changed;
}

static bool commit_drops_filter(void)
{
    for (const struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        if (rule->dying && !rule->fresh && rule->kind == KTRACE_RULE_FILTER) {
            return true;
        }
    }
    return false;
}

static void commit_apply(struct ktrace_parser *parser)
{
    const struct ktrace_draft *draft = parser->draft;
    const ktrace_instances detached = draft->resized | draft->zeroed;
    struct ktrace_buffer *early =
        draft->at_boot && draft->resized & KTRACE_MAIN ? ktrace_live_buffer(0) : NULL;
    ktrace_instances restarted = draft->rewound | detached;
    ktrace_instances buffered = ktrace_state.buffered & ~draft->named;

    const ktrace_instances changed = KTRACE_CALLS ? commit_changed(draft) : 0;

    if (KTRACE_FUNCTIONS) {
        ktrace_suspend_functions(changed, draft->lists, draft->shadow_depth);
    }
    KTRACE_RELEASE(ktrace_state.buffered, ktrace_state.buffered & ~detached);
    commit_switches(draft, false);
    ktrace_state.lapsed &= ~restarted;
    /* No event may still be under way, as enabled, when its filter goes. */
    if (restarted != 0 || (draft->on_named & ~draft->on) != 0 || commit_drops_filter()) {
        ktrace_synchronize();
    }

    KTRACE_EACH_BIT (index, draft->at_boot ? 0 : restarted & ~draft->removed) {
        commit_note_discarded(parser, index);
    }
    if (early != NULL) {
        ktrace_state.instances[0].buffers[0] = NULL;
        ktrace_unlist_extent(&early->extent);
    }
    KTRACE_EACH_BIT (index, draft->named) {
        struct ktrace_instance_settings *settings = &ktrace_state.instances[index].settings;
        commit_buffers(draft, index);
        buffered |= ktrace_live_buffer(index) != NULL ? 1U << index : 0;
        restarted |= draft->instances[index].tracer != settings->tracer ? 1U << index : 0;
        ktrace_copy(settings, &draft->instances[index], sizeof(*settings));
        ktrace_set_instance_rate(index, settings->profile_hz);
        ktrace_copy(ktrace_settings.names[index], draft->names[index], KTRACE_INSTANCE_NAME_SIZE);
    }
    const uint32_t relinked = commit_rules();
    commit_paths();
    /* Nor may an event that missed a new filter see itself enabled. */
    if (relinked & 1U << KTRACE_RULE_FILTER) {
        ktrace_synchronize();
    }
    KTRACE_RELEASE(ktrace_state.buffered, buffered);
    ktrace_mark_gap(ktrace_state.frozen ? ktrace_state.on : 0);
    ktrace_state.frozen = false;
    commit_switches(draft, true);

    if (early != NULL) {
        ktrace_replay(early);
    }
    if (KTRACE_TRIGGERS) {
        ktrace_update_latency(restarted);
    }
    if (KTRACE_FUNCTIONS) {
        ktrace_resume_functions(relinked &
                                (1U << KTRACE_RULE_PROBE | 1U << KTRACE_RULE_FUNCTION_TRIGGER));
    }
    if (KTRACE_INSTRUMENT) {
        ktrace_update_instrumented(changed, draft->lists);
    }
    if (relinked != 0) {
        ktrace_synchronize();
    }
    commit_drop_spares();
}

static void commit_abandon(const struct ktrace_draft *draft)
{
    KTRACE_EACH_BIT (index, draft->named) {
        for (size_t i = 0; i < 2; i++) {
            ktrace_free(draft->memory[index][i], ktrace_buffer_size(commit_slots(draft, index)));
        }
    }
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        rule->dying = rule->fresh;
    }
}

void ktrace_end_draft(struct ktrace_parser *parser, bool commit)
{
    if (parser->status == KTRACE_OK) {
        commit_check_rules(parser);
        KTRACE_EACH_BIT (index, parser->draft->named) {
            commit_allocate(parser, index);
        }
    }
    if (parser->status == KTRACE_OK && commit) {
        commit_apply(parser);
    } else {
        commit_abandon(parser->draft);
    }
    ktrace_free_dying_rules();
    if (KTRACE_CALLS) {
        ktrace_free(parser->draft->lists, ktrace_functions.count * sizeof(*parser->draft->lists));
    }
}

#endif
