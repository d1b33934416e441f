/* The draft's beginning, its rules and its messages. commit.c has its end. */
#include "bytes.h"
#include "optional.h"

#if KTRACE_SETTINGS

struct ktrace_settings ktrace_settings;
struct ktrace_draft ktrace_draft;

/* The core's calls change `main` without a draft. */
void ktrace_refresh_main(void)
{
    struct ktrace_instance_settings *settings = &ktrace_settings.instances[0];
    const struct ktrace_buffer *buffer = ktrace_live_buffer(0);

    if (settings->name[0] == '\0') {
        ktrace_copy(settings->name, "main", sizeof("main"));
        settings->tracing.options = KTRACE_OPTION_GRAPH_INTERRUPTS;
        ktrace_settings.tracers |= KTRACE_INSTRUMENT ? 1U << KTRACE_TRACER_GRAPH : 0;
    }
    settings->mode = ktrace_state.instances[0].mode;
    settings->tracing.tracer = ktrace_state.instances[0].tracer;
    settings->ring_bytes =
        buffer != NULL ? (size_t)ktrace_buffer_ring(buffer, 0)->slots * KTRACE_BLOCK_SIZE : 0;
}

void ktrace_draft_begin(uint32_t flags, struct ktrace_text *messages)
{
    static struct ktrace_text discarded;
    struct ktrace_draft *draft = &ktrace_draft;

    ktrace_refresh_main();
    ktrace_zero(draft, sizeof(*draft));
    ktrace_copy(draft->instances, ktrace_settings.instances, sizeof(draft->instances));
    draft->dynamic_events_before = ktrace_settings.dynamic_events;
    draft->lenient = flags & KTRACE_SET_LENIENT;
    draft->messages = messages != NULL ? messages : &discarded;
    ktrace_begin_functions();
}

void ktrace_draft_abandon(void)
{
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        rule->dying = rule->fresh;
    }
    ktrace_free_dying_rules();
    ktrace_settings.dynamic_events = ktrace_draft.dynamic_events_before;
}

void ktrace_draft_enable(uint32_t id, bool enable)
{
    const ktrace_instances bit = ktrace_draft_bit();

    ktrace_draft.recorded[id] = (uint16_t)((ktrace_draft.recorded[id] & ~bit) | (enable ? bit : 0));
    ktrace_draft.recorded_named[id] |= (uint16_t)bit;
}

void ktrace_draft_reset(void)
{
    for (uint32_t id = KTRACE_FIRST_EVENT; id < KTRACE_MAX_EVENTS; id++) {
        ktrace_draft_enable(id, false);
    }
    KTRACE_EACH_RULE (rule) {
        rule->dying = rule->instance == ktrace_draft_bit();
    }
    ktrace_zero(ktrace_draft_tracing(), sizeof(struct ktrace_tracing));
    ktrace_draft_tracing()->options = KTRACE_OPTION_GRAPH_INTERRUPTS;
}

static void draft_begin_message(const char *kind)
{
    struct ktrace_text *messages = ktrace_draft.messages;
    const struct ktrace_span *key = &ktrace_draft.key;

    ktrace_print(messages, "%s: ", kind);
    if (key->size > 0) {
        ktrace_print(messages, "%.*s: ", key->size < 256 ? (int)key->size : 256, key->at);
    }
}

void ktrace_tell(const char *kind, const char *format, ...)
{
    va_list arguments;

    draft_begin_message(kind);
    va_start(arguments, format);
    ktrace_vprint(ktrace_draft.messages, format, arguments);
    va_end(arguments);
    ktrace_print(ktrace_draft.messages, "\n");
}

bool ktrace_refuse(const char *format, ...)
{
    va_list arguments;

    draft_begin_message(ktrace_draft.lenient ? "warning" : "error");
    va_start(arguments, format);
    ktrace_vprint(ktrace_draft.messages, format, arguments);
    va_end(arguments);
    ktrace_print(ktrace_draft.messages, "\n");
    if (!ktrace_draft.lenient && ktrace_draft.status == KTRACE_OK) {
        ktrace_draft.status = KTRACE_ERR_INVALID_ARGS;
    }
    return false;
}

bool ktrace_refuse_at(const struct ktrace_span *text, const char *at, const char *message)
{
    ktrace_refuse("%s, at column %u\n  %.*s", message, (unsigned)(at - text->at) + 1,
                  KTRACE_SHOW(text));
    ktrace_print(ktrace_draft.messages, "  ");
    for (const char *before = text->at; before < at; before++) {
        ktrace_print(ktrace_draft.messages, "%c", *before == '\t' ? '\t' : ' ');
    }
    ktrace_print(ktrace_draft.messages, "^\n");
    return false;
}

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
