/*
 * The draft through which settings change.
 *
 * ktrace_set() copies each instance's plain settings to a draft and lets each line edit it. A line
 * adds a rule as fresh, or marks one as dying. Only when every line is accepted and every buffer is
 * allocated does the commit change what events see, and it cannot fail.
 */
#ifndef KTRACE_DRAFT_H
#define KTRACE_DRAFT_H

#include "../base/bytes.h"
#include "../base/heap.h"
#include "../core/instance.h"
#include "../functions/instrument.h"

/* What only this layer needs to know. The values in force are in ktrace_state. */
struct ktrace_settings {
    char names[KTRACE_MAX_INSTANCES][KTRACE_INSTANCE_NAME_SIZE]; /* empty while a place is free */
    struct ktrace_rule *rules;                                   /* all of them, oldest first */
    uint32_t rule_count;
    uint32_t defined_ids; /* the most that probes and synthetic events have ever taken */
};

extern struct ktrace_settings ktrace_settings;

struct ktrace_draft {
    char names[KTRACE_MAX_INSTANCES][KTRACE_INSTANCE_NAME_SIZE];
    struct ktrace_instance_settings instances[KTRACE_MAX_INSTANCES];
    uint64_t ring_bytes[KTRACE_MAX_INSTANCES];
    /* Triggers change the live bits too, so the commit writes only those that a line named. */
    uint16_t recorded[KTRACE_MAX_EVENTS];
    uint16_t recorded_named[KTRACE_MAX_EVENTS];
    ktrace_instances on;
    ktrace_instances on_named;
    ktrace_instances named; /* no other instance changes */
    ktrace_instances removed;
    ktrace_instances rewound;
    ktrace_instances zeroed;
    ktrace_instances swapped;
    ktrace_instances resized;
    void *memory[KTRACE_MAX_INSTANCES][2]; /* for new live and spare buffers */
    struct ktrace_memberships *lists;      /* a copy, once a line names a function list */
    uint32_t shadow_depth;
    bool at_boot;
};

/* Visits the rules that are in force, or will be if the draft is committed. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name */
#define KTRACE_EACH_RULE(rule)                                                               \
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) \
        if (!rule->dying)

/* The same for events. `break` does not leave it. */
#define KTRACE_EACH_EVENT(id, schema)                                       \
    for (uint32_t id = KTRACE_FIRST_EVENT; id < ktrace_event_limit(); id++) \
        for (const struct ktrace_schema *schema = ktrace_event_schema(id); schema; schema = NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint32_t ktrace_event_limit(void)
{
    return KTRACE_FIRST_EVENT + ktrace_state.list->count + ktrace_settings.defined_ids;
}

static inline uint64_t ktrace_ring_bytes(uint32_t index)
{
    return (size_t)ktrace_instance_slots(index) * KTRACE_BLOCK_SIZE;
}

/* names.c. Each gives NULL or 0 for an event that is not defined, or that the draft removes. */
const struct ktrace_schema *ktrace_event_schema(uint32_t id);
uint32_t ktrace_find_event(const struct ktrace_span *subsystem, const struct ktrace_span *name);
/* Finds one of the event's own fields, or one that all events have. */
bool ktrace_find_field(uint32_t id, const struct ktrace_span *name, struct ktrace_field *field);
/* The value that `name` stands for in a field shown by names, such as a syscall's number. */
bool ktrace_find_named_value(uint32_t id, const struct ktrace_span *field,
                             const struct ktrace_span *name, uint64_t *value);
/* Takes the next VALUE and NAME of a table of names. `lines` starts with a NULL `at`. */
bool ktrace_next_name(struct ktrace_span *lines, const struct ktrace_span *table, uint64_t *value,
                      struct ktrace_span *name);

#endif
