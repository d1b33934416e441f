/* Finds events, their fields and their values by name. */
#include "parser.h"

#if KTRACE_SETTINGS

const struct ktrace_schema *ktrace_event_schema(uint32_t id)
{
    if (id - KTRACE_FIRST_EVENT < ktrace_state.list->count) {
        return ktrace_schema_of(id);
    }
    KTRACE_EACH_RULE (rule) {
        if (rule->schema != NULL && rule->event == id) {
            return rule->schema;
        }
    }
    return NULL;
}

uint32_t ktrace_find_event(const struct ktrace_span *subsystem, const struct ktrace_span *name)
{
    KTRACE_EACH_EVENT (id, schema) {
        if (ktrace_is_name(name, schema->name) &&
            (ktrace_is_name(subsystem, schema->subsystem) || ktrace_is(subsystem, "*"))) {
            return id;
        }
    }
    return 0;
}

static bool names_common_field(const struct ktrace_span *name, struct ktrace_field *field)
{
    static const uint8_t sources[] = {
        KTRACE_FIELD_THREAD,      KTRACE_FIELD_CPU,   KTRACE_FIELD_CPU,
        KTRACE_FIELD_ID,          KTRACE_FIELD_TIME,  KTRACE_FIELD_THREAD_NAME,
        KTRACE_FIELD_THREAD_NAME, KTRACE_FIELD_FLAGS, KTRACE_FIELD_LOCKS};
    const int32_t index =
        ktrace_index_in(name, "common_pid common_cpu cpu common_type common_timestamp comm "
                              "common_comm common_flags common_preempt_count");

    if (index < 0 || (index >= 7 && ktrace_state.inspector.context == NULL)) {
        return false;
    }
    ktrace_zero(field, sizeof(*field));
    field->source = sources[index];
    field->size = ktrace_field_is_text(field) ? sizeof(union ktrace_name) : 8;
    return true;
}

bool ktrace_find_field(uint32_t id, const struct ktrace_span *name, struct ktrace_field *field)
{
    const struct ktrace_schema *schema = ktrace_event_schema(id);

    for (size_t i = 0; schema->fields[i].name != NULL; i++) {
        if (ktrace_is_name(name, schema->fields[i].name)) {
            ktrace_locate_field(schema, i, field);
            field->is_hex = ktrace_types[schema->fields[i].type].name[0] == 'x';
            field->is_opaque = ktrace_types[schema->fields[i].type].kind == KTRACE_KIND_OPAQUE;
            return true;
        }
    }
    return names_common_field(name, field);
}

/* A port gives these names only as lines "name TABLE VALUE NAME", through ktrace_describe(). */
bool ktrace_next_name(struct ktrace_span *lines, const struct ktrace_span *table, uint64_t *value,
                      struct ktrace_span *name)
{
    struct ktrace_span word;

    if (lines->at == NULL) {
        ktrace_span_set(lines, (const char *)(ktrace_image.metadata + 1),
                        ktrace_image.metadata->used);
    }
    while (ktrace_split(lines, "\n", name)) {
        if (ktrace_split(name, " ", &word) && ktrace_is(&word, "name") &&
            ktrace_split(name, " ", &word) && ktrace_same(&word, table) &&
            ktrace_split(name, " ", &word) && ktrace_to_number(&word, 10, value)) {
            return true;
        }
    }
    return false;
}

bool ktrace_find_named_value(uint32_t id, const struct ktrace_span *field,
                             const struct ktrace_span *name, uint64_t *value)
{
    struct ktrace_span attributes;
    struct ktrace_span named;

    ktrace_span_of(&attributes, ktrace_event_schema(id)->attributes);
    KTRACE_EACH_ITEM (table, &attributes, " ") {
        if (ktrace_take(&table, "names=") && ktrace_split(&table, ":", &named) &&
            ktrace_same(&named, field)) {
            for (attributes.at = NULL; ktrace_next_name(&attributes, &table, value, &named);) {
                if (ktrace_same(&named, name)) {
                    return true;
                }
            }
        }
    }
    return false;
}

#endif
