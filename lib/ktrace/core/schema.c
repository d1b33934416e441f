#include "schema.h"

#include "../base/bytes.h"
#include "../settings/draft.h"

#if KTRACE_SETTINGS

static const char *schema_text(uint32_t id)
{
    if (id - KTRACE_FIRST_EVENT < ktrace_state.list->count) {
        return ktrace_state.list->events[id - KTRACE_FIRST_EVENT].schema;
    }
    KTRACE_EACH_RULE (rule) {
        if (rule->schema != NULL && rule->event == id) {
            return rule->schema;
        }
    }
    return NULL;
}

bool ktrace_schema_of(uint32_t id, struct ktrace_schema *schema)
{
    const char *text = schema_text(id);

    if (text == NULL) {
        return false;
    }
    ktrace_span_of(&schema->fields, text);
    ktrace_split(&schema->fields, " ", &schema->group);
    ktrace_split(&schema->fields, " ", &schema->path);
    ktrace_span_copy(&schema->name, &schema->path);
    ktrace_split(&schema->name, "/", &schema->subsystem);
    return true;
}

bool ktrace_next_event(uint32_t *id, struct ktrace_schema *schema)
{
    for (*id = *id == 0 ? KTRACE_FIRST_EVENT : *id + 1; *id < ktrace_event_limit(); ++*id) {
        if (ktrace_schema_of(*id, schema)) {
            return true;
        }
    }
    return false;
}

uint32_t ktrace_find_event(const struct ktrace_span *subsystem, const struct ktrace_span *name)
{
    struct ktrace_schema schema;

    for (uint32_t id = 0; ktrace_next_event(&id, &schema);) {
        if ((ktrace_same(&schema.subsystem, subsystem) || ktrace_is(subsystem, "*")) &&
            ktrace_same(&schema.name, name)) {
            return id;
        }
    }
    return 0;
}

bool ktrace_next_field(struct ktrace_span *fields, struct ktrace_span *name,
                       struct ktrace_span *type)
{
    return ktrace_next_item(fields, " ", type) && ktrace_split(type, ":=", name) &&
           type->at[-1] == ':';
}

bool ktrace_field_of_type(const struct ktrace_span *type, struct ktrace_field *field)
{
    const int32_t index =
        ktrace_index_in(type, "u8 u16 u32 u64 s8 s16 s32 s64 x8 x16 x32 x64 sym comm str");

    ktrace_zero(field, sizeof(*field));
    field->source = KTRACE_FIELD_BYTES;
    if (index < 12) {
        field->size = (uint8_t)(1U << (index & 3));
        field->is_signed = index >> 2 == 1;
    } else if (index == 12) {
        field->size = 8;
        field->is_symbol = true;
    } else {
        field->size = index == 13 ? sizeof(union ktrace_name) : 0;
        field->source = index == 13 ? KTRACE_FIELD_NAME : KTRACE_FIELD_STRING;
    }
    return index >= 0;
}

static bool schema_common_field(const struct ktrace_span *name, struct ktrace_field *field)
{
    static const uint8_t sources[] = {
        KTRACE_FIELD_THREAD,      KTRACE_FIELD_CPU,   KTRACE_FIELD_CPU,
        KTRACE_FIELD_ID,          KTRACE_FIELD_TIME,  KTRACE_FIELD_THREAD_NAME,
        KTRACE_FIELD_THREAD_NAME, KTRACE_FIELD_FLAGS, KTRACE_FIELD_LOCKS};
    const int32_t index =
        ktrace_index_in(name, "common_pid common_cpu cpu common_type common_timestamp comm "
                              "common_comm common_flags common_preempt_count");

    if (index < 0 || (index >= 7 && ktrace_settings.inspector.context == NULL)) {
        return false;
    }
    ktrace_zero(field, sizeof(*field));
    field->source = sources[index];
    field->size = ktrace_field_is_text(field) ? sizeof(union ktrace_name) : 8;
    return true;
}

bool ktrace_find_field(uint32_t id, const struct ktrace_span *name, struct ktrace_field *field)
{
    struct ktrace_schema schema;
    struct ktrace_span each_name;
    struct ktrace_span type;
    struct ktrace_field each;
    uint32_t offset = 0;
    uint32_t strings = 0;
    bool found = false;

    if (!ktrace_schema_of(id, &schema)) {
        return false;
    }
    while (ktrace_next_field(&schema.fields, &each_name, &type)) {
        ktrace_field_of_type(&type, &each);
        if (ktrace_same(&each_name, name)) {
            ktrace_copy(field, &each, sizeof(each));
            field->offset = (uint16_t)offset;
            field->strings_before = (uint8_t)strings;
            found = true;
        }
        offset += each.size;
        strings += each.source == KTRACE_FIELD_STRING;
    }
    if (!found) {
        return schema_common_field(name, field);
    }
    if (field->source == KTRACE_FIELD_STRING) {
        field->offset = (uint16_t)offset;
    } else if (field->size == 8 && field->offset % 8 == 0) {
        field->source = KTRACE_FIELD_WORD;
    }
    return true;
}

bool ktrace_next_metadata(struct ktrace_span *rest, const char *keyword, struct ktrace_span *line)
{
    struct ktrace_span first;

    if (rest->at == NULL) {
        ktrace_span_set(rest, (const char *)(ktrace_state.metadata + 1),
                        ktrace_state.metadata->used);
    }
    while (ktrace_split(rest, "\n", line)) {
        if (ktrace_split(line, " ", &first) && ktrace_is_name(&first, keyword)) {
            return true;
        }
    }
    return false;
}

static bool schema_names_table(uint32_t id, const struct ktrace_span *field,
                               struct ktrace_span *table)
{
    struct ktrace_schema schema;
    struct ktrace_span named;

    for (bool known = ktrace_schema_of(id, &schema);
         known && ktrace_next_item(&schema.fields, " ", table);) {
        if (ktrace_take(table, "names=") && ktrace_split(table, ":", &named) &&
            ktrace_same(&named, field)) {
            return true;
        }
    }
    return false;
}

bool ktrace_find_named_value(uint32_t id, const struct ktrace_span *field,
                             const struct ktrace_span *name, uint64_t *value)
{
    struct ktrace_span table;
    struct ktrace_span rest;
    struct ktrace_span line;
    struct ktrace_span word;

    if (!schema_names_table(id, field, &table)) {
        return false;
    }
    for (rest.at = NULL; ktrace_next_metadata(&rest, "name", &line);) {
        if (ktrace_split(&line, " ", &word) && ktrace_same(&word, &table) &&
            ktrace_split(&line, " ", &word) && ktrace_same(&line, name)) {
            return ktrace_to_number(&word, 10, value);
        }
    }
    return false;
}

#endif
