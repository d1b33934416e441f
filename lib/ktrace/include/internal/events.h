/*
 * The machinery behind KTRACE(), KTRACE_DECLARE_EVENTS and KTRACE_DEFINE_EVENTS, which ktrace.h
 * explains. Nothing here is for direct use.
 *
 * A trace point loads a pointer to its event's writer: NULL when the event is off, the fast writer
 * when it goes to one ring with no filter, and otherwise a writer that calls ktrace_record(). So a
 * trace point that is off is a load, a test and a branch, and choosing a path costs nothing.
 */
#ifndef KTRACE_EVENTS_H
#define KTRACE_EVENTS_H

#include <stdbool.h>

#include "../port.h"
#include "atomics.h"
#include "layout.h"

#ifdef __cplusplus
#define KTRACE_EXTERN extern "C"
#else
#define KTRACE_EXTERN extern
#endif

#define KTRACE_UNTRACED __attribute__((no_instrument_function))
#define KTRACE_INLINE static inline __attribute__((always_inline)) KTRACE_UNTRACED

#define KTRACE_FIRST_EVENT 16U
/* The most that fits a block after its header, a thread record, a restart and a long header. */
#define KTRACE_MAX_PAYLOAD (KTRACE_BLOCK_SIZE >= 1024 ? 512U : 136U)

typedef void (*ktrace_writer_fn)(void);

struct ktrace_event {
    const char *schema; /* for the trace: "GROUP SUBSYSTEM/NAME FIELD:TYPE... ATTRIBUTE=VALUE..." */
    uint32_t group;
    ktrace_writer_fn fast;
    ktrace_writer_fn general;
};

/* Each field type: its name, its size in a payload, and how rules read it. */
/* clang-format off */
#define KTRACE_FIELD_TYPES(TYPE) \
    TYPE(u8, 1, UNSIGNED) TYPE(u16, 2, UNSIGNED) TYPE(u32, 4, UNSIGNED) TYPE(u64, 8, UNSIGNED) \
    TYPE(s8, 1, SIGNED) TYPE(s16, 2, SIGNED) TYPE(s32, 4, SIGNED) TYPE(s64, 8, SIGNED) \
    TYPE(x8, 1, UNSIGNED) TYPE(x16, 2, UNSIGNED) TYPE(x32, 4, UNSIGNED) TYPE(x64, 8, UNSIGNED) \
    TYPE(sym, 8, ADDRESS) TYPE(comm, 16, NAME) TYPE(str, 0, STRING)
/* clang-format on */
#define KTRACE_TYPE_CODE(type, size, kind) KTRACE_IS_##type,

enum ktrace_type_code {
    KTRACE_FIELD_TYPES(KTRACE_TYPE_CODE) KTRACE_TYPE_COUNT
};

struct ktrace_field_schema {
    const char *name; /* NULL ends a table */
    enum ktrace_type_code type;
};

/* What the settings know of an event. A build without them has no schemas. */
struct ktrace_schema {
    const char *group;
    const char *subsystem;
    const char *name;
    const char *path; /* SUBSYSTEM/NAME */
    const char *attributes;
    const struct ktrace_field_schema *fields;
};

struct ktrace_group {
    const char *name; /* NULL ends a table */
    uint32_t mask;
};

struct ktrace_event_list {
    const struct ktrace_event *events;
    const struct ktrace_schema *schemas;
    uint32_t count;
    const struct ktrace_group *groups;
    ktrace_writer_fn *writers;
    /* Both NULL without KTRACE_FAST_PATH, so that the linker can drop what only they need. */
    struct ktrace_ring *(*routes)[KTRACE_MAX_CPUS]; /* where each fast writer writes */
    void (*set_routes)(struct ktrace_ring **routes, uint32_t instance_bit);
};

KTRACE_EXTERN void ktrace_set_routes(struct ktrace_ring **routes, uint32_t instance_bit);
KTRACE_EXTERN void ktrace_record(uint32_t id, const uint64_t *payload, uint32_t words);
/* Returns the payload's new size. A string that is too long for it is cut, and ends in "...". */
KTRACE_EXTERN size_t ktrace_append_string(uint64_t *payload, size_t size, size_t strings_left,
                                          const char *string);

#if KTRACE_CLOCK_BITS == 64
KTRACE_INLINE uint64_t ktrace_clock(void)
{
    return ktrace_port_clock();
}
#else
KTRACE_EXTERN uint64_t ktrace_clock(void);
#endif

