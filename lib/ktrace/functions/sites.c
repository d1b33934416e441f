/* Works out from the function lists what each site must do, and has the sites patched. */
#include "sites.h"

#include "../base/bytes.h"
#include "../base/heap.h"
#include "../core/schema.h"
#include "probe.h"

#if KTRACE_FUNCTIONS

#define SITES_MOST 32767U

struct ktrace_functions ktrace_functions;

static struct {
    uint8_t *kinds;
    ktrace_instances changed;
    ktrace_instances was_active;
    ktrace_instances plain_function;
    ktrace_instances plain_graph;
    bool threshold_described;
} sites;

static void sites_reroute(void)
{
    const bool rooted =
        sites.plain_graph != 0 &&
        ktrace_state.instances[ktrace_instance_index(sites.plain_graph)].settings.lists_in_use &
            1U << KTRACE_LIST_ROOTS;

    KTRACE_ADD(ktrace_functions.graph_gate, (uint32_t)(ktrace_functions.rooted - rooted));
    ktrace_functions.rooted = rooted;
    ktrace_set_routes(ktrace_functions.function_routes, sites.plain_function);
    ktrace_set_routes(ktrace_functions.graph_routes, sites.plain_graph);
}

#define SITES_ARGUMENTS "arg1:x64 arg2:x64 arg3:x64 arg4:x64 arg5:x64 arg6:x64 "
#define SITES_FUNCTION_ROLE "role=function label=func caller=parent"

static void sites_describe_events(void)
{
    ktrace_describe_builtin(KTRACE_ID_FUNCTION,
                            "function func:sym parent:sym " SITES_FUNCTION_ROLE);
    ktrace_describe_builtin(KTRACE_ID_FUNCTION_ARGUMENTS,
                            "function func:sym parent:sym " SITES_ARGUMENTS
                            "sp:x64 flags:x8 locks:u8 " SITES_FUNCTION_ROLE);
    ktrace_describe_builtin(KTRACE_ID_ENTRY, KTRACE_ENTRY_SCHEMA(""));
    ktrace_describe_builtin(KTRACE_ID_ENTRY_ARGUMENTS, KTRACE_ENTRY_SCHEMA(SITES_ARGUMENTS));
    ktrace_describe_builtin(KTRACE_ID_EXIT, KTRACE_EXIT_SCHEMA(""));
    ktrace_describe_builtin(KTRACE_ID_EXIT_RESULT, KTRACE_EXIT_SCHEMA("retval:x64 "));
    ktrace_describe_builtin(KTRACE_ID_OVERRUN, KTRACE_OVERRUN_SCHEMA);
}

/* Only once a threshold is used, since a reader must take more trouble over late records. */
static void sites_describe_late_entries(void)
{
    if (!sites.threshold_described) {
        ktrace_describe_builtin(KTRACE_ID_LATE_ENTRY, KTRACE_LATE_ENTRY_SCHEMA(""));
        ktrace_describe_builtin(KTRACE_ID_LATE_ENTRY_ARGUMENTS,
                                KTRACE_LATE_ENTRY_SCHEMA(SITES_ARGUMENTS));
        sites.threshold_described = true;
    }
}

const struct ktrace_symbol *ktrace_site_symbol(size_t site)
{
    static const struct ktrace_symbol unnamed = {0, 0, "?", "?"};
    const struct ktrace_symbol *symbol = ktrace_symbol_at(ktrace_functions.sites[site].function);

    return symbol != NULL && symbol->source != NULL ? symbol : &unnamed;
}

int32_t ktrace_use_patcher(const struct ktrace_patcher *patcher)
{
    const size_t count = patcher->site_count;
    size_t entries = 4;

    if (ktrace_functions.patcher != NULL || ktrace_heap.allocate == NULL || count > SITES_MOST) {
        return KTRACE_ERR_BAD_STATE;
    }
    while (entries < 8 * count) {
        entries *= 2;
    }
    const size_t size =
        count * (sizeof(struct ktrace_function_site) + sizeof(struct ktrace_memberships) + 1) +
        entries * sizeof(uint16_t);
    ktrace_functions.sites = ktrace_allocate(size);
    if (ktrace_functions.sites == NULL) {
        return KTRACE_ERR_NO_MEMORY;
    }
    ktrace_functions.count = count;
    ktrace_functions.lists = (struct ktrace_memberships *)(ktrace_functions.sites + count);
    ktrace_functions.index = (uint16_t *)(ktrace_functions.lists + count);
    ktrace_functions.index_mask = entries - 1;
    sites.kinds = (uint8_t *)(ktrace_functions.index + entries);

    for (size_t i = 0; i < count; i++) {
        size_t place = ktrace_site_hash(patcher->sites[i]);
        while (ktrace_functions.index[place & ktrace_functions.index_mask] != 0) {
            place++;
        }
        ktrace_functions.index[place & ktrace_functions.index_mask] = (uint16_t)(i + 1);
        ktrace_functions.sites[i].function = patcher->sites[i];
        if (i == 0 || patcher->sites[i] < ktrace_state.codebook->text) {
            ktrace_state.codebook->text = patcher->sites[i];
        }
    }
    ktrace_functions.patcher = patcher;
    ktrace_functions.graph_gate = 1;
    ktrace_functions.return_trampoline = patcher->return_trampoline;
    ktrace_state.routes_changed = sites_reroute;
    sites_reroute();
    ktrace_state.tracers |= 1U << KTRACE_TRACER_FUNCTION | 1U << KTRACE_TRACER_GRAPH;
    sites_describe_events();
    return KTRACE_OK;
}

