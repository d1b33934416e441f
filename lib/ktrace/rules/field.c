/* Reads the fields of an event that is being dispatched. */
#include "field.h"

#include "../base/bytes.h"

#if KTRACE_SETTINGS

union field_number {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
};

void ktrace_store_number(void *to, size_t size, uint64_t value)
{
    union field_number number;

    if (size == 8) {
        number.u64 = value;
    } else if (size == 4) {
        number.u32 = (uint32_t)value;
    } else if (size == 2) {
        number.u16 = (uint16_t)value;
    } else {
        number.u8 = (uint8_t)value;
    }
    ktrace_copy(to, &number, size);
}

void ktrace_locate_field(const struct ktrace_schema *schema, size_t index,
                         struct ktrace_field *field)
{
    const struct ktrace_type *type = &ktrace_types[schema->fields[index].type];
    const bool is_string = type->kind == KTRACE_KIND_STRING;

    ktrace_zero(field, sizeof(*field));
    /* Strings follow all the other fields. */
    for (size_t i = 0; schema->fields[i].name != NULL && (i < index || is_string); i++) {
        const uint8_t size = ktrace_types[schema->fields[i].type].size;
        field->offset = (uint16_t)(field->offset + size);
        field->strings_before = (uint8_t)(field->strings_before + (size == 0 && i < index));
    }
    field->size = type->size;
    field->is_signed = type->kind == KTRACE_KIND_SIGNED;
    field->is_symbol = type->kind == KTRACE_KIND_ADDRESS;
    field->source = is_string                                    ? KTRACE_FIELD_STRING
                    : type->kind == KTRACE_KIND_FRAMES           ? KTRACE_FIELD_FRAMES
                    : type->kind == KTRACE_KIND_NAME             ? KTRACE_FIELD_NAME
                    : field->size == 8 && field->offset % 8 == 0 ? KTRACE_FIELD_WORD
                                                                 : KTRACE_FIELD_BYTES;
}

static uint64_t field_load(const struct ktrace_field *field, const uint64_t *payload)
{
    union field_number number;
    uint8_t *bytes = (uint8_t *)&number;

    number.u64 = 0;
    for (size_t i = 0; i < field->size; i++) {
        bytes[i] = ((const volatile uint8_t *)payload)[field->offset + i];
    }
    if (field->size == 8) {
        return number.u64;
    }
    const uint32_t value = field->size == 4   ? number.u32
                           : field->size == 2 ? number.u16
                                              : number.u8;
    const uint32_t sign = !field->is_signed  ? 0
                          : field->size == 4 ? 1U << 31
                          : field->size == 2 ? 1U << 15
                                             : 1U << 7;
    return (uint64_t)(value ^ sign) - sign;
}

uint64_t ktrace_field_value(const struct ktrace_field *field, struct ktrace_hit *hit)
{
    const uint32_t source = field->source;

    if (source <= KTRACE_FIELD_BYTES) {
        return source == KTRACE_FIELD_WORD ? hit->payload[field->offset / 8]
                                           : field_load(field, hit->payload);
    }
    if (source <= KTRACE_FIELD_CPU) {
        return source == KTRACE_FIELD_CPU ? hit->cpu->index : ktrace_running(hit->cpu)->id;
    }
    if (source <= KTRACE_FIELD_TIME) {
        if (source == KTRACE_FIELD_ID) {
            return hit->id;
        }
        const uint64_t time = hit->time != 0 ? hit->time : ktrace_clock();
        return ktrace_nanoseconds(time - ktrace_image.root->header.clock_zero);
    }
    const uint32_t context = ktrace_context(hit->cpu->saved_interrupts);
    return source == KTRACE_FIELD_FLAGS ? context & 0xff : context >> 8;
}

void ktrace_field_text(const struct ktrace_field *field, const struct ktrace_hit *hit,
                       struct ktrace_span *text)
{
    const char *const start =
        field->source == KTRACE_FIELD_STRING ? hit->parts[field->strings_before].data
        : field->source == KTRACE_FIELD_NAME ? (const char *)hit->payload + field->offset
                                             : ktrace_running(hit->cpu)->name.text;

    ktrace_span_of(text, start != NULL ? start : "(null)");
}

#endif
