/* What a trigger other than a histogram does when it fires. */
#include "../core/instance.h"
#include "histogram.h"

#if KTRACE_TRIGGERS

static bool trigger_spend(struct ktrace_rule *rule)
{
    uint32_t left = KTRACE_LOAD(rule->left);

    while (left != KTRACE_UNLIMITED && left > 0 && !KTRACE_REPLACE(rule->left, left, left - 1)) {
    }
    return left > 0;
}

/* An event with a role misses one end of a slice while it is off, so a switch leaves a mark. */
static void trigger_switch_event(uint32_t id, ktrace_instances bit, bool on)
{
    if (!on) {
        ktrace_change_bits(&ktrace_state.lapsed, bit, bit);
    }
    if (ktrace_schema_of(id)->attributes[0] != '\0') {
        ktrace_mark_gap(KTRACE_LOAD(ktrace_state.lapsed) & bit);
    }
    ktrace_change_bits(&ktrace_state.events[id].recorded, bit, on ? bit : 0);
}

/* As in Linux, a switch that changes nothing does not use up the count. */
void ktrace_trigger_hit(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    const uint32_t command = rule->command;
    const bool on = command < KTRACE_TRACEOFF;
    const ktrace_instances bit = rule->instance;

    if (command == KTRACE_TRACEON || command == KTRACE_TRACEOFF) {
        if (((KTRACE_LOAD(ktrace_state.on) & bit) != 0) != on && trigger_spend(rule)) {
            ktrace_set_on(bit, on);
        }
    } else if (command == KTRACE_ENABLE_EVENT || command == KTRACE_DISABLE_EVENT) {
        ktrace_instances *recorded = &ktrace_state.events[rule->targets[0]].recorded;
        if (((KTRACE_LOAD(*recorded) & bit) != 0) != on && trigger_spend(rule)) {
            trigger_switch_event(rule->targets[0], bit, on);
        }
    } else if (command == KTRACE_STACKTRACE) {
        if (!hit->replayed && KTRACE_LOAD(ktrace_state.on) & bit && trigger_spend(rule)) {
            ktrace_write_stack(bit, hit);
        }
    } else if (command == KTRACE_SNAPSHOT) {
        if (KTRACE_ACQUIRE(ktrace_state.buffered) & bit && trigger_spend(rule)) {
            ktrace_take_snapshot(ktrace_instance_index(bit));
        }
    } else if (trigger_spend(rule)) {
        ktrace_pause_histograms(rule->targets[0], bit, !on);
    }
}

void ktrace_syscall_hit(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    const struct ktrace_syscall_rule *syscall = (struct ktrace_syscall_rule *)rule;
    struct ktrace_hit own;

    if (ktrace_field_value(&syscall->field, hit) == syscall->number) {
        ktrace_hit_init(&own, hit->cpu, rule->event, hit->payload, hit->size);
        own.parts = hit->parts;
        own.part_count = hit->part_count;
        own.replayed = hit->replayed;
        own.time = hit->replayed ? hit->time : 0;
        ktrace_dispatch(&own);
    }
}

#endif
