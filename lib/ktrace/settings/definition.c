/* Events that settings define: probes, which probe_parse.c parses, and synthetic events. */
#include "parser.h"

#if KTRACE_TRIGGERS

/* A probe has up to three fields besides its arguments. */
struct definition {
    struct ktrace_schema schema;
    struct ktrace_field_schema fields[KTRACE_MAX_FIELDS + 4];
    size_t count;
    struct ktrace_text names;
    char characters[640];
};

/* An id keeps its schema for the whole boot, and with it the memory. */
static void definition_start(struct ktrace_rule *rule)
{
    if (ktrace_schema_of(rule->event) == NULL) {
        ktrace_add_schema(rule->event, rule->schema);
    }
}

static void definition_destroy(struct ktrace_rule *rule)
{
    if (ktrace_schema_of(rule->event) != rule->schema) {
        ktrace_free(rule->schema, sizeof(struct definition));
    }
}

static const char *definition_keep(struct definition *definition, const struct ktrace_span *name)
{
    const char *kept = definition->characters + definition->names.size;

    ktrace_print(&definition->names, "%.*s%c", KTRACE_SHOW(name), '\0');
    return kept;
}

const char *ktrace_keep_text(struct ktrace_rule *rule, const struct ktrace_span *text)
{
    return definition_keep((struct definition *)rule->schema, text);
}

void *ktrace_begin_definition(struct ktrace_parser *parser, enum ktrace_rule_kind kind,
                              const struct ktrace_span *subsystem, const struct ktrace_span *name,
                              size_t size)
{
    const uint32_t former = ktrace_find_event(subsystem, name);

    if (!ktrace_is_word(name) || !ktrace_is_word(subsystem) || name->size + subsystem->size > 128) {
        ktrace_refuse(parser, "an event's name and group have up to 128 letters, digits and '_'");
        return NULL;
    }
    if (former - KTRACE_FIRST_EVENT < ktrace_state.list->count ||
        (kind == KTRACE_RULE_PROBE && ktrace_index_in(subsystem, "synthetic syscalls") >= 0)) {
        ktrace_refuse(parser, "that name belongs to another kind of event");
        return NULL;
    }
    struct ktrace_rule *rule =
        ktrace_add_rule(parser, kind, 0, size, kind == KTRACE_RULE_SYSCALL ? name : &parser->value);
    struct definition *definition =
        rule != NULL ? ktrace_allocate_or_refuse(parser, sizeof(*definition)) : NULL;
    if (definition == NULL) {
        return NULL;
    }
    struct ktrace_schema *schema = rule->schema = &definition->schema;
    definition->names.data = definition->characters;
    definition->names.capacity = sizeof(definition->characters);
    schema->group = "dynamic";
    schema->subsystem = definition_keep(definition, subsystem);
    schema->path = definition->characters + definition->names.size;
    ktrace_print(&definition->names, "%s/", schema->subsystem);
    schema->name = definition_keep(definition, name);
    schema->attributes = "";
    schema->fields = definition->fields;
    rule->start = definition_start;
    rule->destroy = definition_destroy;
    return rule;
}

bool ktrace_add_field(struct ktrace_parser *parser, struct ktrace_rule *rule,
                      const struct ktrace_span *name, enum ktrace_type_code type)
{
    struct definition *definition = (struct definition *)rule->schema;

    if (!ktrace_is_word(name)) {
        return ktrace_refuse(parser, "'%.*s' is no name for a field", KTRACE_SHOW(name));
    }
    for (size_t i = 0; i < definition->count; i++) {
        if (ktrace_is_name(name, definition->fields[i].name)) {
            return ktrace_refuse(parser, "there are two fields named '%.*s'", KTRACE_SHOW(name));
        }
    }
    definition->fields[definition->count].type = type;
    definition->fields[definition->count++].name = definition_keep(definition, name);
    return ktrace_text_fits(&definition->names) || ktrace_refuse(parser, "the names are too long");
}

static bool definition_same(const struct ktrace_schema *one, const struct ktrace_schema *other)
{
    size_t i = 0;

    while (one->fields[i].name != NULL && other->fields[i].name != NULL &&
           one->fields[i].type == other->fields[i].type &&
           ktrace_same_text(one->fields[i].name, other->fields[i].name)) {
        i++;
    }
    return one->fields[i].name == other->fields[i].name &&
           ktrace_same_text(one->path, other->path) &&
           ktrace_same_text(one->attributes, other->attributes);
}

/* The id that has had this schema, or else the first that has had none; 0 if there is no room. */
KTRACE_STEP uint32_t definition_find_id(const struct ktrace_schema *schema)
{
    size_t undescribed = 0;
    uint32_t unused = 0;

    for (uint32_t id = ktrace_event_limit(); id >= KTRACE_FIRST_EVENT + ktrace_state.list->count;
         id--) {
        const struct ktrace_schema *held = id < KTRACE_MAX_EVENTS ? ktrace_schema_of(id) : NULL;
        for (const struct ktrace_rule *rule = ktrace_settings.rules; held == NULL && rule != NULL;
             rule = rule->later) {
            held = rule->event == id ? rule->schema : NULL;
            undescribed += held != NULL ? ktrace_description_size(held) : 0;
        }
        if (held != NULL && definition_same(held, schema)) {
            return id;
        }
        unused = held == NULL && id < KTRACE_MAX_EVENTS ? id : unused;
    }
    return undescribed + ktrace_description_size(schema) <= ktrace_metadata_room() ? unused : 0;
}

