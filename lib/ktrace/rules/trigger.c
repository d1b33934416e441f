/* Triggers other than histograms: COMMAND[:COUNT] [if FILTER]. */
#include "trigger.h"

#include "filter.h"

#if KTRACE_TRIGGERS

#define TRIGGER_UNLIMITED UINT32_MAX
#define TRIGGER_NAMES \
    "traceon enable_event enable_hist traceoff disable_event disable_hist stacktrace snapshot"

/* In the order of TRIGGER_NAMES. Those that turn on act before the event is written. */
enum trigger_command {
    TRIGGER_TRACEON,
    TRIGGER_ENABLE_EVENT,
    TRIGGER_ENABLE_HISTOGRAM,
    TRIGGER_TRACEOFF,
    TRIGGER_DISABLE_EVENT,
    TRIGGER_DISABLE_HISTOGRAM,
    TRIGGER_STACKTRACE,
    TRIGGER_SNAPSHOT,
};

struct trigger {
    struct ktrace_rule rule;
    uint32_t command;
    uint32_t left;
};

static bool trigger_spend(struct trigger *trigger)
{
    uint32_t left = KTRACE_LOAD(trigger->left);

    while (left != TRIGGER_UNLIMITED && left > 0 &&
           !KTRACE_REPLACE(trigger->left, left, left - 1)) {
    }
    return left > 0;
}

/* As in Linux, a switch that changes nothing does not use up the count. */
static void trigger_fire(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    struct trigger *trigger = (struct trigger *)rule;
    const uint32_t command = trigger->command;
    const bool on = command < TRIGGER_TRACEOFF;
    const ktrace_instances bit = rule->instance;

    if (command == TRIGGER_TRACEON || command == TRIGGER_TRACEOFF) {
        if (((KTRACE_LOAD(ktrace_state.on) & bit) != 0) != on && trigger_spend(trigger)) {
            ktrace_set_on(bit, on);
        }
    } else if (command == TRIGGER_ENABLE_EVENT || command == TRIGGER_DISABLE_EVENT) {
        ktrace_instances *recorded = &ktrace_state.events[rule->targets[0]].recorded;
        if (((KTRACE_LOAD(*recorded) & bit) != 0) != on && trigger_spend(trigger)) {
            ktrace_change_bits(recorded, bit, on ? bit : 0);
        }
    } else if (command == TRIGGER_STACKTRACE) {
        if (!hit->replayed && KTRACE_LOAD(ktrace_state.on) & bit && trigger_spend(trigger)) {
            ktrace_write_stack(bit, hit);
        }
    } else if (command == TRIGGER_SNAPSHOT) {
        if (KTRACE_ACQUIRE(ktrace_state.buffered) & bit && trigger_spend(trigger)) {
            ktrace_take_snapshot(ktrace_instance_index(bit));
        }
    } else if (trigger_spend(trigger)) {
        ktrace_pause_histograms(rule->targets[0], bit, !on);
    }
}

size_t ktrace_split_condition(const char *text, struct ktrace_span *command)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_of(command, text);
    ktrace_span_copy(&rest, command);
    while (ktrace_split(&rest, KTRACE_BLANKS, &word)) {
        const char *start = rest.at;
        if (ktrace_take(&rest, "if") &&
            (rest.size == 0 || ktrace_is_one_of(rest.at[0], KTRACE_BLANKS "(!"))) {
            command->size = (size_t)(start - text);
            ktrace_trim(command);
            return (size_t)(rest.at - text);
        }
    }
    return 0;
}

uint32_t ktrace_named_event(const struct ktrace_span *path)
{
    struct ktrace_span name;
    struct ktrace_span subsystem;

    ktrace_span_copy(&name, path);
    ktrace_split(&name, ".:", &subsystem);
    const uint32_t id = ktrace_find_event(&subsystem, &name);
    if (id == 0) {
        ktrace_refuse("no event '%.*s/%.*s'", KTRACE_SHOW(&subsystem), KTRACE_SHOW(&name));
    }
    return id;
}

