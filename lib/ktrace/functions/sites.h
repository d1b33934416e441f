/*
 * Which instance wants what of each function site.
 *
 * A *plain* instance has no options that need the general path. A site that it alone wants is
 * patched to call a handler that writes straight to that instance's ring. Any other site calls the
 * general handler, which looks it up here. The plain handlers fall back on the general one, so a
 * site may safely be of the wrong kind while its settings change.
 */
#ifndef KTRACE_SITES_H
#define KTRACE_SITES_H

#include "../rules/rule.h"

enum ktrace_function_list {
    KTRACE_LIST_FILTERS,
    KTRACE_LIST_NOTRACES,
    KTRACE_LIST_STOPS,
    KTRACE_LIST_ROOTS,
    KTRACE_LIST_GRAPH_NOTRACES,
    KTRACE_LIST_COUNT,
};

/* For each list, the instances that have a function in it. */
struct ktrace_memberships {
    uint16_t members[KTRACE_LIST_COUNT];
};

/* What the general handler may do for a site without the general path. */
enum ktrace_shortcut {
    KTRACE_NO_SHORTCUT,
    KTRACE_SHORTCUT_ROOT,      /* a root of the plain graph, and no more */
    KTRACE_SHORTCUT_ARGUMENTS, /* the plain function tracer, with func-args */
    KTRACE_SHORTCUT_PROBE,     /* probes, and no more */
};

/* The masks are of instances, and are worked out from the lists. */
struct ktrace_function_site {
    uintptr_t function;
    struct ktrace_rule *probes;
    uint16_t traced; /* by the function tracer */
    uint16_t stops;
    uint16_t graphed; /* wherever it is called */
    uint16_t roots;
    uint16_t inside; /* graphed when called inside a root */
    uint16_t mutes;
    uint8_t shortcut; /* enum ktrace_shortcut */
};

/* A call's tag: the run that it began in, two flags, and the instances that recorded its entry. */
#define KTRACE_TAG_RUN_SHIFT 32
#define KTRACE_TAG_PLAIN 0x10000U /* the fast handlers may take its return, and the calls in it */
#define KTRACE_TAG_ROOT 0x20000U  /* it is counted in `graph_gate` */

struct ktrace_functions {
    struct ktrace_ring *function_routes[KTRACE_MAX_CPUS];
    struct ktrace_ring *graph_routes[KTRACE_MAX_CPUS];
    struct ktrace_call_stack *stacks[KTRACE_MAX_CPUS]; /* of the running threads */
    uintptr_t return_trampoline;
    uint64_t plain_tag;
    /*
     * The roots that are running, on any thread; plus 1 unless the plain graph has roots. At 0, a
     * site of KTRACE_SITE_GRAPH has nothing to do.
     */
    uint32_t graph_gate;
    bool only_arguments;       /* every general site has KTRACE_SHORTCUT_ARGUMENTS */
    bool rooted;               /* the plain graph has roots */
    ktrace_instances active;   /* those whose masks are in force */
    ktrace_instances narrowed; /* those that choose by process or leave out interrupts */
    /* Numbers the changes of settings. An instance ignores calls older than its latest change. */
    uint32_t run;
    uint32_t runs[KTRACE_MAX_INSTANCES];
    uint32_t shadow_depth;
    const struct ktrace_patcher *patcher;
    struct ktrace_function_site *sites;
    uint16_t *index; /* open-addressed: a site's number plus one */
    size_t index_mask;
    /* Events never read these. */
    size_t count;
    struct ktrace_memberships *lists;
};

extern struct ktrace_functions ktrace_functions;

/* Functions are consecutive and at least 16 bytes long, so this hash seldom collides. */
static inline size_t ktrace_site_hash(uintptr_t function)
{
    return function / 16;
}

static inline bool ktrace_fits_short_record(uintptr_t function)
{
    return function - (uintptr_t)ktrace_state.codebook->text < KTRACE_TEXT_SPAN;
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

/* The function of a site, or one named "?". */
const struct ktrace_symbol *ktrace_site_symbol(size_t site);

/*
 * A change of settings has two steps. The first, before the new settings are stored, suspends the
 * instances whose settings or lists differ; `lists` is NULL if they stay. The second patches.
 */
void ktrace_suspend_functions(ktrace_instances changed, const struct ktrace_memberships *lists,
                              uint32_t shadow_depth);
void ktrace_resume_functions(bool probes_changed);

#endif
