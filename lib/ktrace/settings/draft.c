/* The changes that lines make to a draft: its plain values, and the list of rules. */
#include "parser.h"

#if KTRACE_SETTINGS

struct ktrace_settings ktrace_settings;

/* An instance is copied to the draft when a line first names it. */
void ktrace_select_instance(struct ktrace_parser *parser, uint32_t index)
{
    struct ktrace_draft *draft = parser->draft;

    parser->index = index;
    parser->bit = 1U << index;
    parser->settings = &draft->instances[index];
    if (!(draft->named & parser->bit)) {
        draft->named |= parser->bit;
        draft->ring_bytes[index] = ktrace_ring_bytes(index);
        ktrace_copy(parser->settings, &ktrace_state.instances[index].settings,
                    sizeof(*parser->settings));
    }
}

void ktrace_draft_enable(const struct ktrace_parser *parser, uint32_t id, bool enable)
{
    uint16_t *recorded = &parser->draft->recorded[id];

    *recorded = (uint16_t)(enable ? *recorded | parser->bit : *recorded & ~parser->bit);
    parser->draft->recorded_named[id] |= (uint16_t)parser->bit;
}

void ktrace_draft_switch(const struct ktrace_parser *parser, bool on)
{
    parser->draft->on = on ? parser->draft->on | parser->bit : parser->draft->on & ~parser->bit;
    parser->draft->on_named |= parser->bit;
}

void ktrace_draft_reset(const struct ktrace_parser *parser)
{
    const uint32_t mode = parser->settings->mode;

    for (uint32_t id = KTRACE_FIRST_EVENT; id < ktrace_event_limit(); id++) {
        ktrace_draft_enable(parser, id, false);
    }
    KTRACE_EACH_RULE (rule) {
        rule->dying = rule->instance == parser->bit;
    }
    ktrace_zero(parser->settings, sizeof(*parser->settings));
    parser->settings->mode = mode;
}

void *ktrace_allocate_or_refuse(struct ktrace_parser *parser, size_t size)
{
    void *memory = ktrace_allocate(size);

    if (memory == NULL) {
        ktrace_refuse(parser, ktrace_heap.allocate != NULL ? "there is not enough memory"
                                                           : "this target has no heap for that");
    }
    return memory;
}

void *ktrace_add_rule(struct ktrace_parser *parser, enum ktrace_rule_kind kind, uint32_t event,
                      size_t size, const struct ktrace_span *text)
{
    if (text->size > KTRACE_MAX_VALUE) {
        ktrace_refuse(parser, "the value is longer than %u characters", KTRACE_MAX_VALUE);
        return NULL;
    }
    if (ktrace_settings.rule_count >= KTRACE_MAX_RULES) {
        ktrace_refuse(parser, "there are already %u filters, triggers and probes",
                      KTRACE_MAX_RULES);
        return NULL;
    }
    struct ktrace_rule *rule = ktrace_allocate_or_refuse(parser, size + text->size + 1);
    if (rule == NULL) {
        return NULL;
    }
    ktrace_copy((char *)rule + size, text->at, text->size);
    rule->text = (char *)rule + size;
    rule->size = size + text->size + 1;
    rule->kind = (uint8_t)kind;
    rule->event = (uint16_t)event;
    rule->instance = kind <= KTRACE_RULE_FUNCTION_TRIGGER ? parser->bit : 0;
    /* Until its parser has accepted it. */
    rule->fresh = rule->dying = true;

    struct ktrace_rule **last = &ktrace_settings.rules;
    while (*last != NULL) {
        last = &(*last)->later;
    }
    *last = rule;
    ktrace_settings.rule_count++;
    return rule;
}

struct ktrace_rule *ktrace_revive_trigger(const struct ktrace_parser *parser, uint32_t event,
                                          const struct ktrace_span *text)
{
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        if (!(rule->dying && rule->fresh) && rule->kind == KTRACE_RULE_TRIGGER &&
            rule->event == event && rule->instance == parser->bit &&
            ktrace_is_name(text, rule->text)) {
            rule->dying = false;
            return rule;
        }
    }
    return NULL;
}

void ktrace_free_dying_rules(void)
{
    for (struct ktrace_rule **place = &ktrace_settings.rules; *place != NULL;) {
        struct ktrace_rule *rule = *place;
        if (!rule->dying) {
            place = &rule->later;
            continue;
        }
        *place = rule->later;
        if (rule->destroy != NULL) {
            rule->destroy(rule);
        }
        ktrace_free((void *)(uintptr_t)rule->filter, rule->filter_size);
        ktrace_free(rule, rule->size);
        ktrace_settings.rule_count--;
    }
}

#endif
