/* Takes an event through its filters and triggers to the instances that record it. */
#include "../core/dispatch.h"
#include "filter.h"

#if KTRACE_SETTINGS

#define RUN_STACK_DEPTH 16U

static ktrace_instances run_stack_tracing; /* those that record the stack after each event */
static ktrace_instances run_by_thread;     /* those that choose events by their thread */
static ktrace_instances run_particular;    /* both */

struct ktrace_other_thread ktrace_other_threads[KTRACE_OTHER_THREADS];

bool ktrace_pids_choose(const struct ktrace_pids *pair, uint64_t id, uint64_t process)
{
    bool listed[2];

    for (size_t list = 0; list < 2; list++) {
        listed[list] = false;
        for (size_t i = 0; i < KTRACE_MAX_PIDS && i < pair[list].count; i++) {
            listed[list] |=
                pair[list].ids[i] == id || (pair[list].ids[i] == process && process != 0);
        }
    }
    return (listed[0] || pair[0].count == 0) && !listed[1];
}

/* As in Linux, a switch or a wake-up also belongs to the thread that it acts on. */
static __attribute__((noinline)) ktrace_instances run_rejected_by_thread(ktrace_instances instances,
                                                                         struct ktrace_hit *hit)
{
    const struct ktrace_thread_record *running = ktrace_running(hit->cpu);

    KTRACE_EACH_BIT (index, instances) {
        const struct ktrace_pids *pair =
            ktrace_state.instances[index].settings.pids + KTRACE_PIDS_OF_EVENTS;
        bool chosen = ktrace_pids_choose(pair, running->id, running->process);
        for (const struct ktrace_other_thread *other = ktrace_other_threads;
             other < ktrace_other_threads + KTRACE_OTHER_THREADS; other++) {
            chosen =
                chosen || (other->event == hit->id &&
                           ktrace_pids_choose(pair, ktrace_field_value(&other->field, hit), 0));
        }
        instances &= ~((uint32_t)chosen << index);
    }
    return instances;
}

static bool run_test(const struct ktrace_predicate *predicate, struct ktrace_hit *hit)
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

static __attribute__((noinline)) bool run_passes(const struct ktrace_predicate *predicate,
                                                 struct ktrace_hit *hit)
{
    do {
        predicate = predicate->next[run_test(predicate, hit)];
    } while ((uintptr_t)predicate > (uintptr_t)KTRACE_ACCEPT);
    return predicate == KTRACE_ACCEPT;
}

/* Fires the triggers of a list. Returns the instances whose filters reject the event. */
static inline ktrace_instances run_rules(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    ktrace_instances rejected = 0;

    for (; rule != NULL; rule = KTRACE_ACQUIRE(rule->next)) {
        if (rule->filter != NULL && !run_passes(rule->filter, hit)) {
            rejected |= rule->fire == NULL ? rule->instance : 0;
        } else if (rule->fire != NULL) {
            rule->fire(rule, hit);
        }
    }
    return rejected;
}

static inline __attribute__((always_inline)) void
run_from(struct ktrace_rule *rule, ktrace_instances rejected, struct ktrace_hit *hit)
{
    struct ktrace_event_state *event = &ktrace_state.events[hit->id];

    rejected |= run_rules(rule, hit);
    if (run_by_thread != 0) {
        rejected |= run_rejected_by_thread(run_by_thread, hit);
    }
    const ktrace_instances wanted = KTRACE_LOAD(event->recorded) & ~rejected;
    if (wanted != 0) {
        ktrace_write_to(wanted, hit);
        if (wanted & run_stack_tracing) {
            ktrace_write_stack(wanted & run_stack_tracing, hit);
        }
    }
    run_rules(KTRACE_ACQUIRE(event->after), hit);
}

void ktrace_dispatch(struct ktrace_hit *hit)
{
    run_from(KTRACE_ACQUIRE(ktrace_state.events[hit->id].before), 0, hit);
}

static __attribute__((noinline)) void run_rest(size_t id, const uint64_t *payload, size_t size,
                                               uintptr_t saved, struct ktrace_rule *rule,
                                               ktrace_instances rejected)
{
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, ktrace_this_cpu(), (uint32_t)id, payload, (uint32_t)size);
    hit.cpu->saved_interrupts = saved;
    run_from(rule, rejected, &hit);
    ktrace_port_restore_interrupts(saved);
}