static bool trigger_parse(struct trigger *trigger, struct ktrace_span *rest)
{
    struct ktrace_rule *rule = &trigger->rule;
    struct ktrace_span word;
    uint64_t count = TRIGGER_UNLIMITED;

    bool more = ktrace_split(rest, ":", &word);
    const int32_t command = ktrace_index_in(&word, TRIGGER_NAMES);
    if (command < 0) {
        return ktrace_refuse("no trigger '%.*s'; there are: hist " TRIGGER_NAMES,
                             KTRACE_SHOW(&word));
    }
    trigger->command = (uint32_t)command;
    rule->switches = command == TRIGGER_TRACEON || command == TRIGGER_TRACEOFF;
    rule->snapshots = command == TRIGGER_SNAPSHOT;
    if (command == TRIGGER_STACKTRACE && ktrace_settings.inspector.backtrace == NULL) {
        return ktrace_refuse("this target cannot trace its stack");
    }
    if (!rule->switches && command < TRIGGER_STACKTRACE) {
        struct ktrace_span path;
        ktrace_split(rest, ":", &path);
        more = ktrace_split(rest, ":", &word);
        path.size = (size_t)(word.at - path.at) + word.size;
        rule->targets[0] = (uint16_t)ktrace_named_event(&path);
        if (rule->targets[0] == 0) {
            return false;
        }
    }
    if (more && !ktrace_is(rest, "unlimited") &&
        (!ktrace_to_number(rest, 10, &count) || count >= TRIGGER_UNLIMITED)) {
        return ktrace_refuse("'%.*s' is not a count", KTRACE_SHOW(rest));
    }
    trigger->left = (uint32_t)count;
    rule->fire = trigger_fire;
    rule->list = command < TRIGGER_TRACEOFF ? &ktrace_state.events[rule->event].before
                                            : &ktrace_state.events[rule->event].after;
    return true;
}

bool ktrace_add_trigger(uint32_t event, const struct ktrace_span *text)
{
    struct ktrace_span command;

    ktrace_span_copy(&command, text);
    if (ktrace_take(&command, "hist:")) {
        return ktrace_add_histogram(event, text);
    }
    if (ktrace_revive_rule(KTRACE_RULE_TRIGGER, event, text) != NULL) {
        return true;
    }
    struct trigger *trigger = ktrace_add_rule(KTRACE_RULE_TRIGGER, event, sizeof(*trigger), text);
    if (trigger == NULL) {
        return false;
    }
    const size_t condition = ktrace_split_condition(trigger->rule.text, &command);
    trigger->rule.dying =
        !trigger_parse(trigger, &command) ||
        (condition != 0 &&
         ktrace_compile_filter(&trigger->rule, condition, false) != KTRACE_FILTER_COMPILED);
    return !trigger->rule.dying;
}

/* Removes the triggers that start with `start` up to a count or a condition; all if it is empty. */
static bool trigger_remove(uint32_t event, const struct ktrace_span *start)
{
    bool found = false;

    KTRACE_EACH_RULE (rule) {
        struct ktrace_span text;
        ktrace_span_of(&text, rule->text);
        const bool ends =
            text.size == start->size ||
            (text.size > start->size && ktrace_is_one_of(text.at[start->size], ":" KTRACE_BLANKS));
        text.size = start->size;
        rule->dying = rule->kind == KTRACE_RULE_TRIGGER && rule->event == event &&
                      rule->instance == ktrace_draft_bit() &&
                      (start->size == 0 || (ends && ktrace_same(&text, start)));
        found = found || rule->dying;
    }
    return found;
}

void ktrace_set_actions(uint32_t event)
{
    struct ktrace_span *text = &ktrace_draft.value;
    struct ktrace_span all;

    if (ktrace_take(text, "!")) {
        if (!trigger_remove(event, text)) {
            ktrace_refuse("the event has no trigger '%.*s'", KTRACE_SHOW(text));
        }
        return;
    }
    if (!ktrace_draft.appends) {
        ktrace_span_of(&all, "");
        trigger_remove(event, &all);
    }
    if (text->size > 0) {
        ktrace_add_trigger(event, text);
    }
}

#endif