KTRACE_INLINE uint64_t ktrace_record_header(uint32_t id, uint32_t words, uint64_t now)
{
    return (now << KTRACE_RECORD_TIME_SHIFT) + (words << KTRACE_RECORD_WORDS_SHIFT | id);
}

/* Stores the header of the record that ends at `end`, and returns where its payload goes. */
KTRACE_INLINE uint64_t *ktrace_start_record(uint64_t *end, uint32_t id, uint32_t words,
                                            uint64_t now)
{
    __asm__("" : "+r"(end)); /* or compilers work the address out more than once */
#ifdef __x86_64__
    /* Two stores and no shift. The clock's top bytes land in the payload, which is stored later. */
    volatile struct __attribute__((packed, may_alias)) ktrace_header_parts {
        uint16_t kind;
        uint64_t time;
    } *parts = (struct ktrace_header_parts *)(end - words - 1);

    parts->kind = (uint16_t)ktrace_record_header(id, words, 0);
    parts->time = now;
#else
    *(end - words - 1) = ktrace_record_header(id, words, now);
#endif
    return end - words;
}

/* This CPU's ring. Byte arithmetic lets the compiler fold the table's address into the load. */
KTRACE_INLINE struct ktrace_ring *ktrace_route(struct ktrace_ring *const *routes)
{
    return *(struct ktrace_ring *const volatile *)((uintptr_t)routes +
                                                   sizeof(void *) * ktrace_port_cpu());
}

struct ktrace_reservation {
    struct ktrace_block *block;
    uint64_t *payload;
    uint32_t fill;
    uint32_t room;
};

/*
 * The fast path of ring.h, with interrupts masked. Whatever is unusual (a full block, another
 * thread, a nested writer, a ring that is not plain) fails one of its two tests. `words` is from 1
 * to 14.
 */
KTRACE_INLINE bool ktrace_reserve(struct ktrace_reservation *reservation, struct ktrace_ring *ring,
                                  uint32_t id, uint32_t words)
{
    const uint32_t size = 8 + 8 * words;
    const uint32_t room = KTRACE_LOAD(ring->room);

    KTRACE_STORE(ring->room, 0);
    KTRACE_COMPILER_FENCE();
    const uint64_t now = ktrace_clock();
    struct ktrace_block *block = ring->block.pointer;
    if (__builtin_expect(now < ring->deadline, 1)) {
        const uint32_t fill = block->fill + (KTRACE_FILL_EVENT + size);
        const uint32_t end = (uint16_t)fill;
        if (__builtin_expect(end <= room, 1)) {
            reservation->block = block;
            reservation->payload =
                ktrace_start_record((uint64_t *)((uintptr_t)block + end), id, words, now);
            reservation->fill = fill;
            reservation->room = room;
            return true;
        }
    }
    KTRACE_STORE(ring->room, room);
    return false;
}

KTRACE_INLINE void ktrace_publish(const struct ktrace_reservation *reservation,
                                  struct ktrace_ring *ring)
{
    KTRACE_RELEASE(reservation->block->fill, reservation->fill); /* [finished] */
    KTRACE_COMPILER_FENCE();
    KTRACE_STORE(ring->room, reservation->room);
}

/* clang-format off */
/* For each field type: its kind, and the C type of its argument. */
#define KTRACE_TYPE_u8(use, name) use##_NUMBER(uint8_t, name)
#define KTRACE_TYPE_u16(use, name) use##_NUMBER(uint16_t, name)
#define KTRACE_TYPE_u32(use, name) use##_NUMBER(uint32_t, name)
#define KTRACE_TYPE_u64(use, name) use##_NUMBER(uint64_t, name)
#define KTRACE_TYPE_s8(use, name) use##_NUMBER(int8_t, name)
#define KTRACE_TYPE_s16(use, name) use##_NUMBER(int16_t, name)
#define KTRACE_TYPE_s32(use, name) use##_NUMBER(int32_t, name)
#define KTRACE_TYPE_s64(use, name) use##_NUMBER(int64_t, name)
#define KTRACE_TYPE_x8 KTRACE_TYPE_u8
#define KTRACE_TYPE_x16 KTRACE_TYPE_u16
#define KTRACE_TYPE_x32 KTRACE_TYPE_u32
#define KTRACE_TYPE_x64 KTRACE_TYPE_u64
#define KTRACE_TYPE_sym KTRACE_TYPE_u64
#define KTRACE_TYPE_comm(use, name) use##_NAME(name)
#define KTRACE_TYPE_str(use, name) use##_STRING(name)

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and types */
#define KTRACE_PARAMETER(type, name) KTRACE_TYPE_##type(KTRACE_PARAMETER, name)
#define KTRACE_PARAMETER_NUMBER(c_type, name) c_type name
#define KTRACE_PARAMETER_NAME(name) const union ktrace_name *name
#define KTRACE_PARAMETER_STRING(name) const char *name

