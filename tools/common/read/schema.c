#include "schema.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/base/buffer.h"
#include "common/base/words.h"

#define NEEDS(attribute) (1U << ATTRIBUTE_##attribute)

static const struct {
    const char *name;
    uint32_t needs;
} roles[ROLES] = {
    [ROLE_BEGIN] = {"begin", 0},
    [ROLE_END] = {"end", 0},
    [ROLE_INSTANT] = {"instant", 0},
    [ROLE_COUNTER] = {"counter", NEEDS(VALUE)},
    [ROLE_FLOW_OUT] = {"flow_out", NEEDS(FLOW)},
    [ROLE_FLOW_IN] = {"flow_in", NEEDS(FLOW)},
    [ROLE_SWITCH] = {"switch", NEEDS(NEXT)},
    [ROLE_WAKING] = {"waking", NEEDS(THREAD)},
    [ROLE_WAKEUP] = {"wakeup", NEEDS(THREAD)},
    [ROLE_NEW_THREAD] = {"new_thread", NEEDS(THREAD)},
    [ROLE_RENAME] = {"rename", NEEDS(THREAD)},
    [ROLE_EXEC] = {"exec", 0},
    [ROLE_EXIT] = {"exit", 0},
    [ROLE_IDLE] = {"idle", NEEDS(VALUE)},
    [ROLE_ONLINE] = {"online", 0},
    [ROLE_FAULT] = {"fault", 0},
    [ROLE_LOG] = {"log", NEEDS(LABEL)},
    [ROLE_FUNCTION] = {"function", NEEDS(LABEL)},
    [ROLE_STACK] = {"stack", 0},
    [ROLE_OVERRUN] = {"overrun", NEEDS(VALUE)},
    [ROLE_LATENCY] = {"latency", NEEDS(VALUE) | NEEDS(SINCE)},
    [ROLE_BLOCK] = {"block", 0},
    [ROLE_SAMPLE] = {"sample", 0},
    [ROLE_PROBE_ENTRY] = {"probe_entry", NEEDS(LABEL)},
    [ROLE_PROBE_RETURN] = {"probe_return", NEEDS(LABEL)},
};

static const char *const kind_names[SPAN_KINDS] = {"span", "stage", "interrupt", "syscall", "lock",
                                                   "call", "hold",  "timer",     "request"};

static const char *const attribute_names[ATTRIBUTES] = {
    "label",         "depth",  "value",  "flow", "next",    "next_name", "state",
    "next_priority", "thread", "name",   "cpu",  "process", "address",   "caller",
    "since",         "time",   "on_cpu", "id",   "owner",   "result"};

static const struct {
    const char *name;
    enum field_type type;
    uint8_t size;
    enum stored_form stored;
} types[] = {
    {"literal", FIELD_STRING, 0, STORED_LITERAL}, {"bytes", FIELD_STRING, 0, STORED_BYTES},
    {"format", FIELD_STRING, 0, STORED_FORMAT},   {"u8", FIELD_UNSIGNED, 1, STORED_PLAIN},
    {"u16", FIELD_UNSIGNED, 2, STORED_PLAIN},     {"u32", FIELD_UNSIGNED, 4, STORED_PLAIN},
    {"u64", FIELD_UNSIGNED, 8, STORED_PLAIN},     {"s8", FIELD_SIGNED, 1, STORED_PLAIN},
    {"s16", FIELD_SIGNED, 2, STORED_PLAIN},       {"s32", FIELD_SIGNED, 4, STORED_PLAIN},
    {"s64", FIELD_SIGNED, 8, STORED_PLAIN},       {"x8", FIELD_HEX, 1, STORED_PLAIN},
    {"x16", FIELD_HEX, 2, STORED_PLAIN},          {"x32", FIELD_HEX, 4, STORED_PLAIN},
    {"x64", FIELD_HEX, 8, STORED_PLAIN},          {"sym", FIELD_SYMBOL, 8, STORED_PLAIN},
    {"sym48", FIELD_SYMBOL, 6, STORED_PLAIN},     {"comm", FIELD_COMM, 16, STORED_PLAIN},
    {"str", FIELD_STRING, 0, STORED_PLAIN},       {"stack", FIELD_STACK, 0, STORED_PLAIN},
    {"bool", FIELD_BOOL, 1, STORED_PLAIN},        {"f32", FIELD_FLOAT, 4, STORED_PLAIN},
    {"f64", FIELD_FLOAT, 8, STORED_PLAIN},        {"frames", FIELD_STACK, 128, STORED_PLAIN},
};

