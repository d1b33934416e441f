/* Parses triggers other than histograms: COMMAND[:COUNT] [if FILTER]. */
#include "parser.h"

#if KTRACE_TRIGGERS

size_t ktrace_split_condition(const struct ktrace_span *text, struct ktrace_span *command)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_copy(command, text);
    ktrace_span_copy(&rest, command);
    while (ktrace_split(&rest, KTRACE_BLANKS, &word)) {
        const char *start = rest.at;
        if (ktrace_take(&rest, "if") &&
            (rest.size == 0 || ktrace_is_one_of(rest.at[0], KTRACE_BLANKS "(!"))) {
            command->size = (size_t)(start - text->at);
            ktrace_trim(command);
            return (size_t)(rest.at - text->at);
        }
    }
    return 0;
}

uint32_t ktrace_named_event(struct ktrace_parser *parser, const struct ktrace_span *path)
{
    static struct ktrace_span name;
    static struct ktrace_span subsystem;

    ktrace_span_copy(&name, path);
    ktrace_split(&name, ".:", &subsystem);
    const uint32_t id = ktrace_find_event(&subsystem, &name);
    if (id == 0) {
        ktrace_refuse(parser, "no event '%.*s/%.*s'", KTRACE_SHOW(&subsystem), KTRACE_SHOW(&name));
    }
    return id;
}

bool ktrace_parse_command(struct ktrace_parser *parser, struct ktrace_rule *rule,
                          struct ktrace_span *text)
{
    static struct ktrace_span word;
    uint64_t count = KTRACE_UNLIMITED;

    bool more = ktrace_split(text, ":", &word);
    const int32_t command = ktrace_index_in(&word, KTRACE_TRIGGER_NAMES);
    if (command < 0) {
        return ktrace_refuse(parser, "no trigger '%.*s'; there are: hist " KTRACE_TRIGGER_NAMES,
                             KTRACE_SHOW(&word));
    }
    rule->command = (uint32_t)command;
    rule->switches = command == KTRACE_TRACEON || command == KTRACE_TRACEOFF;
    rule->snapshots = command == KTRACE_SNAPSHOT;
    if (command == KTRACE_STACKTRACE && ktrace_state.inspector.backtrace == NULL) {
        return ktrace_refuse(parser, "this target cannot trace its stack");
    }
    if (!rule->switches && command < KTRACE_STACKTRACE) {
        struct ktrace_span path;
        ktrace_split(text, ":", &path);
        more = ktrace_split(text, ":", &word);
        ktrace_define_syscall_events(parser, &path, &word);
        path.size = (size_t)(word.at - path.at) + word.size;
        rule->targets[0] = (uint16_t)ktrace_named_event(parser, &path);
        if (rule->targets[0] == 0) {
            return false;
        }
    }
    if (more && !ktrace_is(text, "unlimited") &&
        (!ktrace_to_number(text, 10, &count) || count >= KTRACE_UNLIMITED)) {
        return ktrace_refuse(parser, "'%.*s' is not a count", KTRACE_SHOW(text));
    }
    rule->left = (uint32_t)count;
    rule->fire = ktrace_trigger_hit;
    return true;
}

KTRACE_STEP void trigger_add(struct ktrace_parser *parser, uint32_t event)
{
    static struct ktrace_span command;

    if (ktrace_revive_trigger(parser, event, &parser->value) != NULL) {
        return;
    }
    struct ktrace_rule *rule =
        ktrace_add_rule(parser, KTRACE_RULE_TRIGGER, event, sizeof(*rule), &parser->value);
    const size_t condition = ktrace_split_condition(&parser->value, &command);
    if (rule != NULL && ktrace_parse_command(parser, rule, &command) &&
        (condition == 0 ||
         ktrace_compile_filter(parser, rule, condition, false) == KTRACE_FILTER_COMPILED)) {
        rule->list = rule->command < KTRACE_TRACEOFF ? &ktrace_state.events[event].before
                                                     : &ktrace_state.events[event].after;
        rule->dying = false;
    }
}

bool ktrace_remove_triggers(const struct ktrace_parser *parser, enum ktrace_rule_kind kind,
                            uint32_t event, const struct ktrace_span *start)
{
    bool found = false;

    KTRACE_EACH_RULE (rule) {
        struct ktrace_span text;
        ktrace_span_of(&text, rule->text);
        const bool ends =
            text.size == start->size ||
            (text.size > start->size && ktrace_is_one_of(text.at[start->size], ":" KTRACE_BLANKS));
        text.size = start->size;
        rule->dying = rule->kind == kind && rule->event == event && rule->instance == parser->bit &&
                      (start->size == 0 || (ends && ktrace_same(&text, start)));
        found = found || rule->dying;
    }
    return found;
}

void ktrace_parse_actions(struct ktrace_parser *parser)
{
    const uint32_t event = ktrace_event_of_key(parser);
    struct ktrace_span *text = &parser->value;
    static struct ktrace_span start;

    if (event == 0) {
        return;
    }
    if (ktrace_take(text, "!")) {
        if (!ktrace_remove_triggers(parser, KTRACE_RULE_TRIGGER, event, text)) {
            ktrace_refuse(parser, "the event has no trigger '%.*s'", KTRACE_SHOW(text));
        }
        return;
    }
    if (!parser->appends) {
        start.size = 0;
        ktrace_remove_triggers(parser, KTRACE_RULE_TRIGGER, event, &start);
    }
    ktrace_span_copy(&start, text);
    if (ktrace_take(&start, "hist:")) {
        ktrace_add_histogram(parser, event);
    } else if (text->size > 0) {
        trigger_add(parser, event);
    }
}

#endif
