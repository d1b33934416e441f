/* Events that settings define: synthetic ones here, and probes in probe.c. */
#include "../base/bytes.h"
#include "trigger.h"

#if KTRACE_TRIGGERS

#define DYNAMIC_SCHEMA_SIZE 768U

/* An id keeps its schema for the whole boot, so the same definition gets the same id again. */
static uint32_t dynamic_described_id(const char *schema)
{
    struct ktrace_span rest;
    struct ktrace_span line;
    struct ktrace_span number;
    uint64_t id = 0;

    for (rest.at = NULL; ktrace_next_metadata(&rest, "event", &line);) {
        if (ktrace_split(&line, " ", &number) && ktrace_is_name(&line, schema) &&
            ktrace_to_number(&number, 10, &id)) {
            return (uint32_t)id;
        }
    }
    return 0;
}

static void dynamic_describe(struct ktrace_rule *rule)
{
    if (dynamic_described_id(rule->schema) == 0) {
        ktrace_describe("event %u %s", (unsigned)rule->event, rule->schema);
    }
}

static uint32_t dynamic_find_id(const char *schema, size_t size)
{
    uint32_t id = dynamic_described_id(schema);

    for (const struct ktrace_rule *rule = ktrace_settings.rules; id == 0 && rule != NULL;
         rule = rule->later) {
        if (rule->fresh && rule->schema != NULL) {
            struct ktrace_span text;
            ktrace_span_of(&text, rule->schema);
            id = ktrace_is_name(&text, schema) ? rule->event : 0;
            size += text.size + sizeof("event 4096 ");
        }
    }
    if (id == 0 && (ktrace_event_limit() == KTRACE_MAX_EVENTS ||
                    size + sizeof("event 4096 ") > ktrace_metadata_room())) {
        ktrace_refuse("there is no room for more kinds of event until the next boot");
        return 0;
    }
    return id != 0 ? id : ktrace_event_limit();
}

static void dynamic_remove(uint32_t id)
{
    KTRACE_EACH_RULE (rule) {
        rule->dying = rule->schema != NULL && rule->event == id;
    }
}

void *ktrace_define_event(enum ktrace_rule_kind kind, const struct ktrace_span *name,
                          const struct ktrace_text *fields, size_t size)
{
    static char characters[DYNAMIC_SCHEMA_SIZE];
    KTRACE_TEXT_IN(schema, characters);
    struct ktrace_span subsystem;

    ktrace_span_of(&subsystem, kind == KTRACE_RULE_PROBE ? "kprobes" : "synthetic");
    const uint32_t former = ktrace_find_event(&subsystem, name);
    if (fields == NULL) {
        dynamic_remove(former);
        return NULL;
    }
    ktrace_print(&schema, "dynamic %s/%.*s%s", subsystem.at, KTRACE_SHOW(name), fields->data);
    if (!ktrace_is_word(name) || !ktrace_text_fits(fields) || !ktrace_text_fits(&schema)) {
        ktrace_refuse(ktrace_is_word(name) ? "the names are too long"
                                           : "an event's name has letters, digits and '_'");
        return NULL;
    }
    const uint32_t id = dynamic_find_id(characters, schema.size);
    if (id != 0 && ktrace_draft.appends && former != 0 && former != id) {
        ktrace_refuse("the event is already defined, with other fields");
        return NULL;
    }
    struct ktrace_rule *rule =
        id != 0 ? ktrace_add_rule(kind, id, size + schema.size + 1, &ktrace_draft.value) : NULL;
    if (rule == NULL) {
        return NULL;
    }
    if (!ktrace_draft.appends || kind == KTRACE_RULE_SYNTHETIC) {
        dynamic_remove(former);
    }
    ktrace_copy((char *)rule + size, characters, schema.size);
    rule->schema = (char *)rule + size;
    rule->start = dynamic_describe;
    rule->dying = false;
    ktrace_settings.dynamic_events += id == ktrace_event_limit();
    return rule;
}

bool ktrace_add_field(struct ktrace_text *fields, const struct ktrace_span *name, const char *type)
{
    struct ktrace_span rest;
    struct ktrace_span each;
    struct ktrace_span each_type;

    if (!ktrace_is_word(name)) {
        return ktrace_refuse("'%.*s' is no name for a field", KTRACE_SHOW(name));
    }
    ktrace_span_of(&rest, fields->data);
    while (ktrace_next_field(&rest, &each, &each_type)) {
        if (ktrace_same(&each, name)) {
            return ktrace_refuse("there are two fields named '%.*s'", KTRACE_SHOW(name));
        }
    }
    ktrace_print(fields, " %.*s:%s", KTRACE_SHOW(name), type);
    return true;
}

/* "TYPE NAME" with C's or Linux's types. Leaves the name in `field`; NULL if it is not that. */
static const char *dynamic_field_type(struct ktrace_span *field)
{
    static const char types[][4] = {"u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64",
                                    "s8", "s16", "s32", "s64", "u8", "s32", "u32", "u64"};
    struct ktrace_span type;
    struct ktrace_span name;

    ktrace_next_item(field, KTRACE_BLANKS, &type);
    const bool is_unsigned = ktrace_is(&type, "unsigned");
    if (is_unsigned) {
        ktrace_next_item(field, KTRACE_BLANKS, &type);
    }
    const int32_t index = ktrace_index_in(
        &type, "u8 u16 u32 u64 s8 s16 s32 s64 char short int long bool pid_t gfp_t size_t");
    const bool array = ktrace_split(field, "[", &name);
    ktrace_trim(&name);
    ktrace_span_copy(field, &name);
    if (index < 0 || (array && index != 8) || (is_unsigned && index / 4 != 2)) {
        return NULL;
    }
    return array ? "str" : types[is_unsigned ? index - 8 : index];
}

void ktrace_define_synthetic(const struct ktrace_span *name)
{
    static char characters[DYNAMIC_SCHEMA_SIZE];
    KTRACE_TEXT_IN(fields, characters);
    struct ktrace_span rest;
    struct ktrace_span field;
    struct ktrace_span typed;
    uint32_t count = 0;

    /* The fields of `+=` lines are joined, as those of a bootconfig array arrive. */
    static char joined[KTRACE_MAX_VALUE + 2];
    KTRACE_TEXT_IN(all, joined);
    ktrace_span_of(&typed, "synthetic");
    const uint32_t former = ktrace_draft.appends ? ktrace_find_event(&typed, name) : 0;
    KTRACE_EACH_RULE (rule) {
        if (rule->kind == KTRACE_RULE_SYNTHETIC && rule->event == former) {
            ktrace_print(&all, "%s; ", rule->text);
        }
    }
    ktrace_print(&all, "%.*s", KTRACE_SHOW(&ktrace_draft.value));
    ktrace_span_of(&ktrace_draft.value, joined);
    ktrace_draft.appends = false;

    characters[0] = '\0';
    for (ktrace_span_of(&rest, joined); ktrace_next_item(&rest, ";,", &field); count++) {
        ktrace_span_copy(&typed, &field);
        const char *type = dynamic_field_type(&field);
        if (type == NULL || count == KTRACE_MAX_FIELDS) {
            ktrace_refuse(type == NULL ? "'%.*s' is not TYPE NAME, such as u64 lat or char comm[16]"
                                       : "'%.*s' is past the limit of 16 fields",
                          KTRACE_SHOW(&typed));
            return;
        }
        if (!ktrace_add_field(&fields, &field, type)) {
            return;
        }
    }
    ktrace_define_event(KTRACE_RULE_SYNTHETIC, name, count > 0 ? &fields : NULL,
                        sizeof(struct ktrace_rule));
}

#endif
