#include "schema.h"

#if KTRACE_SETTINGS

#define SCHEMA_TYPE(name, size, kind) {#name, size, KTRACE_KIND_##kind},

const struct ktrace_type ktrace_types[] = {KTRACE_FIELD_TYPES(SCHEMA_TYPE)};

static const struct ktrace_schema *schema_added[KTRACE_MAX_EVENTS];

const struct ktrace_schema *ktrace_schema_of(uint32_t id)
{
    const uint32_t index = id - KTRACE_FIRST_EVENT;

    return index < ktrace_state.list->count ? &ktrace_state.list->schemas[index] : schema_added[id];
}

void ktrace_print_fields(struct ktrace_text *text, const struct ktrace_schema *schema)
{
    for (const struct ktrace_field_schema *field = schema->fields; field->name != NULL; field++) {
        ktrace_print(text, " %s:%s", field->name, ktrace_types[field->type].name);
    }
}

static size_t schema_length(const char *text)
{
    struct ktrace_span span;

    ktrace_span_of(&span, text);
    return span.size + 1;
}

size_t ktrace_description_size(const struct ktrace_schema *schema)
{
    size_t size = sizeof("event 4096 ") + schema_length(schema->group) +
                  schema_length(schema->path) + schema_length(schema->attributes);

    for (const struct ktrace_field_schema *field = schema->fields; field->name != NULL; field++) {
        size += schema_length(field->name) + schema_length(ktrace_types[field->type].name);
    }
    return size;
}

void ktrace_add_schema(uint32_t id, const struct ktrace_schema *schema)
{
    static char characters[768];
    KTRACE_TEXT_IN(fields, characters);

    ktrace_print_fields(&fields, schema);
    ktrace_describe("event %u %s %s%s %s", (unsigned)id, schema->group, schema->path, characters,
                    schema->attributes);
    schema_added[id] = schema;
    ktrace_state.dynamic_events++;
}

const struct ktrace_group *ktrace_group_at(size_t index)
{
    static const struct ktrace_group standard[] = {KTRACE_STANDARD_GROUPS(KTRACE_GROUP_ENTRY)};
    const size_t count = sizeof(standard) / sizeof(standard[0]);
    const struct ktrace_group *group =
        index < count ? &standard[index] : &ktrace_state.list->groups[index - count];

    return group->name != NULL ? group : NULL;
}

#endif
