/* Ends a draft: first all that can fail, then the change that events see. */
#include "../base/bytes.h"
#include "optional.h"

#if KTRACE_SETTINGS

#define COMMIT_ALL ((1U << KTRACE_MAX_INSTANCES) - 1)

static bool commit_rule_orphaned(const struct ktrace_rule *rule)
{
    struct ktrace_schema schema;

    for (size_t i = 0; i < KTRACE_RULE_NEEDS; i++) {
        if (rule->needs[i] != NULL && rule->needs[i]->dying) {
            return true;
        }
    }
    for (size_t i = 0; i < KTRACE_RULE_TARGETS; i++) {
        if (rule->targets[i] != 0 && !ktrace_schema_of(rule->targets[i], &schema)) {
            return true;
        }
    }
    return false;
}

static void commit_check_rules(void)
{
    struct ktrace_schema schema;

    /* A rule only needs older ones, so one pass in order follows every chain. */
    KTRACE_EACH_RULE (rule) {
        if (!ktrace_schema_of(rule->event, &schema)) {
            rule->dying = true; /* it goes with its event */
        } else if (commit_rule_orphaned(rule)) {
            ktrace_refuse("'%s' needs an event or a histogram that is being removed", rule->text);
            rule->dying = true;
        }
    }
    for (uint32_t id = KTRACE_FIRST_EVENT + ktrace_state.list->count; id < ktrace_event_limit();
         id++) {
        if (!ktrace_schema_of(id, &schema)) {
            ktrace_draft.recorded[id] = 0;
            ktrace_draft.recorded_named[id] = COMMIT_ALL;
        }
    }
}

static bool commit_wants_spare(uint32_t index)
{
    const struct ktrace_tracing *tracing = &ktrace_draft.instances[index].tracing;

    KTRACE_EACH_RULE (rule) {
        if (rule->snapshots && rule->instance == 1U << index) {
            return true;
        }
    }
    return tracing->spare || tracing->tracer >= KTRACE_TRACER_IRQSOFF;
}

static uint32_t commit_slots(uint32_t index)
{
    uint64_t unused = 0;

    return (uint32_t)ktrace_divide(ktrace_draft.instances[index].ring_bytes, KTRACE_BLOCK_SIZE,
                                   &unused);
}

/* At boot and in config files, a size that does not fit is cut; otherwise it is refused. */
static void commit_fit(uint32_t index, uint32_t buffers)
{
    struct ktrace_instance_settings *settings = &ktrace_draft.instances[index];
    const size_t largest =
        ktrace_settings.heap.largest != NULL ? ktrace_settings.heap.largest() : 0;
    const size_t each = buffers == 2 ? largest / 2 : largest;
    const size_t overhead = ktrace_buffer_size(0);
    uint64_t unused = 0;
    uint64_t slots = ktrace_divide(each > overhead ? each - overhead : 0,
                                   ktrace_state.cpu_count * KTRACE_BLOCK_SIZE, &unused);

    const uint64_t most = ktrace_multiply(slots < 2 ? 0 : slots, KTRACE_BLOCK_SIZE);
    if (settings->ring_bytes > most) {
        ktrace_refuse("%s: ktrace.bufsize or buffer_size asks for %llu KiB per CPU, more than the "
                      "memory allows%s %llu KiB",
                      settings->name, (unsigned long long)(settings->ring_bytes >> 10),
                      ktrace_draft.lenient ? "; cut to" : ":", (unsigned long long)(most >> 10));
        settings->ring_bytes = most;
    }
}

