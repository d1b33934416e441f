/* What an image says about itself in its metadata lines. All text here is printable. */
#ifndef TOOLS_READ_METADATA_H
#define TOOLS_READ_METADATA_H

#include "ktrace/include/format.h"
#include "schema.h"
#include "symbols.h"

#define EVENT_IDS KTRACE_ID_LIMIT
#define CLOCK_HZ_LIMIT UINT64_C(18000000000) /* times 10^9, it still fits 64 bits */

enum milestone {
    MILESTONE_SCHEDULER,
    MILESTONE_CPUS_ONLINE,
    MILESTONE_USER,
    MILESTONES,
};

extern const char *const milestone_names[MILESTONES];

struct name_table {
    char *name;
    struct map values;
};

struct group {
    uint64_t mask;
    char *name;
};

struct panic {
    char *message; /* NULL if the target did not panic */
    uint64_t ticks;
    uint64_t cpu;
    uint64_t thread;
    ARRAY(uint64_t) backtrace;
};

struct program_symbols {
    char *name;
    struct symbols symbols;
};

struct clock_rate {
    uint64_t hz;
    uint64_t since; /* in ticks */
    uint64_t time;  /* the same in nanoseconds, set by clock_settle() */
};

struct metadata {
    char *arch;
    char *cmdline;
    uint64_t clock_hz;
    ARRAY(struct clock_rate) rates; /* each that the clock had, if there were several */
    bool rate_revised;              /* with no word of when */
    bool deterministic;
    char *hang;              /* why the host gave up on the target, or NULL */
    struct map idle_threads; /* by id; empty if that is just 0 */
    uint64_t lines_lost;
    TEXT_MAP(struct named) warnings;
    TEXT_MAP(struct named) tracer_stages;
    struct group groups[64]; /* by the mask's lowest bit */
    ARRAY(struct schema *) schemas;
    const struct schema *by_id[EVENT_IDS];
    const struct schema *lost_schema;
    const struct schema *panic_schema;
    const struct schema *backtrace_schema;
    TEXT_MAP(struct name_table) name_tables;
    struct symbols symbols;
    TEXT_MAP(struct program_symbols) programs; /* by the name of the process */
    char *anchor_name;
    uint64_t anchor_address;
    bool has_milestone[MILESTONES];
    uint64_t milestone_ticks[MILESTONES];
    uint64_t cost_ticks;
    uint64_t cost_events;
    struct panic panic;
};

void metadata_init(struct metadata *metadata);
void metadata_free(struct metadata *metadata);

/* Takes the lines of the chunk at `offset`. Returns how many were malformed. */
size_t metadata_add(struct metadata *metadata, const uint8_t *text, size_t size, uint64_t offset);

/* Gives an id that has no schema one that shows its words. */
void metadata_add_unknown(struct metadata *metadata, uint32_t id);

/* The names of a table's values; empty if there is no such table. */
struct map *metadata_name_table(struct metadata *metadata, const char *table);

static inline bool is_idle_id(const struct metadata *metadata, uint64_t id)
{
    return metadata->idle_threads.count == 0 ? id == 0
                                             : map_get(&metadata->idle_threads, id) != NULL;
}

#endif
