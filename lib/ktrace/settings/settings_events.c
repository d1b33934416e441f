/* The keys that choose and filter events. */
#include "../base/nearest.h"
#include "../rules/filter.h"
#include "optional.h"

#if KTRACE_SETTINGS

bool ktrace_next_group(struct ktrace_span *rest, struct ktrace_span *name, uint64_t *mask)
{
    struct ktrace_span number;

    while (ktrace_next_metadata(rest, "group", name)) {
        if (ktrace_split(name, " ", &number) && ktrace_take_number(&number, 0, mask)) {
            return true;
        }
    }
    return false;
}

static void events_enable_groups(uint64_t mask)
{
    for (uint32_t i = 0; i < ktrace_state.list->count; i++) {
        const bool chosen = ktrace_state.list->events[i].group & mask;
        if (chosen || !ktrace_draft.appends) {
            ktrace_draft_enable(KTRACE_FIRST_EVENT + i, chosen);
        }
    }
}

void ktrace_set_grpmask(void)
{
    uint64_t mask = 0;

    if (ktrace_value_as_number(UINT32_MAX, &mask)) {
        events_enable_groups(mask);
    }
}

static uint64_t events_group_mask(const struct ktrace_span *wanted)
{
    struct ktrace_nearest nearest;
    struct ktrace_span rest;
    struct ktrace_span name;
    uint64_t mask = 0;

    if (ktrace_is(wanted, "all")) {
        return KTRACE_GRP_ALL;
    }
    ktrace_nearest_init(&nearest, wanted);
    for (rest.at = NULL; ktrace_next_group(&rest, &name, &mask);) {
        if (ktrace_same(&name, wanted)) {
            return mask;
        }
        ktrace_nearest_offer(&nearest, &name);
    }
    ktrace_refuse("no group '%.*s'%s", KTRACE_SHOW(wanted), ktrace_nearest_hint(&nearest));
    return 0;
}

void ktrace_set_groups(void)
{
    struct ktrace_span name;
    uint64_t mask = 0;

    while (ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &name)) {
        mask |= events_group_mask(&name);
    }
    events_enable_groups(mask);
}

/* An empty part matches anything. */
struct events_pattern {
    struct ktrace_span subsystem;
    struct ktrace_span name;
    bool either; /* one word was given, which may be a subsystem or an event */
};

static bool events_match(const struct events_pattern *pattern, const struct ktrace_schema *schema)
{
    const bool subsystem =
        pattern->subsystem.size == 0 || ktrace_glob(&pattern->subsystem, &schema->subsystem);

    if (pattern->either) {
        return subsystem || ktrace_glob(&pattern->subsystem, &schema->name);
    }
    return subsystem && (pattern->name.size == 0 || ktrace_glob(&pattern->name, &schema->name));
}

static void events_refuse_missing(const struct events_pattern *pattern)
{
    const bool has_name = pattern->name.size > 0 && !ktrace_is_name(&pattern->name, "*");
    struct ktrace_nearest nearest;
    struct ktrace_schema schema;
    struct ktrace_span typed;
    struct ktrace_span last;

    ktrace_span_set(&typed, pattern->subsystem.at,
                    has_name
                        ? (size_t)(pattern->name.at - pattern->subsystem.at) + pattern->name.size
                        : pattern->subsystem.size);
    ktrace_nearest_init(&nearest, &typed);
    ktrace_span_set(&last, "", 0);
    for (uint32_t id = 0; ktrace_next_event(&id, &schema);) {
        if (has_name || pattern->either) {
            ktrace_nearest_offer(&nearest, has_name ? &schema.path : &schema.name);
        }
        if (!has_name && !ktrace_same(&last, &schema.subsystem)) {
            ktrace_nearest_offer(&nearest, &schema.subsystem);
            ktrace_span_copy(&last, &schema.subsystem);
        }
    }
    if (has_name) {
        ktrace_refuse("no event '%.*s/%.*s'%s", KTRACE_SHOW(&pattern->subsystem),
                      KTRACE_SHOW(&pattern->name), ktrace_nearest_hint(&nearest));
    } else {
        ktrace_refuse("no %s '%.*s'%s", pattern->either ? "event or subsystem" : "subsystem",
                      KTRACE_SHOW(&typed), ktrace_nearest_hint(&nearest));
    }
}

