/* What a trigger other than a histogram does when it fires. */
#include "../core/instance.h"
#include "histogram.h"

#if KTRACE_TRIGGERS

static bool trigger_spend(struct ktrace_trigger *trigger)
{
    uint32_t left = KTRACE_LOAD(trigger->left);

    while (left != KTRACE_UNLIMITED && left > 0 && !KTRACE_REPLACE(trigger->left, left, left - 1)) {
    }
    return left > 0;
}

/* As in Linux, a switch that changes nothing does not use up the count. */
void ktrace_trigger_hit(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    struct ktrace_trigger *trigger = (struct ktrace_trigger *)rule;
    const uint32_t command = trigger->command;
    const bool on = command < KTRACE_TRACEOFF;
    const ktrace_instances bit = rule->instance;

    if (command == KTRACE_TRACEON || command == KTRACE_TRACEOFF) {
        if (((KTRACE_LOAD(ktrace_state.on) & bit) != 0) != on && trigger_spend(trigger)) {
            ktrace_set_on(bit, on);
        }
    } else if (command == KTRACE_ENABLE_EVENT || command == KTRACE_DISABLE_EVENT) {
        ktrace_instances *recorded = &ktrace_state.events[rule->targets[0]].recorded;
        if (((KTRACE_LOAD(*recorded) & bit) != 0) != on && trigger_spend(trigger)) {
            ktrace_change_bits(recorded, bit, on ? bit : 0);
        }
    } else if (command == KTRACE_STACKTRACE) {
        if (!hit->replayed && KTRACE_LOAD(ktrace_state.on) & bit && trigger_spend(trigger)) {
            ktrace_write_stack(bit, hit);
        }
    } else if (command == KTRACE_SNAPSHOT) {
        if (KTRACE_ACQUIRE(ktrace_state.buffered) & bit && trigger_spend(trigger)) {
            ktrace_take_snapshot(ktrace_instance_index(bit));
        }
    } else if (trigger_spend(trigger)) {
        ktrace_pause_histograms(rule->targets[0], bit, !on);
    }
}

#endif
