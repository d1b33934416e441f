/* An event's layout and meaning, from an `event` line. docs/image-format.md defines both. */
#ifndef TOOLS_READ_SCHEMA_H
#define TOOLS_READ_SCHEMA_H

#include <stdbool.h>

#include "common/base/alloc.h"
#include "common/base/buffer.h"
#include "common/base/map.h"

enum field_type {
    FIELD_UNSIGNED,
    FIELD_SIGNED,
    FIELD_HEX,
    FIELD_BOOL,
    FIELD_FLOAT,
    FIELD_SYMBOL,
    FIELD_COMM,
    FIELD_STRING,
    FIELD_STACK,
};

/* How a record holds a FIELD_STRING. */
enum stored_form {
    STORED_PLAIN,
    STORED_LITERAL,
    STORED_BYTES,
    STORED_FORMAT,
};

/* What a record leaves out of its first fields. */
enum lead {
    LEAD_NONE,
    LEAD_THREAD,
    LEAD_FUNCTION,
};

struct field {
    const char *name;
    size_t name_size;
    enum field_type type;
    enum stored_form stored;
    size_t size;
    size_t offset; /* for FIELD_STRING, how many strings come before it */
    bool is_return_address;
    bool is_thread;
    bool is_object; /* a hex label or id, which a data symbol may name */
    const char *table_name;
    const struct map *names; /* of its values, or NULL */
};

enum role {
    ROLE_NONE,
    ROLE_BEGIN,
    ROLE_END,
    ROLE_INSTANT,
    ROLE_COUNTER,
    ROLE_FLOW_OUT,
    ROLE_FLOW_IN,
    ROLE_SWITCH,
    ROLE_WAKING,
    ROLE_WAKEUP,
    ROLE_NEW_THREAD,
    ROLE_RENAME,
    ROLE_EXEC,
    ROLE_EXIT,
    ROLE_IDLE,
    ROLE_ONLINE,
    ROLE_FAULT,
    ROLE_LOG,
    ROLE_FUNCTION,
    ROLE_STACK,
    ROLE_OVERRUN,
    ROLE_LATENCY,
    ROLE_BLOCK,
    ROLE_SAMPLE,
    ROLE_PROBE_ENTRY,
    ROLE_PROBE_RETURN,
    ROLE_LOST, /* the reader's own */
    ROLES,
};

enum span_kind {
    KIND_SPAN,
    KIND_STAGE,
    KIND_INTERRUPT,
    KIND_SYSCALL,
    KIND_LOCK,
    KIND_CALL,
    KIND_HOLD,
    KIND_TIMER,
    KIND_REQUEST,
    SPAN_KINDS,
};

/* The attributes that name a field. */
enum attribute {
    ATTRIBUTE_LABEL,
    ATTRIBUTE_DEPTH,
    ATTRIBUTE_VALUE,
    ATTRIBUTE_FLOW,
    ATTRIBUTE_NEXT,
    ATTRIBUTE_NEXT_NAME,
    ATTRIBUTE_STATE,
    ATTRIBUTE_NEXT_PRIORITY,
    ATTRIBUTE_THREAD,
    ATTRIBUTE_NAME,
    ATTRIBUTE_CPU,
    ATTRIBUTE_PROCESS,
    ATTRIBUTE_ADDRESS,
    ATTRIBUTE_CALLER,
    ATTRIBUTE_SINCE,
    ATTRIBUTE_TIME,
    ATTRIBUTE_ON_CPU,
    ATTRIBUTE_ID,
    ATTRIBUTE_OWNER,
    ATTRIBUTE_RESULT,
    ATTRIBUTES,
};

/* Its names suit put_short(). They are printable, with no quote or backslash to escape. */
struct schema {
    size_t index; /* among the trace's schemas */
    uint32_t id;  /* 0 for one that no record has */
    char *line;
    char *words; /* the copy of the line that the names point into */
    const char *group;
    const char *name;
    const char *short_name; /* without the subsystem */
    size_t short_name_size;
    uint64_t name_hash;
    ARRAY(struct field) fields;
    ARRAY(const struct field *) shown; /* all but the two that place a late record */
    size_t fixed_size;
    size_t stack_offset;
    size_t stack_size; /* 0 where the stack is the whole payload */
    size_t ready_size; /* a record this long is a payload as it is; SIZE_MAX if none is */
    enum lead lead;
    enum role role;
    enum span_kind kind;
    const struct field *attributes[ATTRIBUTES];
    const char *unknown_type; /* the fields from this one on cannot be found */
    struct buffer mistake;    /* the first attribute that makes no sense, explained */
    /* An id may be given to another event in the course of a stream. */
    uint64_t defined_at;
    const struct schema *older;
};

/* `line` is what follows the id: GROUP SUBSYSTEM/NAME FIELD:TYPE... ATTRIBUTE=VALUE... */
struct schema *schema_parse(const char *line);
/* A program's span, a stage or a probe: what may turn out not to nest. */
static inline bool is_free_span(const struct schema *schema)
{
    return schema->role == ROLE_PROBE_ENTRY || schema->role == ROLE_PROBE_RETURN ||
           ((schema->role == ROLE_BEGIN || schema->role == ROLE_END) && schema->kind <= KIND_STAGE);
}

void schema_free(struct schema *schema);
const struct field *schema_field(const struct schema *schema, const char *name);

#endif
