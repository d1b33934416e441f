/* The memory and the list of the rules that draft.h explains. */
#include "../base/bytes.h"
#include "../settings/draft.h"

#if KTRACE_SETTINGS

void *ktrace_allocate(size_t size)
{
    void *memory =
        ktrace_settings.heap.allocate != NULL ? ktrace_settings.heap.allocate(size) : NULL;

    if (memory == NULL) {
        ktrace_refuse(ktrace_settings.heap.allocate != NULL ? "there is not enough memory"
                                                            : "this target has no heap for that");
        return NULL;
    }
    ktrace_zero(memory, size);
    return memory;
}

void ktrace_release(void *memory, size_t size)
{
    if (memory != NULL) {
        ktrace_settings.heap.release(memory, size);
    }
}

void *ktrace_add_rule(enum ktrace_rule_kind kind, uint32_t event, size_t size,
                      const struct ktrace_span *text)
{
    if (text->size > KTRACE_MAX_VALUE) {
        ktrace_refuse("the value is longer than %u characters", KTRACE_MAX_VALUE);
        return NULL;
    }
    if (ktrace_settings.rule_count >= KTRACE_MAX_RULES) {
        ktrace_refuse("there are already %u filters, triggers and probes", KTRACE_MAX_RULES);
        return NULL;
    }
    struct ktrace_rule *rule = ktrace_allocate(size + text->size + 1);
    if (rule == NULL) {
        return NULL;
    }
    ktrace_copy((char *)rule + size, text->at, text->size);
    rule->text = (char *)rule + size;
    rule->size = size + text->size + 1;
    rule->kind = (uint8_t)kind;
    rule->event = (uint16_t)event;
    rule->instance = kind <= KTRACE_RULE_TRIGGER ? ktrace_draft_bit() : 0;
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
        ktrace_release((void *)(uintptr_t)rule->filter, rule->filter_size);
        ktrace_release(rule, rule->size);
        ktrace_settings.rule_count--;
    }
}

struct ktrace_rule *ktrace_revive_rule(enum ktrace_rule_kind kind, uint32_t event,
                                       const struct ktrace_span *text)
{
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        if (!(rule->dying && rule->fresh) && rule->kind == kind && rule->event == event &&
            rule->instance == ktrace_draft_bit() && ktrace_is_name(text, rule->text)) {
            rule->dying = false;
            return rule;
        }
    }
    return NULL;
}

#endif