static void commit_allocate(uint32_t index)
{
    struct ktrace_draft *draft = &ktrace_draft;
    struct ktrace_instance_settings *settings = &draft->instances[index];
    const struct ktrace_instance *instance = &ktrace_state.instances[index];
    const bool spare = commit_wants_spare(index);
    const bool resized = settings->ring_bytes != ktrace_settings.instances[index].ring_bytes ||
                         (index == 0 && draft->at_boot);

    if (resized) {
        draft->resized |= 1U << index;
        commit_fit(index, spare ? 2 : 1);
    }
    for (uint32_t i = 0; i < 2 && settings->ring_bytes > 0 && draft->status == KTRACE_OK; i++) {
        const bool needed =
            i == 0 ? resized : spare && (resized || instance->buffers[~instance->live & 1] == NULL);
        const size_t size = ktrace_buffer_size(commit_slots(index));
        if (!needed) {
            continue;
        }
        if (ktrace_settings.heap.largest != NULL && size <= ktrace_settings.heap.largest()) {
            draft->memory[index][i] = ktrace_settings.heap.allocate(size);
        }
        if (draft->memory[index][i] == NULL) {
            ktrace_refuse("%s: there is not enough memory for its %s", settings->name,
                          i == 0 ? "buffer" : "spare buffer");
            settings->ring_bytes = i == 0 ? 0 : settings->ring_bytes;
        }
    }
}

void ktrace_draft_prepare(void)
{
    ktrace_draft.key.size = 0;
    commit_check_rules();
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        commit_allocate(index);
    }
}

void ktrace_release_draft_buffers(void)
{
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        for (size_t i = 0; i < 2; i++) {
            ktrace_release(ktrace_draft.memory[index][i], ktrace_buffer_size(commit_slots(index)));
        }
    }
}

static void commit_free_buffer(struct ktrace_buffer *buffer)
{
    if (buffer != NULL) {
        ktrace_unlist_extent(&buffer->extent);
        buffer->extent.magic = 0;
        ktrace_release(buffer->from_heap ? buffer : NULL, (size_t)buffer->size);
    }
}

static void commit_attach_buffer(uint32_t index, uint32_t place, void *memory, bool from_heap)
{
    struct ktrace_instance *instance = &ktrace_state.instances[index];
    struct ktrace_buffer *buffer =
        ktrace_buffer_init(memory, commit_slots(index), ktrace_draft.instances[index].name);

    buffer->from_heap = from_heap;
    buffer->info.flags = place != (instance->live & 1) ? KTRACE_BUFFER_SNAPSHOT : 0;
    if (index == 0) {
        ktrace_pin_buffer(buffer);
    }
    ktrace_list_extent(&buffer->extent, KTRACE_EXTENT_BUFFER, (size_t)buffer->size);
    KTRACE_RELEASE(instance->buffers[place], buffer);
}

static void commit_note_discarded(uint32_t index)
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
    if (kept > 0 || ktrace_draft.rewound & 1U << index) {
        ktrace_tell("note", "%s: discarded %llu events, %llu of them from the boot",
                    ktrace_settings.instances[index].name, (unsigned long long)kept,
                    (unsigned long long)from_boot);
    }
}

/* No CPU writes to an instance that is resized or zeroed, so its buffers can simply be replaced. */
static void commit_buffers(uint32_t index)
{
    const struct ktrace_draft *draft = &ktrace_draft;
    struct ktrace_instance *instance = &ktrace_state.instances[index];
    const ktrace_instances bit = 1U << index;

    if ((draft->rewound | draft->zeroed | draft->resized) & ~draft->removed & bit &&
        !draft->at_boot) {
        commit_note_discarded(index);
    }
    for (uint32_t place = 0; place < 2; place++) {
        struct ktrace_buffer *buffer = instance->buffers[place];
        void *memory = draft->memory[index][(place ^ instance->live) & 1];
        if (buffer != NULL && draft->resized & bit) {
            KTRACE_STORE(instance->buffers[place], NULL);
            commit_free_buffer(buffer);
        } else if (buffer != NULL && draft->zeroed & bit) {
            const bool from_heap = buffer->from_heap;
            ktrace_unlist_extent(&buffer->extent);
            ktrace_zero(buffer, (size_t)buffer->size);
            commit_attach_buffer(index, place, buffer, from_heap);
        } else if (buffer != NULL && draft->rewound & bit) {
            ktrace_rewind_buffer(buffer);
        }
        if (memory != NULL) {
            ktrace_zero(memory, draft->zeroed & bit ? ktrace_buffer_size(commit_slots(index)) : 0);
            commit_attach_buffer(index, place, memory, true);
        }
    }
    if (draft->swapped & bit) {
        ktrace_take_snapshot(index);
    }
}