static void events_enable(const struct events_pattern *pattern, bool enable)
{
    struct ktrace_schema schema;
    bool found = false;

    for (uint32_t id = 0; ktrace_next_event(&id, &schema);) {
        if (events_match(pattern, &schema)) {
            ktrace_draft_enable(id, enable);
            found = true;
        }
    }
    if (!found) {
        events_refuse_missing(pattern);
    }
}

void ktrace_set_events(void)
{
    struct events_pattern pattern;

    for (uint32_t id = KTRACE_FIRST_EVENT; !ktrace_draft.appends && id < ktrace_event_limit();
         id++) {
        ktrace_draft_enable(id, false);
    }
    while (ktrace_draft.status == KTRACE_OK &&
           ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &pattern.name)) {
        const bool enable = !ktrace_take(&pattern.name, "!");
        pattern.either = !ktrace_split(&pattern.name, ":/", &pattern.subsystem);
        events_enable(&pattern, enable);
    }
}

static enum ktrace_filter_result events_filter_one(uint32_t id, bool optional)
{
    const struct ktrace_span *text = &ktrace_draft.value;
    struct ktrace_rule *fresh = NULL;

    if (text->size > 0 && !ktrace_is(text, "0")) {
        fresh = ktrace_add_rule(KTRACE_RULE_FILTER, id, sizeof(*fresh), text);
        const enum ktrace_filter_result result =
            fresh != NULL ? ktrace_compile_filter(fresh, 0, optional) : KTRACE_FILTER_REFUSED;
        if (result != KTRACE_FILTER_COMPILED) {
            return result;
        }
    }
    KTRACE_EACH_RULE (rule) {
        rule->dying = rule->kind == KTRACE_RULE_FILTER && rule->event == id &&
                      rule->instance == ktrace_draft_bit();
    }
    if (fresh != NULL) {
        fresh->list = &ktrace_state.events[id].before;
        fresh->dying = false;
    }
    return KTRACE_FILTER_COMPILED;
}

/* Filters the matching events that have the fields. If none has, the first one says why. */
static void events_filter(const struct events_pattern *pattern)
{
    struct ktrace_schema schema;
    uint32_t first = 0;
    bool applied = false;

    for (uint32_t id = 0; ktrace_next_event(&id, &schema);) {
        if (events_match(pattern, &schema)) {
            const enum ktrace_filter_result result = events_filter_one(id, true);
            if (result == KTRACE_FILTER_REFUSED) {
                return;
            }
            applied = applied || result == KTRACE_FILTER_COMPILED;
            first = first != 0 ? first : id;
        }
    }
    if (first == 0) {
        events_refuse_missing(pattern);
    } else if (!applied) {
        events_filter_one(first, false);
    }
}

void ktrace_set_event_key(struct ktrace_span *path)
{
    struct events_pattern pattern;
    bool on = false;

    pattern.either = false;
    ktrace_span_set(&pattern.subsystem, path->at, 0);
    ktrace_span_set(&pattern.name, path->at, 0);
    if (!ktrace_is(path, "enable")) {
        ktrace_split(path, ".", &pattern.subsystem);
    }
    if (ktrace_index_in(path, "enable filter") < 0) {
        ktrace_split(path, ".", &pattern.name);
    }
    if (ktrace_is(path, "enable")) {
        if (ktrace_value_as_switch(&on)) {
            events_enable(&pattern, on);
        }
        return;
    }
    if (ktrace_is(path, "filter")) {
        events_filter(&pattern);
        return;
    }
    const bool actions = ktrace_is(path, "actions");
    const uint32_t id = ktrace_find_event(&pattern.subsystem, &pattern.name);
    if (!actions && !ktrace_take(path, "hist.")) {
        ktrace_refuse("unknown key; an event takes enable, filter, actions and hist.*");
    } else if (id == 0) {
        events_refuse_missing(&pattern);
    } else if (actions) {
        ktrace_set_actions(id);
    } else {
        ktrace_set_histogram_key(id, path);
    }
}

#endif