#define KTRACE_MEMBER(type, name) KTRACE_TYPE_##type(KTRACE_MEMBER, name)
#define KTRACE_MEMBER_NUMBER(c_type, name) c_type name;
#define KTRACE_MEMBER_NAME(name) uint64_t name[2];
#define KTRACE_MEMBER_STRING(name)

#define KTRACE_FILL(type, name) KTRACE_TYPE_##type(KTRACE_FILL, name)
#define KTRACE_FILL_NUMBER(c_type, name) ktrace_to->name = name;
#define KTRACE_FILL_NAME(name) \
    ktrace_to->name[0] = name->words[0], ktrace_to->name[1] = name->words[1];
#define KTRACE_FILL_STRING(name)

#define KTRACE_APPEND(type, name) KTRACE_TYPE_##type(KTRACE_APPEND, name)
#define KTRACE_APPEND_NUMBER(c_type, name)
#define KTRACE_APPEND_NAME(name)
#define KTRACE_APPEND_STRING(name) \
    ktrace_size = ktrace_append_string(ktrace_payload, ktrace_size, --ktrace_strings, name);

#define KTRACE_COUNT(type, name) KTRACE_TYPE_##type(KTRACE_COUNT, name)
#define KTRACE_COUNT_NUMBER(c_type, name)
#define KTRACE_COUNT_NAME(name)
#define KTRACE_COUNT_STRING(name) +1

#define KTRACE_ARGUMENT(type, name) name
#define KTRACE_SCHEMA(type, name) " " #name ":" #type
#define KTRACE_FIELD_ENTRY(type, name) {#name, KTRACE_IS_##type},

/* Applies `use` to each (type, name) pair, with `gap()` between. */
#define KTRACE_COMMA() ,
#define KTRACE_NOTHING()
#define KTRACE_EACH(use, gap, ...) \
    KTRACE_PICK(__VA_ARGS__, KTRACE_EACH_10, KTRACE_EACH_9, KTRACE_EACH_8, KTRACE_EACH_7, \
                KTRACE_EACH_6, KTRACE_EACH_5, KTRACE_EACH_4, KTRACE_EACH_3, KTRACE_EACH_2, \
                KTRACE_EACH_1, 0)(use, gap, __VA_ARGS__)
#define KTRACE_PICK(a, b, c, d, e, f, g, h, i, j, chosen, ...) chosen
#define KTRACE_EACH_1(use, gap, field) use field
#define KTRACE_EACH_2(use, gap, field, ...) use field gap() KTRACE_EACH_1(use, gap, __VA_ARGS__)
#define KTRACE_EACH_3(use, gap, field, ...) use field gap() KTRACE_EACH_2(use, gap, __VA_ARGS__)
#define KTRACE_EACH_4(use, gap, field, ...) use field gap() KTRACE_EACH_3(use, gap, __VA_ARGS__)
#define KTRACE_EACH_5(use, gap, field, ...) use field gap() KTRACE_EACH_4(use, gap, __VA_ARGS__)
#define KTRACE_EACH_6(use, gap, field, ...) use field gap() KTRACE_EACH_5(use, gap, __VA_ARGS__)
#define KTRACE_EACH_7(use, gap, field, ...) use field gap() KTRACE_EACH_6(use, gap, __VA_ARGS__)
#define KTRACE_EACH_8(use, gap, field, ...) use field gap() KTRACE_EACH_7(use, gap, __VA_ARGS__)
#define KTRACE_EACH_9(use, gap, field, ...) use field gap() KTRACE_EACH_8(use, gap, __VA_ARGS__)
#define KTRACE_EACH_10(use, gap, field, ...) use field gap() KTRACE_EACH_9(use, gap, __VA_ARGS__)
#define KTRACE_LIST_OF(use, ...) KTRACE_EACH(use, KTRACE_COMMA, __VA_ARGS__)
#define KTRACE_RUN_OF(use, ...) KTRACE_EACH(use, KTRACE_NOTHING, __VA_ARGS__)

/* Each of these is passed to the list as its GROUP or its EVENT. */
#define KTRACE_SKIP(...)
#define KTRACE_GROUP_MASK(name, mask) KTRACE_GROUP_##name = (mask),
#define KTRACE_GROUP_ENTRY(name, mask) {#name, (mask)},
#define KTRACE_EVENT_INDEX(group, subsystem, name, ...) KTRACE_INDEX_##name,

