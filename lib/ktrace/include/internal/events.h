/*
 * The machinery behind KTRACE(), KTRACE_DECLARE_EVENTS and KTRACE_DEFINE_EVENTS, which ktrace.h
 * explains. Nothing here is for direct use.
 *
 * A trace point loads a pointer to its event's writer, which is NULL while the event is off. So one
 * that is off costs a load, a test and a branch. The library picks one of three. The event's own
 * stores the arguments straight into a ring, and the one for copies does the same for several. The
 * shared one hands them to the library, which runs the rules and does all that is unusual; the
 * other two fall back on it.
 */
#ifndef KTRACE_EVENTS_H
#define KTRACE_EVENTS_H

#include "kinds.h"

#define KTRACE_FIRST_EVENT 15U
/* What a part needs at the least, to show that it was cut. */
#define KTRACE_LEAST_STRING 4U
#define KTRACE_LEAST_PART 10U

typedef void (*ktrace_writer_fn)(void);

/* The standard events that the library writes in a form of their own. */
enum ktrace_library_writer {
    KTRACE_WRITES_SWITCH,
    KTRACE_WRITES_LOG,
    KTRACE_LIBRARY_WRITERS
};

enum ktrace_path {
    KTRACE_PATH_SHARED,
    KTRACE_PATH_OWN,
    KTRACE_PATH_COPIES
};

#if KTRACE_MAX_INSTANCES > 1
#define KTRACE_IF_COPIES(...) __VA_ARGS__
#else
#define KTRACE_IF_COPIES(...)
#endif