void ktrace_suspend_functions(ktrace_instances changed, const struct ktrace_memberships *lists,
                              uint32_t shadow_depth)
{
    for (size_t i = 0; lists != NULL && i < ktrace_functions.count; i++) {
        for (size_t list = 0; list < KTRACE_LIST_COUNT; list++) {
            changed |= lists[i].members[list] ^ ktrace_functions.lists[i].members[list];
            ktrace_functions.lists[i].members[list] = lists[i].members[list];
        }
    }
    sites.changed = shadow_depth != ktrace_functions.shadow_depth ? ~0U : changed;
    ktrace_functions.shadow_depth = shadow_depth;
    sites.was_active = ktrace_functions.active;
    if (sites.changed & ktrace_functions.active) {
        sites.plain_function = sites.plain_graph = 0;
        sites_reroute();
        KTRACE_STORE(ktrace_functions.active, ktrace_functions.active & ~sites.changed);
        ktrace_synchronize();
    }
}

/* What the instances have in common, as masks. */
struct sites_plan {
    ktrace_instances function;
    ktrace_instances graph;
    ktrace_instances unions;
    ktrace_instances narrowed;
    ktrace_instances arguments;
    ktrace_instances plain_function;
    ktrace_instances plain_graph;
    ktrace_instances using[KTRACE_LIST_COUNT];
};

static void sites_plan_instance(struct sites_plan *plan, uint32_t index)
{
    const struct ktrace_instance_settings *settings = &ktrace_state.instances[index].settings;
    const ktrace_instances bit = 1U << index;
    const bool graph = settings->tracer == KTRACE_TRACER_GRAPH;
    const bool narrowed = settings->pids[KTRACE_PIDS_OF_CALLS].count +
                                  settings->pids[KTRACE_PIDS_OF_CALLS + 1].count >
                              0 ||
                          (graph && settings->options & KTRACE_OPTION_NO_GRAPH_INTERRUPTS);
    const bool plain = !narrowed && !(ktrace_state.general & bit);

    KTRACE_EACH_BIT (list, settings->lists_in_use) {
        plan->using[list] |= bit;
    }
    plan->unions |= settings->options & KTRACE_OPTION_GRAPH_UNION ? bit : 0;
    plan->narrowed |= narrowed ? bit : 0;
    if (settings->tracer == KTRACE_TRACER_FUNCTION) {
        plan->function |= bit;
        plan->plain_function = plain && !(settings->options & KTRACE_OPTION_FUNCTION_STACK)
                                   ? bit
                                   : plan->plain_function;
        plan->arguments |= settings->options & KTRACE_OPTION_FUNCTION_ARGUMENTS ? bit : 0;
    } else if (graph) {
        plan->graph |= bit;
        if (settings->threshold != 0) {
            sites_describe_late_entries();
        } else if (plain && settings->max_depth == 0 && ktrace_functions.shadow_depth == 0 &&
                   !(settings->options &
                     (KTRACE_OPTION_GRAPH_ARGUMENTS | KTRACE_OPTION_GRAPH_RESULT))) {
            plan->plain_graph = bit;
        }
    }
}

static enum ktrace_site_kind sites_choose_handler(const struct sites_plan *plan,
                                                  struct ktrace_function_site *site)
{
    const ktrace_instances graph = site->graphed | site->inside | site->mutes;
    const bool rooted = plan->using[KTRACE_LIST_ROOTS] & graph;
    enum ktrace_shortcut shortcut = KTRACE_NO_SHORTCUT;
    enum ktrace_site_kind kind = KTRACE_SITE_GENERAL;

