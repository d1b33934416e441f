/* The keys that choose and filter events. */
#include "parser.h"

#if KTRACE_SETTINGS

static void events_enable_groups(const struct ktrace_parser *parser, uint64_t mask)
{
    for (uint32_t i = 0; i < ktrace_state.list->count; i++) {
        const bool chosen = ktrace_state.list->events[i].group & mask;
        if (chosen || !parser->appends) {
            ktrace_draft_enable(parser, KTRACE_FIRST_EVENT + i, chosen);
        }
    }
}

void ktrace_parse_grpmask(struct ktrace_parser *parser)
{
    uint64_t mask = 0;

    if (ktrace_value_as_number(parser, UINT32_MAX, &mask)) {
        events_enable_groups(parser, mask);
    }
}

static uint32_t events_group_mask(struct ktrace_parser *parser, const struct ktrace_span *name)
{
    for (size_t i = 0; ktrace_group_at(i) != NULL; i++) {
        if (ktrace_is_name(name, ktrace_group_at(i)->name)) {
            return ktrace_group_at(i)->mask;
        }
    }
    ktrace_begin_hint(name);
    for (size_t i = 0; ktrace_group_at(i) != NULL; i++) {
        ktrace_offer_hint(ktrace_group_at(i)->name);
    }
    ktrace_refuse(parser, "no group '%.*s'%s", KTRACE_SHOW(name), ktrace_hint());
    return 0;
}

void ktrace_parse_groups(struct ktrace_parser *parser)
{
    uint32_t mask = 0;

    KTRACE_EACH_ITEM (name, &parser->value, KTRACE_LIST_SEPARATORS) {
        mask |= ktrace_is(&name, "all") ? KTRACE_GRP_ALL : events_group_mask(parser, &name);
    }
    events_enable_groups(parser, mask);
}

/* The groups that have all their events enabled. */
static uint32_t events_whole_groups(uint32_t index)
{
    uint32_t some = 0;
    uint32_t partial = 0;

    for (uint32_t i = 0; i < ktrace_state.list->count; i++) {
        const bool on = ktrace_state.events[KTRACE_FIRST_EVENT + i].recorded & 1U << index;
        *(on ? &some : &partial) |= ktrace_state.list->events[i].group;
    }
    return partial == 0 ? some | KTRACE_STANDARD_GROUPS_MASK : some & ~partial;
}

void ktrace_show_grpmask(struct ktrace_printer *printer)
{
    printer->main_prefix = "ktrace";
    ktrace_show(printer, "=0x%x\n", (unsigned)events_whole_groups(printer->index));
}

/* Those that the group mask does not cover. */
void ktrace_show_events(struct ktrace_printer *printer)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    const uint32_t whole = events_whole_groups(printer->index);

    KTRACE_EACH_EVENT (id, schema) {
        const uint32_t i = id - KTRACE_FIRST_EVENT;
        if (ktrace_state.events[id].recorded & 1U << printer->index &&
            (i >= list->count || !(list->events[i].group & whole))) {
            ktrace_show(printer, "+=%s:%s\n", schema->subsystem, schema->name);
        }
    }
}

/* An empty glob matches anything. */
static bool events_glob(const struct ktrace_span *glob, const char *name)
{
    struct ktrace_span span;

    ktrace_span_of(&span, name);
    return glob->size == 0 || ktrace_glob(glob, &span);
}

/* With `either`, names->subsystem is one word that may be a subsystem or an event. */
static bool events_match(const struct ktrace_key_names *names, bool either,
                         const struct ktrace_schema *schema)
{
    const bool subsystem = events_glob(&names->subsystem, schema->subsystem);

    return either ? subsystem || events_glob(&names->subsystem, schema->name)
                  : subsystem && events_glob(&names->event, schema->name);
}

static void events_refuse_missing(struct ktrace_parser *parser, bool either)
{
    const struct ktrace_span *subsystem = &parser->names.subsystem;
    const struct ktrace_span *event = &parser->names.event;
    const bool has_name = event->size > 0 && !ktrace_is_name(event, "*");
    const char *last = "";
    struct ktrace_span typed;

    ktrace_span_set(&typed, subsystem->at,
                    has_name ? (size_t)(event->at - subsystem->at) + event->size : subsystem->size);
    ktrace_begin_hint(&typed);
    KTRACE_EACH_EVENT (id, schema) {
        if (has_name || either) {
            ktrace_offer_hint(has_name ? schema->path : schema->name);
        }
        if (!has_name && !ktrace_same_text(last, schema->subsystem)) {
            ktrace_offer_hint(last = schema->subsystem);
        }
    }
    if (has_name) {
        ktrace_refuse(parser, "no event '%.*s/%.*s'%s", KTRACE_SHOW(subsystem), KTRACE_SHOW(event),
                      ktrace_hint());
    } else {
        ktrace_refuse(parser, "no %s '%.*s'%s", either ? "event or subsystem" : "subsystem",
                      KTRACE_SHOW(&typed), ktrace_hint());
    }
}

