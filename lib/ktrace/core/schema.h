/* The schemas of events, and the symbols, as tables. */
#ifndef KTRACE_SCHEMA_H
#define KTRACE_SCHEMA_H

#include "../base/span.h"
#include "state.h"

enum ktrace_type_kind {
    KTRACE_KIND_UNSIGNED,
    KTRACE_KIND_SIGNED,
    KTRACE_KIND_ADDRESS,
    KTRACE_KIND_NAME,
    KTRACE_KIND_STRING,
    KTRACE_KIND_FRAMES, /* a stack in a synthetic event */
    KTRACE_KIND_OPAQUE, /* only the host can read it */
};

struct ktrace_type {
    char name[8];
    uint8_t size; /* 0 for a string */
    uint8_t kind;
};

extern const struct ktrace_type ktrace_types[KTRACE_TYPE_COUNT];

/* NULL for an id that no event has ever had. */
const struct ktrace_schema *ktrace_schema_of(uint32_t id);
/* Gives an unused id its schema, for the rest of the boot, and describes it in the trace. */
void ktrace_add_schema(uint32_t id, const struct ktrace_schema *schema);
/* The metadata that ktrace_add_schema() would need. */
size_t ktrace_description_size(const struct ktrace_schema *schema);
/* Appends " NAME:TYPE" for each field. */
void ktrace_print_fields(struct ktrace_text *text, const struct ktrace_schema *schema);
/* The standard groups and then the port's. NULL past the last. */
const struct ktrace_group *ktrace_group_at(size_t index);

/* The graph's records, which patched and instrumented functions share. */
#define KTRACE_CALL_SCHEMA(name, fields, role) \
    name " func:sym48 depth:u16 " fields "role=" role " kind=call label=func depth=depth"
#define KTRACE_ENTRY_SCHEMA(fields) KTRACE_CALL_SCHEMA("funcgraph_entry", fields, "begin")
#define KTRACE_EXIT_SCHEMA(fields) KTRACE_CALL_SCHEMA("funcgraph_exit", fields, "end")
#define KTRACE_LATE_ENTRY_SCHEMA(fields) \
    KTRACE_ENTRY_SCHEMA(fields "calltime:u64 callcpu:u64 ") " time=calltime on_cpu=callcpu"
#define KTRACE_OVERRUN_SCHEMA "funcgraph_overrun calls:u64 role=overrun value=calls"

/* symbols.c */
struct ktrace_symbols {
    const struct ktrace_symbol *table;
    size_t count;
};

extern struct ktrace_symbols ktrace_symbols;

/* NULL if there is none. */
const struct ktrace_symbol *ktrace_find_symbol(const struct ktrace_span *name);

#endif