#define KTRACE_EVENT_TYPES(group, subsystem, name, attributes, ...) \
    typedef void (*ktrace_writer_##name)(KTRACE_LIST_OF(KTRACE_PARAMETER, __VA_ARGS__)); \
    enum { KTRACE_COMPILED_##name = (KTRACE_COMPILED_GROUPS & KTRACE_GROUP_##group) != 0 };

#define KTRACE_EVENT_WRITERS(group, subsystem, name, attributes, ...) \
    struct __attribute__((packed, aligned(8), may_alias)) ktrace_fields_##name { \
        KTRACE_RUN_OF(KTRACE_MEMBER, __VA_ARGS__) \
        char ktrace_end; \
    }; \
    enum { \
        KTRACE_SIZE_##name = offsetof(struct ktrace_fields_##name, ktrace_end), \
        KTRACE_WORDS_##name = (KTRACE_SIZE_##name + 7) / 8, \
        KTRACE_STRINGS_##name = 0 KTRACE_RUN_OF(KTRACE_COUNT, __VA_ARGS__), \
        KTRACE_IS_FAST_##name = \
            KTRACE_FAST_PATH && KTRACE_STRINGS_##name == 0 && KTRACE_WORDS_##name < 15 \
    }; \
    KTRACE_STATIC_ASSERT(KTRACE_SIZE_##name + 4 * KTRACE_STRINGS_##name <= KTRACE_MAX_PAYLOAD, \
                         "the fields of " #name " do not fit a record"); \
    KTRACE_INLINE void ktrace_fill_##name(uint64_t *ktrace_payload, \
                                          KTRACE_LIST_OF(KTRACE_PARAMETER, __VA_ARGS__)) \
    { \
        struct ktrace_fields_##name *ktrace_to = (struct ktrace_fields_##name *)ktrace_payload; \
        if (KTRACE_SIZE_##name % 8 != 0) { \
            ktrace_payload[KTRACE_SIZE_##name / 8] = 0; \
        } \
        (void)ktrace_to; \
        KTRACE_RUN_OF(KTRACE_FILL, __VA_ARGS__) \
        KTRACE_RUN_OF(KTRACE_UNUSED, __VA_ARGS__) \
    } \
    static __attribute__((noinline)) KTRACE_UNTRACED void ktrace_general_##name( \
        KTRACE_LIST_OF(KTRACE_PARAMETER, __VA_ARGS__)) \
    { \
        uint64_t ktrace_payload[KTRACE_STRINGS_##name != 0 ? KTRACE_MAX_PAYLOAD / 8 \
                                                           : KTRACE_WORDS_##name + 1U]; \
        size_t ktrace_size = KTRACE_SIZE_##name; \
        size_t ktrace_strings = KTRACE_STRINGS_##name; \
        ktrace_fill_##name(ktrace_payload, KTRACE_LIST_OF(KTRACE_ARGUMENT, __VA_ARGS__)); \
        KTRACE_RUN_OF(KTRACE_APPEND, __VA_ARGS__) \
        (void)ktrace_strings; \
        ktrace_record(KTRACE_FIRST_EVENT + KTRACE_INDEX_##name, ktrace_payload, \
                      (uint32_t)(ktrace_size + 7) / 8); \
    } \
    static KTRACE_UNTRACED void ktrace_fast_##name(KTRACE_LIST_OF(KTRACE_PARAMETER, __VA_ARGS__)) \
    { \
        const uintptr_t ktrace_saved = ktrace_port_mask_interrupts(); \
        struct ktrace_ring *ktrace_target = ktrace_route(ktrace_routes[KTRACE_INDEX_##name]); \
        struct ktrace_reservation ktrace_room; \
        if (ktrace_reserve(&ktrace_room, ktrace_target, KTRACE_FIRST_EVENT + KTRACE_INDEX_##name, \
                           KTRACE_WORDS_##name)) { \
            ktrace_fill_##name(ktrace_room.payload, KTRACE_LIST_OF(KTRACE_ARGUMENT, __VA_ARGS__)); \
            ktrace_publish(&ktrace_room, ktrace_target); \
            ktrace_port_restore_interrupts(ktrace_saved); \
            return; \
        } \
        ktrace_port_restore_interrupts(ktrace_saved); \
        ktrace_general_##name(KTRACE_LIST_OF(KTRACE_ARGUMENT, __VA_ARGS__)); \
    }
#define KTRACE_UNUSED(type, name) (void)name;

#define KTRACE_EVENT_ENTRY(group, subsystem, name, attributes, ...) \
    {#group " " #subsystem "/" #name KTRACE_RUN_OF(KTRACE_SCHEMA, __VA_ARGS__) " " attributes, \
     KTRACE_GROUP_##group, \
     KTRACE_IS_FAST_##name != 0 ? (ktrace_writer_fn)ktrace_fast_##name \
                                : (ktrace_writer_fn)ktrace_general_##name, \
     (ktrace_writer_fn)ktrace_general_##name},

#define KTRACE_FIELD_TABLE(group, subsystem, name, attributes, ...) \
    static const struct ktrace_field_schema ktrace_fields_of_##name[] = { \
        KTRACE_RUN_OF(KTRACE_FIELD_ENTRY, __VA_ARGS__) {NULL, KTRACE_TYPE_COUNT}};
#define KTRACE_SCHEMA_ENTRY(group, subsystem, name, attributes, ...) \
    {#group, #subsystem, #name, #subsystem "/" #name, attributes, ktrace_fields_of_##name},

#define KTRACE_DECLARE_EVENTS(LIST) \
    enum { LIST(KTRACE_GROUP_MASK, KTRACE_SKIP) KTRACE_NO_GROUP = 0 }; \
    enum { LIST(KTRACE_SKIP, KTRACE_EVENT_INDEX) KTRACE_EVENT_COUNT }; \
    LIST(KTRACE_SKIP, KTRACE_EVENT_TYPES) \
    KTRACE_EXTERN ktrace_writer_fn ktrace_writers[KTRACE_EVENT_COUNT]; \
    KTRACE_EXTERN const struct ktrace_event_list ktrace_events

#define KTRACE_DEFINE_EVENTS(LIST) \
    KTRACE_STATIC_ASSERT(KTRACE_FIRST_EVENT + KTRACE_EVENT_COUNT <= KTRACE_MAX_EVENTS, \
                         "raise KTRACE_MAX_EVENTS"); \
    ktrace_writer_fn ktrace_writers[KTRACE_EVENT_COUNT]; \
    static struct ktrace_ring *ktrace_routes[KTRACE_EVENT_COUNT][KTRACE_MAX_CPUS]; \
    LIST(KTRACE_SKIP, KTRACE_EVENT_WRITERS) \
    static const struct ktrace_event ktrace_event_table[] = { \
        LIST(KTRACE_SKIP, KTRACE_EVENT_ENTRY) \
    }; \
    LIST(KTRACE_SKIP, KTRACE_FIELD_TABLE) \
    static const struct ktrace_schema ktrace_schema_table[] = { \
        LIST(KTRACE_SKIP, KTRACE_SCHEMA_ENTRY) \
    }; \
    static const struct ktrace_group ktrace_group_table[] = { \
        LIST(KTRACE_GROUP_ENTRY, KTRACE_SKIP) {NULL, 0} \
    }; \
    const struct ktrace_event_list ktrace_events = { \
        ktrace_event_table, KTRACE_SETTINGS ? ktrace_schema_table : NULL, KTRACE_EVENT_COUNT, \
        ktrace_group_table, ktrace_writers, \
        KTRACE_FAST_PATH ? ktrace_routes : NULL, KTRACE_FAST_PATH ? ktrace_set_routes : NULL}

/* For a volatile load, gcc spends a third instruction on the address. */
#if defined(__AARCH64_CMODEL_SMALL__) && !defined(__clang__) && !defined(__PIC__)
#define KTRACE_LOAD_WRITER(writer) \
    __extension__({ \
        ktrace_writer_fn ktrace_loaded; \
        __asm__ __volatile__("adrp %0, %1; ldr %0, [%0, :lo12:%1]" \
                             : "=r"(ktrace_loaded) : "S"(&(writer))); \
        ktrace_loaded; \
    })
#else
#define KTRACE_LOAD_WRITER KTRACE_LOAD
#endif

#define KTRACE(name, ...) \
    do { \
        const ktrace_writer_fn ktrace_chosen = \
            KTRACE_COMPILED_##name != 0 ? KTRACE_LOAD_WRITER(ktrace_writers[KTRACE_INDEX_##name]) \
                                        : NULL; \
        if (__builtin_expect(ktrace_chosen != NULL, 0)) { \
            ((ktrace_writer_##name)ktrace_chosen)(__VA_ARGS__); \
        } \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