struct ktrace_event {
    /* "GROUP SUBSYSTEM/NAME FIELD:TYPE... ATTRIBUTE=VALUE...", or NULL if it is compiled out. */
    const char *schema;
    uint32_t group;
    uint8_t length;         /* for the codebook */
    uint8_t lead;           /* bytes at the start of its payload that a handle stands for */
    uint8_t library_writer; /* KTRACE_LIBRARY_WRITERS for any other */
    ktrace_writer_fn writers[KTRACE_MAX_INSTANCES > 1 ? 3 : 2]; /* by enum ktrace_path */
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

/* The switches that all files must share, for ktrace_init() to compare. */
#define KTRACE_SWITCHES                                                                    \
    (((((KTRACE_MAX_CPUS * 4099U + KTRACE_BLOCK_SIZE) * 4099U + KTRACE_MAX_EVENTS) * 67U + \
       KTRACE_CLOCK_BITS) *                                                                \
          67U +                                                                            \
      KTRACE_MAX_EXTENTS) *                                                                \
         2U +                                                                              \
     !!KTRACE_SETTINGS)

struct ktrace_event_list {
    uint32_t switches;
    uint32_t count;
    uint32_t text_size; /* of its lines in the metadata */
    const struct ktrace_event *events;
    const struct ktrace_schema *schemas;
    const struct ktrace_group *groups;
    ktrace_writer_fn *writers;
    /* All NULL without KTRACE_FAST_PATH, so that the linker can drop what only they need. */
    struct ktrace_ring *(*routes)[KTRACE_MAX_CPUS]; /* where each event's own writer writes */
    void (*set_routes)(struct ktrace_ring **routes, uint32_t instance_bit);
    uint32_t *copied_to;                                /* each event's instances, or 0 */
    struct ktrace_ring *(*rings)[KTRACE_MAX_INSTANCES]; /* each CPU's ring in each of those */
};

KTRACE_EXTERN void ktrace_set_routes(struct ktrace_ring **routes, uint32_t instance_bit);

/* The library's writers. `payload` has `size` fixed bytes, in whole words. */
KTRACE_EXTERN void ktrace_record(size_t id, const uint64_t *payload, size_t size);
/* Writes to a list of entered rings, leaves them, and restores interrupts to `saved`. */
KTRACE_EXTERN void ktrace_finish_copies(size_t id, const uint64_t *payload, size_t size,
                                        uintptr_t saved, struct ktrace_ring *rings, uint64_t now);
/* `shape` is the size, plus the number of parts times 65536. */
KTRACE_EXTERN void ktrace_record_parts(uint32_t id, uint64_t *payload, uint32_t shape,
                                       struct ktrace_part *parts);
KTRACE_EXTERN void ktrace_record_switch(const union ktrace_name *name, uint64_t id,
                                        int32_t priority, uint32_t state,
                                        const union ktrace_name *next_name, uint64_t next_id,
                                        int32_t next_priority);

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are names and types */
#define KTRACE_GROUP_MASK(name, mask) KTRACE_GROUP_##name = (mask),
#define KTRACE_GROUP_ENTRY(name, mask) {#name, (mask)},
#define KTRACE_GROUP_TEXT_SIZE(name, mask) + sizeof("group 0x12345678 " #name)

/* Each of these takes an event as fields.h's first pass leaves it. */
#define KTRACE_EVENT_INDEX(mask, group, subsystem, id, ...) KTRACE_INDEX##id,

#define KTRACE_EVENT_TYPES(mask, group, subsystem, id, name, attributes, ...) \
    typedef void (*ktrace_writer##id)(KTRACE_PARAMETERS(__VA_ARGS__)); \
    enum { KTRACE_COMPILED##id = (KTRACE_COMPILED_GROUPS & mask) != 0 };

#define KTRACE_EVENT_LAYOUT(mask, group, subsystem, id, name, attributes, ...) \
    struct __attribute__((packed, may_alias)) ktrace_fields##id { \
        KTRACE_RUN_OF(KTRACE_MEMBER, __VA_ARGS__) \
        char ktrace_end; \
    }; \
    enum { \
        KTRACE_ID##id = KTRACE_FIRST_EVENT + KTRACE_INDEX##id, \
        KTRACE_SIZE##id = __builtin_offsetof(struct ktrace_fields##id, ktrace_end), \
        KTRACE_KINDS##id = 0 KTRACE_RUN_OF(KTRACE_TALLY, __VA_ARGS__), \
        KTRACE_LEAD##id = KTRACE_HAS(_THREAD, id) * KTRACE_THREAD_FIELDS_SIZE, \
        KTRACE_TAILS##id = \
            KTRACE_HAS(_STRING, id) + KTRACE_HAS(_CONSTANT, id) + KTRACE_HAS(_BYTES, id), \
        KTRACE_PARTS##id = KTRACE_TAILS##id + KTRACE_HAS(_THREAD, id), \
        /* As stored: a length, a thread's handle, and the other fixed fields. */ \
        KTRACE_PREFIX##id = (KTRACE_TAILS##id != 0) + KTRACE_HAS(_THREAD, id), \
        KTRACE_STORED##id = KTRACE_PREFIX##id + KTRACE_SIZE##id - KTRACE_LEAD##id, \
        KTRACE_IS_SHORT##id = (int)KTRACE_ID##id < (int)KTRACE_SHORT_IDS, \
        KTRACE_OWNS##id = KTRACE_FAST_PATH && KTRACE_IS_SHORT##id != 0, \
        KTRACE_COPIES##id = \
            KTRACE_MAX_INSTANCES > 1 && KTRACE_OWNS##id != 0 && KTRACE_PARTS##id == 0 \
    }; \
    KTRACE_STATIC_ASSERT(KTRACE_SIZE##id + KTRACE_LEAST_STRING * KTRACE_HAS(_STRING, id) + \
                         KTRACE_LEAST_PART * (KTRACE_TAILS##id - KTRACE_HAS(_STRING, id)) <= \
                         KTRACE_MAX_PAYLOAD, "the fields of " name " do not fit a record");

#define KTRACE_EVENT_WRITERS(mask, group, subsystem, id, name, attributes, ...) \
    static __attribute__((noinline)) KTRACE_UNTRACED void ktrace_shared##id( \
        KTRACE_PARAMETERS(__VA_ARGS__)) \
    { \
        typedef struct ktrace_fields##id ktrace_fields; \
        KTRACE_STATIC_ASSERT((0 KTRACE_RUN_OF(KTRACE_PLACE, __VA_ARGS__)) == 0, \
                             "a thread must be the first field of " name); \
        ktrace_u64 ktrace_payload[KTRACE_SIZE##id / 8 + 1]; \
        ktrace_fields *ktrace_to = (ktrace_fields *)ktrace_payload; \
        struct ktrace_part ktrace_parts[KTRACE_PARTS##id + (KTRACE_PARTS##id == 0)]; \
        struct ktrace_part *ktrace_part = ktrace_parts; \
        KTRACE_RUN_OF(KTRACE_ASSIGN, __VA_ARGS__) \
        KTRACE_RUN_OF(KTRACE_PART, __VA_ARGS__) \
        (void)ktrace_to, (void)ktrace_part; \
        __asm__("" : "+m"(ktrace_payload)); /* its padding need not be set */ \
        if (KTRACE_PARTS##id == 0 && KTRACE_IS_SHORT##id != 0) { \
            ktrace_record(KTRACE_ID##id, ktrace_payload, KTRACE_SIZE##id); \
        } else { \
            ktrace_record_parts(KTRACE_ID##id, ktrace_payload, \
                                KTRACE_SIZE##id + 0x10000 * KTRACE_PARTS##id, \
                                KTRACE_PARTS##id != 0 ? ktrace_parts : KTRACE_NULL); \
        } \
    } \
    static KTRACE_UNTRACED void ktrace_own##id(KTRACE_PARAMETERS(__VA_ARGS__)) \
    { \
        const ktrace_word ktrace_saved = KTRACE_MUTANT(UNMASKED) ? 0 : ktrace_port_mask_interrupts(); \
        struct ktrace_ring *ktrace_ring = ktrace_route(ktrace_routes[KTRACE_INDEX##id]); \
        struct ktrace_reservation ktrace_room; \
        if (ktrace_reserve(&ktrace_room, ktrace_ring, KTRACE_ID##id, KTRACE_STORED##id)) { \
            struct ktrace_fields##id *ktrace_to = (struct ktrace_fields##id *)( \
                ktrace_room.payload + KTRACE_PREFIX##id - KTRACE_LEAD##id); \
            ktrace_u8 *ktrace_end = ktrace_room.payload + KTRACE_STORED##id; \
            ktrace_u32 ktrace_tails = 0; \
            ktrace_size ktrace_handle = 0; \
            (void)ktrace_to, (void)ktrace_tails; \
            KTRACE_RUN_OF(KTRACE_ASSIGN, __VA_ARGS__) \
            if (1 KTRACE_RUN_OF(KTRACE_PUT, __VA_ARGS__)) { \
                if (KTRACE_LEAD##id != 0) { \
                    ktrace_room.payload[KTRACE_TAILS##id != 0] = (ktrace_u8)ktrace_handle; \
                } \
                if (KTRACE_TAILS##id != 0) { \
                    ktrace_publish_to(&ktrace_room, ktrace_ring, ktrace_end); \
                } else { \
                    ktrace_publish(&ktrace_room, ktrace_ring); \
                } \
                ktrace_port_restore_interrupts(ktrace_saved); \
                return; \
            } \
            ktrace_give_up(&ktrace_room, ktrace_ring); \
        } \
        ktrace_port_restore_interrupts(ktrace_saved); \
        ktrace_shared##id(KTRACE_ARGUMENTS_OF(__VA_ARGS__)); \
    }

#define KTRACE_EVENT_COPIER(mask, group, subsystem, id, name, attributes, ...) \
    static __attribute__((noinline)) KTRACE_UNTRACED void ktrace_finish##id( \
        KTRACE_RUN_OF(KTRACE_PARAMETER_AND, __VA_ARGS__) struct ktrace_ring *ktrace_ring, \
        ktrace_u64 ktrace_time, ktrace_word ktrace_saved) \
    { \
        ktrace_u64 ktrace_payload[KTRACE_SIZE##id / 8 + 1]; \
        struct ktrace_fields##id *ktrace_to = (struct ktrace_fields##id *)ktrace_payload; \
        KTRACE_RUN_OF(KTRACE_ASSIGN, __VA_ARGS__) \
        KTRACE_RUN_OF(KTRACE_IGNORE, __VA_ARGS__) \
        (void)ktrace_to; \
        __asm__("" : "+m"(ktrace_payload)); \
        ktrace_finish_copies(KTRACE_ID##id, ktrace_payload, KTRACE_SIZE##id, ktrace_saved, \
                             ktrace_ring, ktrace_time); \
    } \
    static KTRACE_UNTRACED void ktrace_copy##id(KTRACE_PARAMETERS(__VA_ARGS__)) \
    { \
        const ktrace_word ktrace_saved = ktrace_port_mask_interrupts(); \
        const ktrace_u32 ktrace_wanted = KTRACE_ACQUIRE(ktrace_copied_to[KTRACE_INDEX##id]); \
        struct ktrace_ring *ktrace_ring = (struct ktrace_ring *)KTRACE_NULL; \
        if (!KTRACE_LIKELY(ktrace_wanted != 0) || \
            !ktrace_enter_all(ktrace_rings[ktrace_port_cpu()], ktrace_wanted, &ktrace_ring)) { \
            ktrace_leave_all(ktrace_ring); \
            ktrace_port_restore_interrupts(ktrace_saved); \
            ktrace_shared##id(KTRACE_ARGUMENTS_OF(__VA_ARGS__)); \
            return; \
        } \
        const ktrace_u64 ktrace_time = ktrace_clock(); \
        struct ktrace_reservation ktrace_room; \
        ktrace_room.room = KTRACE_ROOM; \
        while (ktrace_find_room(&ktrace_room, ktrace_ring, KTRACE_SIZE##id) && \
               ktrace_stamp(&ktrace_room, ktrace_ring, ktrace_time, KTRACE_ID##id)) { \
            struct ktrace_fields##id *ktrace_to = (struct ktrace_fields##id *)ktrace_room.payload; \
            KTRACE_RUN_OF(KTRACE_ASSIGN, __VA_ARGS__) \
            struct ktrace_ring *const ktrace_next = ktrace_ring->next; \
            (void)ktrace_to; \
            ktrace_publish(&ktrace_room, ktrace_ring); \
            if (!(ktrace_ring = ktrace_next)) { \
                ktrace_port_restore_interrupts(ktrace_saved); \
                return; \
            } \
        } \
        ktrace_finish##id(KTRACE_RUN_OF(KTRACE_ARGUMENT_AND, __VA_ARGS__) ktrace_ring, ktrace_time, \
                          ktrace_saved); \
    }

#define KTRACE_EVENT_TEXT(mask, group, subsystem, id, name, attributes, ...) \
    group " " subsystem "/" name KTRACE_RUN_OF(KTRACE_TEXT_OF, __VA_ARGS__) \
    KTRACE_RUN_OF(KTRACE_LEAD, __VA_ARGS__) " " attributes
#define KTRACE_EVENT_TEXT_SIZE(mask, group, subsystem, id, ...) \
    + KTRACE_COMPILED##id * sizeof("event 0x123 " KTRACE_EVENT_TEXT(mask, group, subsystem, id, __VA_ARGS__))

/* KTRACE_LOG() calls the library itself, so any address will do to say that it is on. */
#define KTRACE_WRITER(id, usable, writer) \
    (KTRACE_COMPILED##id == 0 ? (ktrace_writer_fn)0 \
     : KTRACE_HAS(_SWITCH, id) == 2 ? (ktrace_writer_fn)ktrace_record_switch \
     : KTRACE_HAS(_LOG, id) != 0  ? (ktrace_writer_fn)ktrace_describe_events \
     : (usable) != 0              ? (ktrace_writer_fn)writer##id \
                                  : (ktrace_writer_fn)ktrace_shared##id)

#define KTRACE_EVENT_ENTRY(mask, group, subsystem, id, ...) \
    {KTRACE_COMPILED##id != 0 ? KTRACE_EVENT_TEXT(mask, group, subsystem, id, __VA_ARGS__) \
                              : KTRACE_NULL, mask, \
     KTRACE_TAILS##id + KTRACE_HAS(_LOG, id) != 0 ? KTRACE_VARIABLE : 0U + KTRACE_STORED##id, \
     KTRACE_LEAD##id, \
     KTRACE_HAS(_SWITCH, id) != 0 ? KTRACE_WRITES_SWITCH \
     : KTRACE_HAS(_LOG, id) != 0  ? KTRACE_WRITES_LOG : KTRACE_LIBRARY_WRITERS, \
     {KTRACE_WRITER(id, 0, ktrace_own), KTRACE_WRITER(id, KTRACE_OWNS##id, ktrace_own) \
      KTRACE_IF_COPIES(, KTRACE_WRITER(id, KTRACE_COPIES##id, ktrace_copy))}},

#define KTRACE_FIELD_TABLE(mask, group, subsystem, id, name, attributes, ...) \
    static const struct ktrace_field_schema ktrace_field_table##id[] = { \
        KTRACE_RUN_OF(KTRACE_ROW, __VA_ARGS__) {KTRACE_NULL, KTRACE_TYPE_COUNT}};
#define KTRACE_SCHEMA_ENTRY(mask, group, subsystem, id, name, attributes, ...) \
    {group, subsystem, name, subsystem "/" name, attributes, ktrace_field_table##id},

#define KTRACE_DECLARE_EVENTS(LIST) \
    enum { LIST(KTRACE_GROUP_MASK, KTRACE_SKIP) KTRACE_NO_GROUP = 0 }; \
    enum { KTRACE_FOR_LIST(LIST, KTRACE_EVENT_INDEX) KTRACE_EVENT_COUNT }; \
    KTRACE_FOR_LIST(LIST, KTRACE_EVENT_TYPES) \
    KTRACE_EXTERN ktrace_writer_fn ktrace_writers[KTRACE_EVENT_COUNT]; \
    KTRACE_EXTERN const struct ktrace_event_list ktrace_events

#define KTRACE_DEFINE_EVENTS(LIST) \
    KTRACE_STATIC_ASSERT(KTRACE_FIRST_EVENT + KTRACE_EVENT_COUNT <= KTRACE_MAX_EVENTS, \
                         "raise KTRACE_MAX_EVENTS"); \
    ktrace_writer_fn ktrace_writers[KTRACE_EVENT_COUNT]; \
    static struct ktrace_ring *ktrace_routes[KTRACE_EVENT_COUNT][KTRACE_MAX_CPUS]; \
    static ktrace_u32 ktrace_copied_to[KTRACE_EVENT_COUNT]; \
    static struct ktrace_ring *ktrace_rings[KTRACE_MAX_CPUS][KTRACE_MAX_INSTANCES]; \
    KTRACE_FOR_LIST(LIST, KTRACE_EVENT_LAYOUT) \
    KTRACE_FOR_LIST(LIST, KTRACE_EVENT_WRITERS) \
    KTRACE_IF_COPIES(KTRACE_FOR_LIST(LIST, KTRACE_EVENT_COPIER)) \
    KTRACE_FOR_LIST(LIST, KTRACE_FIELD_TABLE) \
    static const struct ktrace_event ktrace_event_table[] = { \
        KTRACE_FOR_LIST(LIST, KTRACE_EVENT_ENTRY) \
    }; \
    static const struct ktrace_schema ktrace_schema_table[] = { \
        KTRACE_FOR_LIST(LIST, KTRACE_SCHEMA_ENTRY) \
    }; \
    static const struct ktrace_group ktrace_group_table[] = { \
        LIST(KTRACE_GROUP_ENTRY, KTRACE_SKIP) {KTRACE_NULL, 0} \
    }; \
    const struct ktrace_event_list ktrace_events = { \
        KTRACE_SWITCHES, KTRACE_EVENT_COUNT, \
        0 KTRACE_FOR_LIST(LIST, KTRACE_EVENT_TEXT_SIZE) LIST(KTRACE_GROUP_TEXT_SIZE, KTRACE_SKIP), \
        ktrace_event_table, KTRACE_SETTINGS ? ktrace_schema_table : KTRACE_NULL, \
        ktrace_group_table, ktrace_writers, KTRACE_FAST_PATH ? ktrace_routes : KTRACE_NULL, \
        KTRACE_FAST_PATH ? ktrace_set_routes : KTRACE_NULL, \
        KTRACE_FAST_PATH ? ktrace_copied_to : KTRACE_NULL, \
        KTRACE_FAST_PATH ? ktrace_rings : KTRACE_NULL}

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

#define KTRACE_WRITER_NOW(id) \
    (KTRACE_COMPILED##id != 0 ? KTRACE_LOAD_WRITER(ktrace_writers[KTRACE_INDEX##id]) \
                              : (ktrace_writer_fn)0)

#define KTRACE(name, ...) \
    do { \
        const ktrace_writer_fn ktrace_chosen = KTRACE_WRITER_NOW(_of_##name); \
        if (__builtin_expect(!!ktrace_chosen, 0)) { \
            ((ktrace_writer_of_##name)ktrace_chosen)(__VA_ARGS__); \
        } \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

#endif