    if ((site->traced | graph) == 0) {
        shortcut = KTRACE_SHORTCUT_PROBE;
        kind = site->probes != NULL ? kind : KTRACE_SITE_OFF;
    } else if (site->probes != NULL) {
        shortcut = KTRACE_NO_SHORTCUT;
    } else if (graph == 0 && site->traced == plan->plain_function) {
        shortcut = site->traced & plan->arguments ? KTRACE_SHORTCUT_ARGUMENTS : shortcut;
        kind = site->traced & plan->arguments ? kind : KTRACE_SITE_FUNCTION;
    } else if (site->traced == 0 && graph == plan->plain_graph && site->mutes == 0 &&
               !(rooted && site->graphed != 0) && ktrace_fits_short_record(site->function)) {
        shortcut = site->roots != 0 ? KTRACE_SHORTCUT_ROOT : shortcut;
        kind = site->roots != 0 ? kind : KTRACE_SITE_GRAPH;
    }
    for (const struct ktrace_rule *rule = site->probes; rule != NULL; rule = rule->next) {
        kind = ((const struct probe *)rule)->full ? KTRACE_SITE_FULL : kind;
    }
    KTRACE_STORE(site->shortcut, (uint8_t)shortcut);
    return kind;
}

static enum ktrace_site_kind sites_apply_plan(const struct sites_plan *plan, size_t i)
{
    struct ktrace_function_site *site = &ktrace_functions.sites[i];
    ktrace_instances in[KTRACE_LIST_COUNT];

    for (size_t list = 0; list < KTRACE_LIST_COUNT; list++) {
        in[list] = ktrace_functions.lists[i].members[list] & plan->using[list];
    }
    const ktrace_instances rooted = plan->using[KTRACE_LIST_ROOTS];
    const ktrace_instances allowed = ~in[KTRACE_LIST_NOTRACES];
    const ktrace_instances passes =
        (in[KTRACE_LIST_FILTERS] | ~plan->using[KTRACE_LIST_FILTERS]) & allowed;
    const ktrace_instances inside = (passes | (plan->unions & allowed)) & rooted & plan->graph;

    site->stops = (uint16_t)(in[KTRACE_LIST_STOPS] & plan->function);
    site->traced = (uint16_t)((passes & plan->function) | site->stops);
    site->graphed =
        (uint16_t)(passes & plan->graph & (~rooted | (plan->unions & in[KTRACE_LIST_FILTERS])));
    site->inside = (uint16_t)inside;
    site->roots = (uint16_t)(inside & in[KTRACE_LIST_ROOTS]);
    site->mutes = (uint16_t)(in[KTRACE_LIST_GRAPH_NOTRACES] & plan->graph);

    return sites_choose_handler(plan, site);
}

void ktrace_resume_functions(bool probes_changed)
{
    struct sites_plan plan;
    bool repatch = false;

    if (ktrace_functions.patcher == NULL) {
        return;
    }
    ktrace_zero(&plan, sizeof(plan));
    for (uint32_t index = KTRACE_MAX_INSTANCES; index-- > 0;) {
        sites_plan_instance(&plan, index);
    }
    sites.changed &= sites.was_active | plan.function | plan.graph;
    /* An instance can lose the plain path to another instance, or to a trigger of its own. */
    if (plan.plain_function != sites.plain_function || plan.plain_graph != sites.plain_graph) {
        sites.plain_function = sites.plain_graph = 0;
        sites_reroute();
        ktrace_synchronize();
    } else if (sites.changed == 0 && !probes_changed) {
        return;
    }
    bool only_arguments = plan.arguments != 0;
    KTRACE_STORE(ktrace_functions.only_arguments, false);
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        const uint8_t kind = (uint8_t)sites_apply_plan(&plan, i);
        only_arguments =
            only_arguments && (kind == KTRACE_SITE_OFF ||
                               ktrace_functions.sites[i].shortcut == KTRACE_SHORTCUT_ARGUMENTS);
        repatch = repatch || kind != sites.kinds[i];
        sites.kinds[i] = kind;
    }
    if (repatch) {
        ktrace_functions.patcher->patch(sites.kinds);
    }
    ktrace_functions.run += sites.changed != 0;
    KTRACE_EACH_BIT (index, sites.changed) {
        ktrace_functions.runs[index] = ktrace_functions.run;
    }
    ktrace_functions.plain_tag = (uint64_t)ktrace_functions.run << KTRACE_TAG_RUN_SHIFT |
                                 KTRACE_TAG_PLAIN | plan.plain_graph;
    ktrace_functions.narrowed = plan.narrowed;
    KTRACE_STORE(ktrace_functions.only_arguments, only_arguments);
    KTRACE_RELEASE(ktrace_functions.active, plan.function | plan.graph);
    sites.plain_function = plan.plain_function;
    sites.plain_graph = plan.plain_graph;
    sites_reroute();
}

#endif
