/* Events and their fields by name, read from the same schema text that the trace carries. */
#ifndef KTRACE_SCHEMA_H
#define KTRACE_SCHEMA_H

#include "../base/span.h"
#include "state.h"

struct ktrace_schema {
    struct ktrace_span group;
    struct ktrace_span path; /* SUBSYSTEM/NAME */
    struct ktrace_span subsystem;
    struct ktrace_span name;
    struct ktrace_span fields; /* and then the attributes */
};

/* Steps *id, from 0, through the events that settings may name. */
bool ktrace_next_event(uint32_t *id, struct ktrace_schema *schema);
bool ktrace_schema_of(uint32_t id, struct ktrace_schema *schema);
/* The id, or 0. */
uint32_t ktrace_find_event(const struct ktrace_span *subsystem, const struct ktrace_span *name);

/* Takes the next NAME:TYPE off a schema's fields. */
bool ktrace_next_field(struct ktrace_span *fields, struct ktrace_span *name,
                       struct ktrace_span *type);

enum ktrace_field_source {
    KTRACE_FIELD_WORD, /* a whole aligned word of the payload: the common case */
    KTRACE_FIELD_BYTES,
    KTRACE_FIELD_THREAD,
    KTRACE_FIELD_CPU,
    KTRACE_FIELD_ID,
    KTRACE_FIELD_TIME,
    KTRACE_FIELD_FLAGS,
    KTRACE_FIELD_LOCKS,
    /* The rest are text. */
    KTRACE_FIELD_NAME,
    KTRACE_FIELD_STRING,
    KTRACE_FIELD_THREAD_NAME,
};

struct ktrace_field {
    uint16_t offset; /* of a string: where the first one starts */
    uint8_t size;
    uint8_t source;
    uint8_t strings_before;
    bool is_signed;
    bool is_symbol;
};

static inline bool ktrace_field_is_text(const struct ktrace_field *field)
{
    return field->source >= KTRACE_FIELD_NAME;
}

/* Fills in all but the place. False if there is no such type. */
bool ktrace_field_of_type(const struct ktrace_span *type, struct ktrace_field *field);
/* Finds one of the event's own fields or a common one. */
bool ktrace_find_field(uint32_t id, const struct ktrace_span *name, struct ktrace_field *field);
/* The value that `name` stands for in a field shown by names, such as a syscall's number. */
bool ktrace_find_named_value(uint32_t id, const struct ktrace_span *field,
                             const struct ktrace_span *name, uint64_t *value);

/* These run on events. A signed value is extended. */
uint64_t ktrace_field_value(const struct ktrace_field *field, struct ktrace_hit *hit);
void ktrace_field_text(const struct ktrace_field *field, const struct ktrace_hit *hit,
                       struct ktrace_span *text);
void ktrace_store_number(void *to, size_t size, uint64_t value);
uint64_t ktrace_nanoseconds(uint64_t ticks);

/* Takes the next metadata line that starts with `keyword`. `rest` starts with a NULL `at`. */
bool ktrace_next_metadata(struct ktrace_span *rest, const char *keyword, struct ktrace_span *line);

/* symbols.c. NULL if there is none. */
const struct ktrace_symbol *ktrace_find_symbol(const struct ktrace_span *name);

#endif