static struct field *find_field(const struct schema *schema, const char *name)
{
    ARRAY_FOR (field, schema->fields) {
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}

const struct field *schema_field(const struct schema *schema, const char *name)
{
    return find_field(schema, name);
}

static void parse_fields(struct schema *schema, char **rest)
{
    size_t strings = 0;

    while ((*rest)[strcspn(*rest, ":= ")] == ':') {
        char *type = take_word(rest);
        const char *const name = take_until(&type, ':');
        size_t i = 0;

        while (i < COUNT_OF(types) && strcmp(types[i].name, type) != 0) {
            i++;
        }
        if (i == COUNT_OF(types) && schema->unknown_type == NULL) {
            schema->unknown_type = type;
        }
        if (schema->unknown_type == NULL) {
            const size_t offset = types[i].type == FIELD_STRING ? strings++ : schema->fixed_size;

            ARRAY_PUSH(schema->fields, (struct field){.name = name,
                                                      .name_size = strlen(name),
                                                      .type = types[i].type,
                                                      .stored = types[i].stored,
                                                      .size = types[i].size,
                                                      .offset = offset});
            if (types[i].type == FIELD_STACK && types[i].size != 0) {
                schema->stack_offset = offset;
                schema->stack_size = types[i].size;
            }
            schema->fixed_size += types[i].size;
            schema->ready_size |= types[i].stored != STORED_PLAIN ? SIZE_MAX : 0;
        }
    }
}

static void note_mistake(struct schema *schema, const char *key, const char *value,
                         const char *problem, const char *detail)
{
    if (schema->mistake.size == 0) {
        put_format(&schema->mistake, "%s=%s %s%s, and is ignored", key, value, problem, detail);
    }
}

static void set_attribute(struct schema *schema, enum attribute attribute, struct field *field)
{
    schema->attributes[attribute] = field;
    field->is_return_address |= attribute == ATTRIBUTE_CALLER;
    field->is_object |=
        (attribute == ATTRIBUTE_LABEL || attribute == ATTRIBUTE_ID) && field->type == FIELD_HEX;
    field->is_thread |= attribute == ATTRIBUTE_THREAD || attribute == ATTRIBUTE_OWNER;
}

/* Returns what is wrong with the attribute, or NULL. */
static const char *parse_attribute(struct schema *schema, const char *key, char *value)
{
    const size_t attribute = find_word(key, attribute_names, ATTRIBUTES);

    if (strcmp(key, "lead") == 0) {
        schema->lead = strcmp(value, "function") == 0 ? LEAD_FUNCTION : LEAD_THREAD;
        schema->ready_size = SIZE_MAX;
        return NULL;
    }
    if (strcmp(key, "kind") == 0) {
        const size_t kind = find_word(value, kind_names, SPAN_KINDS);

        schema->kind = (enum span_kind)(kind % SPAN_KINDS);
        return kind == SPAN_KINDS ? "is no known kind" : NULL;
    }
    if (strcmp(key, "role") == 0) {
        for (size_t role = 0; role < ROLES; role++) {
            if (roles[role].name != NULL && strcmp(roles[role].name, value) == 0) {
                schema->role = (enum role)role;
                return NULL;
            }
        }
        return "is no known role";
    }
    if (attribute == ATTRIBUTES && strcmp(key, "names") != 0) {
        return "is no known attribute";
    }
    struct field *const field = find_field(schema, take_until(&value, ':'));
    if (field == NULL) {
        return schema->unknown_type == NULL ? "names none of its fields" : NULL;
    }
    if (attribute < ATTRIBUTES) {
        set_attribute(schema, (enum attribute)attribute, field);
    } else if (field->type <= FIELD_HEX) {
        field->table_name = value;
    }
    return NULL;
}

struct schema *schema_parse(const char *line)
{
    struct schema *const schema = alloc_zeroed(1, sizeof(*schema));
    struct buffer words = {0};

    put_printable(&words, line, strlen(line));
    put_repeated(&words, '\0', SHORT_TEXT);
    char *rest = words.data;
    for (char *at = rest; (at = strpbrk(at, "\"\\")) != NULL;) {
        *at = '_';
    }
    schema->line = copy_text(line);
    schema->words = rest;
    schema->group = take_word(&rest);
    schema->name = take_word(&rest);
    schema->name_hash = hash_bytes(0, schema->name, strlen(schema->name));
    const char *const slash = strchr(schema->name, '/');
    schema->short_name = slash != NULL ? slash + 1 : schema->name;
    schema->short_name_size = strlen(schema->short_name);
    parse_fields(schema, &rest);
    schema->ready_size |= MAX(schema->fixed_size, sizeof(uint64_t));
    while (*rest != '\0') {
        char *value = take_word(&rest);
        const char *const key = take_until(&value, '=');
        const char *const problem = parse_attribute(schema, key, value);

        if (problem != NULL) {
            note_mistake(schema, key, value, problem, "");
        }
    }
    for (size_t i = 0; i < ATTRIBUTES; i++) {
        if ((roles[schema->role].needs >> i & 1) != 0 && schema->attributes[i] == NULL) {
            note_mistake(schema, "role", roles[schema->role].name, "lacks the attribute ",
                         attribute_names[i]);
            schema->role = ROLE_NONE;
        }
    }
    ARRAY_FOR (field, schema->fields) {
        const bool misplaced = field->type == FIELD_STRING && schema->unknown_type != NULL;

        field->is_thread |= schema->role == ROLE_SWITCH && field->type == FIELD_UNSIGNED;
        if (field != schema->attributes[ATTRIBUTE_TIME] &&
            field != schema->attributes[ATTRIBUTE_ON_CPU] && !misplaced) {
            ARRAY_PUSH(schema->shown, field);
        }
    }
    return schema;
}

void schema_free(struct schema *schema)
{
    free(schema->fields.items);
    free(schema->shown.items);
    buffer_free(&schema->mistake);
    free(schema->words);
    free(schema->line);
    free(schema);
}
