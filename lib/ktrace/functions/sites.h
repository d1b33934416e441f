/*
 * Which instance wants what of each function site.
 *
 * A site that one instance alone wants, with no options, is patched to call a handler that writes
 * straight to that instance's ring. Any other site calls the general handler, which looks it up
 * here. The plain handlers fall back on the general one, so a site may safely be of the wrong kind
 * while its settings change.
 */
#ifndef KTRACE_SITES_H
#define KTRACE_SITES_H

#include "../rules/trigger.h"

/* The masks are of instances. */
struct ktrace_function_site {
    uintptr_t function;
    struct ktrace_rule *probes;
    uint16_t traced; /* by the function tracer */
    uint16_t stops;
    uint16_t graphed; /* wherever it is called */
    uint16_t roots;
    uint16_t inside; /* graphed when called inside a root */
    uint16_t mutes;
};

/* A call's tag: the run that it began in, whether it is plain, and who recorded its entry. */
#define KTRACE_TAG_RUN_SHIFT 32
#define KTRACE_TAG_PLAIN 0x10000U
#define KTRACE_DEPTH_SHIFT 48
#define KTRACE_FUNCTION_MASK (((uint64_t)1 << KTRACE_DEPTH_SHIFT) - 1)

struct ktrace_functions {
    struct ktrace_ring *function_routes[KTRACE_MAX_CPUS];
    struct ktrace_ring *graph_routes[KTRACE_MAX_CPUS];
    struct ktrace_call_stack *stacks[KTRACE_MAX_CPUS]; /* of the running threads */
    uintptr_t return_trampoline;
    uint64_t plain_tag;
    ktrace_instances active;   /* those whose masks are in force */
    ktrace_instances narrowed; /* those that choose by process or leave out interrupts */
    /* Each change of settings starts a run. An instance ignores calls from before its own last. */
    uint32_t run;
    uint32_t runs[KTRACE_MAX_INSTANCES];
    uint32_t shadow_depth;
    const struct ktrace_patcher *patcher;
    struct ktrace_function_site *sites;
    uint16_t *index; /* open-addressed: a site's number plus one */
    size_t index_mask;
};

extern struct ktrace_functions ktrace_functions;

/* Functions lie close together and apart by 16 bytes or more, so few share a place. */
static inline size_t ktrace_site_hash(uintptr_t function)
{
    return function / 16;
}

/* NULL if the function has no site. */
static inline struct ktrace_function_site *ktrace_find_site(uintptr_t function)
{
    for (size_t place = ktrace_site_hash(function);; place++) {
        const uint32_t entry = ktrace_functions.index[place & ktrace_functions.index_mask];
        if (entry == 0 || ktrace_functions.sites[entry - 1].function == function) {
            return entry != 0 ? &ktrace_functions.sites[entry - 1] : NULL;
        }
    }
}

/* For each list, the instances that have a function in it. */
struct ktrace_memberships {
    uint16_t members[KTRACE_LIST_COUNT];
};

/* What the settings say of each site. Events never read it. */
struct ktrace_choices {
    size_t count;
    const struct ktrace_symbol **symbols;
    struct ktrace_memberships *lists;
    struct ktrace_memberships *draft; /* a copy, once a line names a list */
    bool drafted;
    uint32_t draft_shadow_depth;
};

extern struct ktrace_choices ktrace_choices;

/* choices.c. Refuses with the nearest names. */
void ktrace_refuse_function(const struct ktrace_span *typed);

#endif