static void events_define_named(struct ktrace_parser *parser)
{
    if (KTRACE_TRIGGERS) {
        ktrace_define_syscall_events(parser, &parser->names.subsystem, &parser->names.event);
    }
}

uint32_t ktrace_event_of_key(struct ktrace_parser *parser)
{
    events_define_named(parser);
    const uint32_t id = ktrace_find_event(&parser->names.subsystem, &parser->names.event);

    if (id == 0) {
        events_refuse_missing(parser, false);
    }
    return id;
}

static void events_enable(struct ktrace_parser *parser, bool either, bool enable)
{
    bool found = false;

    events_define_named(parser);
    KTRACE_EACH_EVENT (id, schema) {
        if (events_match(&parser->names, either, schema)) {
            ktrace_draft_enable(parser, id, enable);
            found = true;
        }
    }
    if (!found) {
        events_refuse_missing(parser, either);
    }
}

void ktrace_parse_enable(struct ktrace_parser *parser)
{
    bool on = false;

    if (ktrace_value_as_switch(parser, &on)) {
        events_enable(parser, false, on);
    }
}

bool ktrace_check_no_module(struct ktrace_parser *parser, const struct ktrace_span *item)
{
    struct ktrace_span pattern;

    ktrace_span_of(&pattern, "*:mod:*");
    return !ktrace_glob(&pattern, item) ||
           ktrace_refuse(parser, "':mod:' is not supported, since there are no modules");
}

void ktrace_parse_events(struct ktrace_parser *parser)
{
    struct ktrace_key_names *names = &parser->names;

    for (uint32_t id = KTRACE_FIRST_EVENT; !parser->appends && id < ktrace_event_limit(); id++) {
        ktrace_draft_enable(parser, id, false);
    }
    while (parser->status == KTRACE_OK &&
           ktrace_next_item(&parser->value, KTRACE_LIST_SEPARATORS, &names->event)) {
        const bool enable = !ktrace_take(&names->event, "!");
        if (ktrace_check_no_module(parser, &names->event)) {
            events_enable(parser, !ktrace_split(&names->event, ":/", &names->subsystem), enable);
        }
    }
}

static enum ktrace_filter_result events_filter_one(struct ktrace_parser *parser, uint32_t id,
                                                   bool optional)
{
    const struct ktrace_span *text = &parser->value;
    struct ktrace_rule *fresh = NULL;

    if (text->size > 0 && !ktrace_is(text, "0")) {
        fresh = ktrace_add_rule(parser, KTRACE_RULE_FILTER, id, sizeof(*fresh), text);
        const enum ktrace_filter_result result =
            fresh != NULL ? ktrace_compile_filter(parser, fresh, 0, optional)
                          : KTRACE_FILTER_REFUSED;
        if (result != KTRACE_FILTER_COMPILED) {
            return result;
        }
    }
    KTRACE_EACH_RULE (rule) {
        rule->dying =
            rule->kind == KTRACE_RULE_FILTER && rule->event == id && rule->instance == parser->bit;
    }
    if (fresh != NULL) {
        fresh->list = &ktrace_state.events[id].before;
        fresh->dying = false;
    }
    return KTRACE_FILTER_COMPILED;
}

/* Filters the matching events that have the fields. If none has, the first one says why. */
void ktrace_parse_filter(struct ktrace_parser *parser)
{
    uint32_t first = 0;
    bool applied = false;

    events_define_named(parser);
    KTRACE_EACH_EVENT (id, schema) {
        if (events_match(&parser->names, false, schema)) {
            const enum ktrace_filter_result result = events_filter_one(parser, id, true);
            if (result == KTRACE_FILTER_REFUSED) {
                return;
            }
            applied = applied || result == KTRACE_FILTER_COMPILED;
            first = first != 0 ? first : id;
        }
    }
    if (first == 0) {
        events_refuse_missing(parser, false);
    } else if (!applied) {
        events_filter_one(parser, first, false);
    }
}

#endif
