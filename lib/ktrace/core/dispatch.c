/* Takes an event through its filters and triggers to the instances that record it. */
#include "../base/bytes.h"
#include "../rules/filter.h"

#if KTRACE_SETTINGS

#define DISPATCH_STACK_DEPTH 16U

static bool dispatch_test(const struct ktrace_predicate *predicate, struct ktrace_hit *hit)
{
    if (predicate->test == KTRACE_TEST_WORD) {
        return ktrace_in_range(predicate, hit->payload[predicate->word]);
    }
    if (predicate->test >= KTRACE_TEST_TEXT) {
        struct ktrace_span text;
        ktrace_field_text(&predicate->field, hit, &text);
        return predicate->test == KTRACE_TEST_GLOB ? ktrace_glob(&predicate->text, &text)
                                                   : ktrace_same(&predicate->text, &text);
    }
    const uint64_t value = ktrace_field_value(&predicate->field, hit);
    if (predicate->test == KTRACE_TEST_NUMBER) {
        return ktrace_in_range(predicate, value);
    }
    const uint32_t half = (uint32_t)(value < 32 ? predicate->mask : predicate->mask >> 32);
    return value < 64 && (half >> ((uint32_t)value & 31) & 1);
}

static __attribute__((noinline)) bool dispatch_passes(const struct ktrace_predicate *predicate,
                                                      struct ktrace_hit *hit)
{
    do {
        predicate = predicate->next[dispatch_test(predicate, hit)];
    } while ((uintptr_t)predicate > (uintptr_t)KTRACE_ACCEPT);
    return predicate == KTRACE_ACCEPT;
}

/* Fires the triggers of a list. Returns the instances whose filters reject the event. */
static inline ktrace_instances dispatch_rules(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    ktrace_instances rejected = 0;

    for (; rule != NULL; rule = KTRACE_ACQUIRE(rule->next)) {
        if (rule->filter != NULL && !dispatch_passes(rule->filter, hit)) {
            rejected |= rule->fire == NULL ? rule->instance : 0;
        } else if (rule->fire != NULL) {
            rule->fire(rule, hit);
        }
    }
    return rejected;
}

static inline __attribute__((always_inline)) void
dispatch_from(struct ktrace_rule *rule, ktrace_instances rejected, struct ktrace_hit *hit)
{
    struct ktrace_event_state *event = &ktrace_state.events[hit->id];

    rejected |= dispatch_rules(rule, hit);
    const ktrace_instances wanted = KTRACE_LOAD(event->recorded) & ~rejected;
    if (wanted != 0) {
        ktrace_write_to(wanted, hit);
        if (wanted & ktrace_settings.stack_tracing) {
            ktrace_write_stack(wanted & ktrace_settings.stack_tracing, hit);
        }
    }
    dispatch_rules(KTRACE_ACQUIRE(event->after), hit);
}

void ktrace_dispatch(struct ktrace_hit *hit)
{
    dispatch_from(KTRACE_ACQUIRE(ktrace_state.events[hit->id].before), 0, hit);
}

static __attribute__((noinline)) void dispatch_rest(uint32_t id, const uint64_t *payload,
                                                    uint32_t words, struct ktrace_rule *rule,
                                                    ktrace_instances rejected, uintptr_t saved)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), id, payload, words);
    hit.cpu->saved_interrupts = saved;
    dispatch_from(rule, rejected, &hit);
    ktrace_port_restore_interrupts(saved);
}

/* For an event with no rules left: one with strings, or the first of a block or of a thread. */
static __attribute__((noinline)) void dispatch_write(uint32_t id, const uint64_t *payload,
                                                     uint32_t words, ktrace_instances wanted,
                                                     uintptr_t saved)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), id, payload, words);
    ktrace_write_to(wanted, &hit);
    ktrace_port_restore_interrupts(saved);
}

/* Tries the filters on whole words first, with no call and no frame: most events end there. */
void ktrace_record(uint32_t id, const uint64_t *payload, uint32_t words)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const struct ktrace_event_state *event = &ktrace_state.events[id];
    struct ktrace_rule *rule = KTRACE_ACQUIRE(event->before);
    ktrace_instances rejected = 0;

    for (; rule != NULL && rule->quick; rule = KTRACE_ACQUIRE(rule->next)) {
        const struct ktrace_predicate *predicate = rule->filter;
        do {
            predicate = predicate->next[ktrace_in_range(predicate, payload[predicate->word])];
        } while ((uintptr_t)predicate > (uintptr_t)KTRACE_ACCEPT);
        rejected |= predicate == KTRACE_REJECT ? rule->instance : 0;
    }
    if (rule == NULL && KTRACE_LOAD(event->after) == NULL) {
        const ktrace_instances wanted = KTRACE_LOAD(event->recorded) & ~rejected;
        if (wanted == 0) {
            ktrace_port_restore_interrupts(saved);
            return;
        }
        if (!(wanted & ktrace_settings.stack_tracing)) {
            dispatch_write(id, payload, words, wanted, saved);
            return;
        }
    }
    dispatch_rest(id, payload, words, rule, rejected, saved);
}

void ktrace_write_stack(ktrace_instances instances, const struct ktrace_hit *hit)
{
    uintptr_t addresses[DISPATCH_STACK_DEPTH];
    uint64_t payload[DISPATCH_STACK_DEPTH];
    struct ktrace_hit stack;

    /* The stack of a replayed event is gone. */
    if (hit->replayed || ktrace_settings.inspector.backtrace == NULL) {
        return;
    }
    const size_t depth = ktrace_settings.inspector.backtrace(addresses, DISPATCH_STACK_DEPTH);
    for (size_t i = 0; i < depth; i++) {
        KTRACE_STORE(payload[i], addresses[i]);
    }
    ktrace_hit_init(&stack, hit->cpu, KTRACE_ID_STACK, payload, (uint32_t)depth);
    ktrace_write_to(instances, &stack);
}

void ktrace_take_snapshot(uint32_t index)
{
    struct ktrace_instance *instance = &ktrace_state.instances[index];
    struct ktrace_buffer *full = ktrace_live_buffer(index);
    const uint32_t other = KTRACE_LOAD(instance->buffers[0]) == full;
    struct ktrace_buffer *spare = KTRACE_ACQUIRE(instance->buffers[other]);

    if (full != NULL && spare != NULL) {
        KTRACE_RELEASE(instance->live, other);
        ktrace_change_bits(&spare->info.flags, KTRACE_BUFFER_SNAPSHOT | KTRACE_BUFFER_ON,
                           KTRACE_LOAD(full->info.flags) & KTRACE_BUFFER_ON);
        ktrace_change_bits(&full->info.flags, KTRACE_BUFFER_SNAPSHOT, KTRACE_BUFFER_SNAPSHOT);
    }
}

void ktrace_use_inspector(const struct ktrace_inspector *inspector)
{
    ktrace_copy(&ktrace_settings.inspector, inspector, sizeof(*inspector));
    ktrace_describe_builtin(KTRACE_ID_STACK, "kernel_stack caller:stack role=stack");
}

#endif