void ktrace_end_definition(struct ktrace_parser *parser, struct ktrace_rule *rule)
{
    static struct ktrace_span subsystem;
    static struct ktrace_span name;

    ktrace_span_of(&subsystem, rule->schema->subsystem);
    ktrace_span_of(&name, rule->schema->name);
    const uint32_t former = ktrace_find_event(&subsystem, &name);
    const bool removes = rule->schema->fields[0].name == NULL;
    const uint32_t id = removes ? 0 : definition_find_id(rule->schema);

    if (!removes && id == 0) {
        ktrace_refuse(parser, "there is no room for more kinds of event until the next boot");
        return;
    }
    if (!removes && parser->appends && former != 0 && former != id) {
        ktrace_refuse(parser, "the event is already defined, with other fields");
        return;
    }
    KTRACE_EACH_RULE (old) {
        old->dying = (removes || !parser->appends) && old->schema != NULL && old->event == former;
    }
    rule->event = (uint16_t)id;
    rule->dying = removes;
    ktrace_settings.defined_ids += id == ktrace_event_limit();
}

/*
 * "TYPE NAME" in C's or Linux's types, with the brackets of an array after either. Leaves the name
 * in `field`. KTRACE_TYPE_COUNT if it is not that.
 */
static enum ktrace_type_code definition_field_type(struct ktrace_span *field)
{
    static const uint8_t types[] = {KTRACE_IS_u8, KTRACE_IS_u16, KTRACE_IS_u32, KTRACE_IS_u64,
                                    KTRACE_IS_s8, KTRACE_IS_s16, KTRACE_IS_s32, KTRACE_IS_s64,
                                    KTRACE_IS_s8, KTRACE_IS_s16, KTRACE_IS_s32, KTRACE_IS_s64,
                                    KTRACE_IS_u8, KTRACE_IS_s32, KTRACE_IS_u32, KTRACE_IS_u64};
    struct ktrace_span rest;
    struct ktrace_span word;
    int32_t index = -1;
    bool is_unsigned = false;
    bool array = false;

    ktrace_span_copy(&rest, field);
    field->size = 0;
    for (; rest.size > 0; ktrace_trim(&rest)) {
        if (ktrace_take(&rest, "[")) {
            array = ktrace_split(&rest, "]", &word);
            continue;
        }
        /* Each word but the last is part of the type. */
        const int32_t each = ktrace_index_in(field, "u8 u16 u32 u64 s8 s16 s32 s64 char short int "
                                                    "long bool pid_t gfp_t size_t unsigned signed");
        if ((field->size > 0 && each < 0) || !ktrace_take_word(&rest, field)) {
            return KTRACE_TYPE_COUNT;
        }
        is_unsigned = is_unsigned || each == 16;
        index = each >= 0 && each < 16 && (index < 0 || each != 10) ? each : index;
    }
    index = index < 0 && is_unsigned ? 10 : index;
    if (index < 0 || (array && index != 8 && index != 11) || (is_unsigned && index / 4 != 2)) {
        return KTRACE_TYPE_COUNT;
    }
    return array ? (index == 8 ? KTRACE_IS_str : KTRACE_IS_frames)
                 : types[is_unsigned ? index - 8 : index];
}

void ktrace_parse_synthetic(struct ktrace_parser *parser)
{
    static char joined[KTRACE_MAX_VALUE + 2];
    KTRACE_TEXT_IN(all, joined);
    struct ktrace_span subsystem;
    struct ktrace_span name;
    uint32_t count = 0;
    uint32_t stacks = 0;

    ktrace_span_of(&subsystem, "synthetic");
    const uint32_t former =
        parser->appends ? ktrace_find_event(&subsystem, &parser->names.event) : 0;
    /* The fields of `+=` lines are joined, as those of a bootconfig array arrive. */
    KTRACE_EACH_RULE (rule) {
        if (rule->kind == KTRACE_RULE_SYNTHETIC && rule->event == former) {
            ktrace_print(&all, "%s; ", rule->text);
        }
    }
    ktrace_print(&all, "%.*s", KTRACE_SHOW(&parser->value));
    ktrace_span_of(&parser->value, joined);
    parser->appends = false;

    struct ktrace_rule *rule = ktrace_begin_definition(parser, KTRACE_RULE_SYNTHETIC, &subsystem,
                                                       &parser->names.event, sizeof(*rule));
    if (rule == NULL) {
        return;
    }
    KTRACE_EACH_ITEM (field, &parser->value, ";,") {
        ktrace_span_copy(&name, &field);
        const enum ktrace_type_code type = definition_field_type(&name);
        if (type == KTRACE_TYPE_COUNT || count++ == KTRACE_MAX_FIELDS) {
            ktrace_refuse(parser,
                          type == KTRACE_TYPE_COUNT
                              ? "'%.*s' is not TYPE NAME, such as u64 lat or char comm[16]"
                              : "'%.*s' is past the limit of 16 fields",
                          KTRACE_SHOW(&field));
            return;
        }
        if (type == KTRACE_IS_frames && stacks++ > 0) {
            ktrace_refuse(parser, "a second stack in one event is not supported");
            return;
        }
        if (!ktrace_add_field(parser, rule, &name, type)) {
            return;
        }
    }
    ktrace_end_definition(parser, rule);
}

#endif