KTRACE_INLINE bool run_passes_quickly(const struct ktrace_predicate *predicate,
                                      const uint64_t *payload)
{
    do {
        predicate = ktrace_in_range(predicate, payload[predicate->word]) ? predicate->next[1]
                                                                         : predicate->next[0];
    } while ((uintptr_t)predicate > (uintptr_t)KTRACE_ACCEPT);
    return predicate != KTRACE_REJECT;
}

/* Tries the filters on whole words first, with no call and no frame: most events end there. */
static __attribute__((noinline)) void run_hook(size_t id, const uint64_t *payload, size_t size,
                                               uintptr_t saved,
                                               const struct ktrace_event_state *event)
{
    struct ktrace_rule *rule = KTRACE_ACQUIRE(event->before);
    ktrace_instances rejected = 0;

    for (; rule != NULL && rule->quick; rule = KTRACE_ACQUIRE(rule->next)) {
        rejected |= run_passes_quickly(rule->filter, payload) ? 0 : rule->instance;
    }
    const ktrace_instances wanted = KTRACE_LOAD(event->recorded) & ~rejected;
    if (rule == NULL && KTRACE_LOAD(event->after) == NULL && !(wanted & run_particular)) {
        if (wanted != 0) {
            ktrace_write_carefully(id, payload, size, saved, wanted);
        } else {
            ktrace_port_restore_interrupts(saved);
        }
    } else {
        run_rest(id, payload, size, saved, rule, rejected);
    }
}

/* For an event whose one rule is a quick filter. While settings change, that may not be so. */
static void run_one_filter(size_t id, const uint64_t *payload, size_t size, uintptr_t saved,
                           const struct ktrace_event_state *event)
{
    const struct ktrace_predicate *filter = KTRACE_ACQUIRE(event->sole_filter);
    const size_t index = KTRACE_ACQUIRE(event->filtered_index);

    if (!KTRACE_LIKELY(filter != NULL && index < KTRACE_NOT_PLAIN)) {
        run_hook(id, payload, size, saved, event);
    } else if (run_passes_quickly(filter, payload)) {
        ktrace_write_fixed(id, payload, size, saved, KTRACE_LOAD(ktrace_this_cpu()->rings[index]));
    } else {
        ktrace_port_restore_interrupts(saved);
    }
}

static void run_any_rules(size_t id, const uint64_t *payload, size_t size, uintptr_t saved,
                          const struct ktrace_event_state *event)
{
    run_rest(id, payload, size, saved, KTRACE_ACQUIRE(event->before), 0);
}

void ktrace_hook_rules(uint32_t event_limit, ktrace_instances stack_tracing,
                       ktrace_instances by_thread)
{
    run_by_thread = by_thread;
    run_particular = stack_tracing | by_thread;
    run_stack_tracing = stack_tracing;
    ktrace_state.dispatch = ktrace_dispatch;
    for (uint32_t id = KTRACE_FIRST_EVENT; id < event_limit; id++) {
        struct ktrace_event_state *event = &ktrace_state.events[id];
        const bool needed = event->before != NULL || event->after != NULL || run_particular != 0;
        const bool quick = event->before != NULL && event->before->quick;
        const bool sole =
            quick && event->before->next == NULL && event->after == NULL && run_particular == 0;
        KTRACE_STORE(event->filtered_index, KTRACE_NOT_PLAIN); /* until it is routed again */
        KTRACE_STORE(event->plain_index, KTRACE_NOT_PLAIN);
        KTRACE_RELEASE(event->sole_filter, sole ? event->before->filter : NULL);
        KTRACE_RELEASE(event->run_rules, sole     ? run_one_filter
                                         : quick  ? run_hook
                                         : needed ? run_any_rules
                                                  : NULL);
    }
}

void ktrace_write_stack(ktrace_instances instances, const struct ktrace_hit *hit)
{
    uintptr_t addresses[RUN_STACK_DEPTH];
    uint64_t payload[RUN_STACK_DEPTH];
    struct ktrace_hit stack;

    /* The stack of a replayed event is gone. */
    if (hit->replayed || ktrace_state.inspector.backtrace == NULL) {
        return;
    }
    const size_t depth = ktrace_state.inspector.backtrace(addresses, RUN_STACK_DEPTH);
    for (size_t i = 0; i < depth; i++) {
        KTRACE_STORE(payload[i], addresses[i]);
    }
    ktrace_hit_init(&stack, hit->cpu, KTRACE_ID_STACK, payload, 8 * (uint32_t)depth);
    ktrace_write_to(instances, &stack);
}

#endif
