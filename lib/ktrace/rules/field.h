/* Where a rule finds a field of the event that it runs on. */
#ifndef KTRACE_FIELD_H
#define KTRACE_FIELD_H

#include "../core/schema.h"

enum ktrace_field_source {
    KTRACE_FIELD_WORD, /* a whole aligned word of the payload: the common case */
    KTRACE_FIELD_BYTES,
    KTRACE_FIELD_THREAD,
    KTRACE_FIELD_CPU,
    KTRACE_FIELD_ID,
    KTRACE_FIELD_TIME,
    KTRACE_FIELD_FLAGS,
    KTRACE_FIELD_LOCKS,
    KTRACE_FIELD_FRAMES,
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
    bool is_hex;
    bool is_opaque; /* only the host can read it */
};

static inline bool ktrace_field_is_text(const struct ktrace_field *field)
{
    return field->source >= KTRACE_FIELD_NAME;
}

void ktrace_locate_field(const struct ktrace_schema *schema, size_t index,
                         struct ktrace_field *field);

/* A signed value is extended. */
uint64_t ktrace_field_value(const struct ktrace_field *field, struct ktrace_hit *hit);
void ktrace_field_text(const struct ktrace_field *field, const struct ktrace_hit *hit,
                       struct ktrace_span *text);
void ktrace_store_number(void *to, size_t size, uint64_t value);

#endif
