/* What each kind of field (fields.h) adds to each piece of the code that events.h generates. */
#ifndef KTRACE_KINDS_H
#define KTRACE_KINDS_H

#include "fields.h"

enum ktrace_part_kind {
    KTRACE_PART_STRING,
    KTRACE_PART_CONSTANT,
    KTRACE_PART_PASSING_CONSTANT, /* for a `literal` field, but its address will be reused */
    KTRACE_PART_BYTES,
    KTRACE_PART_RAW,    /* bytes with no length before them */
    KTRACE_PART_THREAD, /* `data` is a struct ktrace_thread. Only ever the first */
};

/* A field that is not among an event's fixed bytes. */
struct ktrace_part {
    const void *data;
    uint16_t size; /* of bytes */
    uint8_t kind;
    uint8_t handle; /* the writer's own */
};

KTRACE_INLINE struct ktrace_part *ktrace_add_part(struct ktrace_part *part, uint8_t kind,
                                                  const void *data, size_t size)
{
    part->data = data;
    part->size = (uint16_t)(size < 0xffff ? size : 0xffff);
    part->kind = kind;
    return part + 1;
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and types */
#define KTRACE_BY_KIND(piece, field) KTRACE_WITH_KIND(piece, KTRACE_OPEN field)
#define KTRACE_WITH_KIND(piece, ...) KTRACE_OF_KIND(piece, __VA_ARGS__)
#define KTRACE_OF_KIND(piece, kind, ...) piece##kind(__VA_ARGS__)
#define KTRACE_RUN_OF(piece, ...) KTRACE_EACH(, piece, KTRACE_NOTHING, , __VA_ARGS__)
#define KTRACE_PARAMETERS(...) KTRACE_EACH(, KTRACE_PARAMETER, KTRACE_COMMA, void, __VA_ARGS__)
#define KTRACE_ARGUMENTS_OF(...) KTRACE_EACH(, KTRACE_ARGUMENT, KTRACE_COMMA, , __VA_ARGS__)

#define KTRACE_PARAMETER(e, field) KTRACE_BY_KIND(KTRACE_PARAMETER, field)
#define KTRACE_PARAMETER_NUMBER(c_type, type, code, field, name) c_type field
#define KTRACE_PARAMETER_NAME KTRACE_PARAMETER_NUMBER
#define KTRACE_PARAMETER_SWITCH KTRACE_PARAMETER_NUMBER
#define KTRACE_PARAMETER_STRING KTRACE_PARAMETER_NUMBER
#define KTRACE_PARAMETER_CONSTANT KTRACE_PARAMETER_NUMBER
#define KTRACE_PARAMETER_BYTES(c_type, type, code, field, name) \
    c_type field, ktrace_size field##_size
#define KTRACE_PARAMETER_THREAD KTRACE_PARAMETER_NUMBER
#define KTRACE_PARAMETER_LOG KTRACE_PARAMETER_NUMBER

#define KTRACE_ARGUMENT(e, field) KTRACE_BY_KIND(KTRACE_ARGUMENT, field)
#define KTRACE_ARGUMENT_NUMBER(c_type, type, code, field, name) field
#define KTRACE_ARGUMENT_NAME KTRACE_ARGUMENT_NUMBER
#define KTRACE_ARGUMENT_SWITCH KTRACE_ARGUMENT_NUMBER
#define KTRACE_ARGUMENT_STRING KTRACE_ARGUMENT_NUMBER
#define KTRACE_ARGUMENT_CONSTANT KTRACE_ARGUMENT_NUMBER
#define KTRACE_ARGUMENT_BYTES(c_type, type, code, field, name) field, field##_size
#define KTRACE_ARGUMENT_THREAD KTRACE_ARGUMENT_NUMBER
#define KTRACE_ARGUMENT_LOG KTRACE_ARGUMENT_NUMBER

#define KTRACE_PARAMETER_AND(e, field) KTRACE_PARAMETER(e, field),
#define KTRACE_ARGUMENT_AND(e, field) KTRACE_ARGUMENT(e, field),
#define KTRACE_IGNORE(e, field) KTRACE_BY_KIND(KTRACE_IGNORE, field)
#define KTRACE_IGNORE_NUMBER(c_type, type, code, field, name) (void)field;
#define KTRACE_IGNORE_BYTES(c_type, type, code, field, name) (void)field, (void)field##_size;
#define KTRACE_IGNORE_NAME KTRACE_IGNORE_NUMBER
#define KTRACE_IGNORE_SWITCH KTRACE_IGNORE_NUMBER
#define KTRACE_IGNORE_STRING KTRACE_IGNORE_NUMBER
#define KTRACE_IGNORE_CONSTANT KTRACE_IGNORE_NUMBER
#define KTRACE_IGNORE_THREAD KTRACE_IGNORE_NUMBER
#define KTRACE_IGNORE_LOG KTRACE_IGNORE_NUMBER

/* The fixed bytes. A thread's are filled in only if a rule will read them. */
#define KTRACE_MEMBER(e, field) KTRACE_BY_KIND(KTRACE_MEMBER, field)
#define KTRACE_MEMBER_NUMBER(c_type, type, code, field, name) c_type field;
#define KTRACE_MEMBER_NAME(c_type, type, code, field, name) ktrace_u64 field[2];
#define KTRACE_MEMBER_SWITCH KTRACE_MEMBER_NAME
#define KTRACE_MEMBER_STRING KTRACE_SKIP
#define KTRACE_MEMBER_CONSTANT KTRACE_SKIP
#define KTRACE_MEMBER_BYTES KTRACE_SKIP
#define KTRACE_MEMBER_THREAD(c_type, type, code, field, name) \
    char field[KTRACE_THREAD_FIELDS_SIZE];
#define KTRACE_MEMBER_LOG KTRACE_SKIP

#define KTRACE_ASSIGN(e, field) KTRACE_BY_KIND(KTRACE_ASSIGN, field)
#define KTRACE_ASSIGN_NUMBER(c_type, type, code, field, name) ktrace_to->field = field;
#define KTRACE_ASSIGN_NAME(c_type, type, code, field, name) \
    ktrace_to->field[0] = field->words[0], ktrace_to->field[1] = field->words[1];
#define KTRACE_ASSIGN_SWITCH KTRACE_ASSIGN_NAME
#define KTRACE_ASSIGN_STRING KTRACE_SKIP
#define KTRACE_ASSIGN_CONSTANT KTRACE_SKIP
#define KTRACE_ASSIGN_BYTES KTRACE_SKIP
#define KTRACE_ASSIGN_THREAD KTRACE_SKIP
#define KTRACE_ASSIGN_LOG KTRACE_SKIP

/* The parts, for the library's writer and for the event's own. */
#define KTRACE_PART(e, field) KTRACE_BY_KIND(KTRACE_PART, field)
#define KTRACE_PART_NUMBER KTRACE_SKIP
#define KTRACE_PART_NAME KTRACE_SKIP
#define KTRACE_PART_SWITCH KTRACE_SKIP
#define KTRACE_PART_STRING(c_type, type, code, field, name) \
    ktrace_part = ktrace_add_part(ktrace_part, KTRACE_PART_STRING, field, 0);
#define KTRACE_PART_CONSTANT(c_type, type, code, field, name) \
    ktrace_part = ktrace_add_part(ktrace_part, KTRACE_PART_CONSTANT, field, 0);
#define KTRACE_PART_BYTES(c_type, type, code, field, name) \
    ktrace_part = ktrace_add_part(ktrace_part, KTRACE_PART_BYTES, field, field##_size);
#define KTRACE_PART_THREAD(c_type, type, code, field, name) \
    ktrace_part = ktrace_add_part(ktrace_part, KTRACE_PART_THREAD, field, 0);
#define KTRACE_PART_LOG(c_type, type, code, field, name) (void)field;

#define KTRACE_MAY_PUT ktrace_may_put(ktrace_end, &ktrace_room, ktrace_ring, &ktrace_tails)
#define KTRACE_PUT(e, field) KTRACE_BY_KIND(KTRACE_PUT, field)
#define KTRACE_PUT_NUMBER KTRACE_SKIP
#define KTRACE_PUT_NAME KTRACE_SKIP
#define KTRACE_PUT_SWITCH KTRACE_SKIP
#define KTRACE_PUT_STRING(c_type, type, code, field, name) && KTRACE_MAY_PUT && ktrace_put_string(&ktrace_end, &ktrace_room, ktrace_ring, field)
#define KTRACE_PUT_CONSTANT(c_type, type, code, field, name) \
    && KTRACE_MAY_PUT && ktrace_put_constant(&ktrace_end, ktrace_ring, field)
#define KTRACE_PUT_BYTES(c_type, type, code, field, name) \
    && KTRACE_MAY_PUT && ktrace_put_bytes(&ktrace_end, &ktrace_room, ktrace_ring, field, field##_size)
#define KTRACE_PUT_THREAD(c_type, type, code, field, name) \
    && ktrace_find_handle(ktrace_ring, field, &ktrace_handle)
#define KTRACE_PUT_LOG KTRACE_SKIP

/* Counts the kinds, a hex digit for each. */
enum ktrace_tally {
    KTRACE_TALLY_NUMBER = 0,
    KTRACE_TALLY_NAME = 0,
    KTRACE_TALLY_STRING = 0x1,
    KTRACE_TALLY_CONSTANT = 0x10,
    KTRACE_TALLY_BYTES = 0x100,
    KTRACE_TALLY_THREAD = 0x1000,
    KTRACE_TALLY_SWITCH = 0x10000,
    KTRACE_TALLY_LOG = 0x100000
};
#define KTRACE_TALLY(e, field) +KTRACE_TALLY_OF field
#define KTRACE_TALLY_OF(kind, ...) KTRACE_TALLY##kind
#define KTRACE_HAS(kind, id) (KTRACE_KINDS##id / KTRACE_TALLY##kind % 16)

/* The schema, as text for the trace and as a table for the settings. */
#define KTRACE_TEXT_OF(e, field) KTRACE_BY_KIND(KTRACE_TEXT_OF, field)
#define KTRACE_TEXT_OF_NUMBER(c_type, type, code, field, name) " " name ":" type
#define KTRACE_TEXT_OF_NAME KTRACE_TEXT_OF_NUMBER
#define KTRACE_TEXT_OF_SWITCH KTRACE_TEXT_OF_NUMBER
#define KTRACE_TEXT_OF_STRING KTRACE_TEXT_OF_NUMBER
#define KTRACE_TEXT_OF_CONSTANT KTRACE_TEXT_OF_NUMBER
#define KTRACE_TEXT_OF_BYTES KTRACE_TEXT_OF_NUMBER
#define KTRACE_TEXT_OF_THREAD(c_type, type, code, field, name) " comm:comm pid:u64 prio:s32"
#define KTRACE_TEXT_OF_LOG KTRACE_TEXT_OF_NUMBER

#define KTRACE_LEAD(e, field) KTRACE_BY_KIND(KTRACE_LEAD, field)
#define KTRACE_LEAD_NUMBER KTRACE_SKIP
#define KTRACE_LEAD_NAME KTRACE_SKIP
#define KTRACE_LEAD_SWITCH KTRACE_SKIP
#define KTRACE_LEAD_STRING KTRACE_SKIP
#define KTRACE_LEAD_CONSTANT KTRACE_SKIP
#define KTRACE_LEAD_BYTES KTRACE_SKIP
#define KTRACE_LEAD_THREAD(c_type, type, code, field, name) " lead=thread"
#define KTRACE_LEAD_LOG KTRACE_SKIP

#define KTRACE_ROW(e, field) KTRACE_BY_KIND(KTRACE_ROW, field)
#define KTRACE_ROW_NUMBER(c_type, type, code, field, name) {name, code},
#define KTRACE_ROW_NAME KTRACE_ROW_NUMBER
#define KTRACE_ROW_SWITCH KTRACE_ROW_NUMBER
#define KTRACE_ROW_STRING KTRACE_ROW_NUMBER
#define KTRACE_ROW_CONSTANT KTRACE_ROW_NUMBER
#define KTRACE_ROW_BYTES KTRACE_ROW_NUMBER
#define KTRACE_ROW_THREAD(c_type, type, code, field, name) \
    {"comm", KTRACE_IS_comm}, {"pid", KTRACE_IS_u64}, {"prio", KTRACE_IS_s32},
#define KTRACE_ROW_LOG KTRACE_ROW_NUMBER

#define KTRACE_PLACE(e, field) KTRACE_BY_KIND(KTRACE_PLACE, field)
#define KTRACE_PLACE_NUMBER KTRACE_SKIP
#define KTRACE_PLACE_NAME KTRACE_SKIP
#define KTRACE_PLACE_SWITCH KTRACE_SKIP
#define KTRACE_PLACE_STRING KTRACE_SKIP
#define KTRACE_PLACE_CONSTANT KTRACE_SKIP
#define KTRACE_PLACE_BYTES KTRACE_SKIP
#define KTRACE_PLACE_THREAD(c_type, type, code, field, name) \
    + __builtin_offsetof(ktrace_fields, field)
#define KTRACE_PLACE_LOG KTRACE_SKIP

/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