/* Links the fresh rules before it unlinks the dying, so that no event passes unfiltered. */
static bool commit_rules(void)
{
    bool unlinked = false;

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
            unlinked = true;
        }
    }
    return unlinked;
}

/* Decides which events and instances must take the general path. */
static void commit_paths(void)
{
    ktrace_instances general = 0;
    ktrace_instances stack_tracing = 0;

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
        const struct ktrace_instance_settings *settings = &ktrace_settings.instances[index];
        struct ktrace_instance *instance = &ktrace_state.instances[index];
        instance->mode = settings->mode;
        instance->tracer = settings->tracing.tracer;
        instance->skipped_cpus = settings->tracing.skipped_cpus;
        if (settings->tracing.options & KTRACE_OPTION_STACKTRACE) {
            stack_tracing |= 1U << index;
        }
        if (commit_wants_spare(index) || settings->tracing.lists_in_use & 1U << KTRACE_LIST_STOPS) {
            general |= 1U << index;
        }
    }
    ktrace_settings.stack_tracing = stack_tracing;
    ktrace_state.general = general | stack_tracing;
}

/* Turns off what the draft turns off, or turns on what it turns on. */
static void commit_switches(bool on)
{
    const struct ktrace_draft *draft = &ktrace_draft;
    ktrace_instances resumed = 0;

    for (uint32_t id = KTRACE_FIRST_EVENT; id < ktrace_event_limit(); id++) {
        const uint32_t bits = on ? draft->recorded[id] : (uint32_t)~draft->recorded[id];
        if (draft->recorded_named[id] != 0) {
            resumed |=
                ktrace_switch_event(id, draft->recorded_named[id] & bits, draft->recorded[id]);
        }
    }
    ktrace_mark_gap(resumed);
    ktrace_set_on(draft->on_named & (on ? draft->on : ~draft->on), on);
    ktrace_reroute();
}

static void commit_drop_spares(void)
{
    KTRACE_EACH_BIT (index, ktrace_state.buffered) {
        struct ktrace_instance *instance = &ktrace_state.instances[index];
        if (instance->buffers[~instance->live & 1] != NULL && !commit_wants_spare(index)) {
            ktrace_synchronize(); /* a latency tracer may still be taking its last snapshot */
            struct ktrace_buffer *spare = instance->buffers[~instance->live & 1];
            KTRACE_STORE(instance->buffers[~instance->live & 1], NULL);
            ktrace_synchronize();
            commit_free_buffer(spare);
        }
    }
}

void ktrace_draft_commit(void)
{
    const struct ktrace_draft *draft = &ktrace_draft;
    const ktrace_instances detached = draft->resized | draft->zeroed;
    struct ktrace_buffer *early = draft->at_boot ? ktrace_live_buffer(0) : NULL;
    ktrace_instances restarted = draft->rewound | detached;
    ktrace_instances buffered = 0;

    ktrace_commit_functions();
    KTRACE_RELEASE(ktrace_state.buffered, ktrace_state.buffered & ~detached);
    commit_switches(false);
    ktrace_state.lapsed &= ~restarted;
    if (restarted != 0 || (draft->on_named & ~draft->on) != 0) {
        ktrace_synchronize();
    }

    if (early != NULL) {
        ktrace_state.instances[0].buffers[0] = NULL;
        ktrace_unlist_extent(&early->extent);
    }
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        commit_buffers(index);
        buffered |= ktrace_live_buffer(index) != NULL ? 1U << index : 0;
        if (draft->instances[index].tracing.tracer != ktrace_state.instances[index].tracer) {
            restarted |= 1U << index;
        }
    }
    ktrace_copy(ktrace_settings.instances, draft->instances, sizeof(draft->instances));
    const bool unlinked = commit_rules();
    commit_paths();
    KTRACE_RELEASE(ktrace_state.buffered, buffered);
    ktrace_mark_gap(ktrace_state.frozen ? ktrace_state.on : 0);
    ktrace_state.frozen = false;
    commit_switches(true);

    if (early != NULL) {
        ktrace_replay(early);
    }
    ktrace_commit_latency(restarted);
    ktrace_patch_functions();
    if (unlinked) {
        ktrace_synchronize();
    }
    ktrace_free_dying_rules();
    commit_drop_spares();
}

#endif
