/* The keys of an instance, but for those that choose events. */
#include "../base/bytes.h"
#include "../base/nearest.h"
#include "optional.h"

#if KTRACE_SETTINGS

#define SETTINGS_HUGE ((uint64_t)1 << 50) /* sizes stop here, so that they never overflow */

bool ktrace_value_as_switch(bool *on)
{
    return ktrace_to_switch(&ktrace_draft.value, on) ||
           ktrace_refuse("'%.*s' is neither 1 nor 0", KTRACE_SHOW(&ktrace_draft.value));
}

bool ktrace_value_as_number(uint64_t most, uint64_t *value)
{
    return (ktrace_to_number(&ktrace_draft.value, 10, value) && *value <= most) ||
           ktrace_refuse("'%.*s' is not a number from 0 to %llu", KTRACE_SHOW(&ktrace_draft.value),
                         (unsigned long long)most);
}

static int32_t settings_choose(const char *keywords)
{
    const int32_t index = ktrace_index_in(&ktrace_draft.value, keywords);

    if (index < 0) {
        ktrace_refuse("'%.*s' is not one of: %s", KTRACE_SHOW(&ktrace_draft.value), keywords);
    }
    return index;
}

/* For actions, which do nothing when set to 0. */
static bool settings_asked(void)
{
    bool on = false;
    return ktrace_value_as_switch(&on) && on;
}

static void settings_tracing_on(void)
{
    bool on = false;

    if (ktrace_value_as_switch(&on)) {
        ktrace_draft_switch(on);
    }
}

static void settings_mode(void)
{
    const int32_t mode = settings_choose(KTRACE_MODE_NAMES);

    if (mode >= 0) {
        ktrace_draft_instance()->mode = (uint32_t)mode;
    }
}

static void settings_ring_bytes(uint64_t bytes)
{
    uint64_t rest = 0;
    const uint64_t slots = ktrace_divide(bytes, KTRACE_BLOCK_SIZE, &rest);

    if (bytes > 0 && slots < 2) {
        ktrace_refuse("a ring needs at least %u bytes", 2U * KTRACE_BLOCK_SIZE);
    } else {
        ktrace_draft_instance()->ring_bytes = bytes - rest;
    }
}

static void settings_buffer_size(void)
{
    struct ktrace_span rest;
    uint64_t bytes = 0;

    ktrace_span_copy(&rest, &ktrace_draft.value);
    const bool valid = ktrace_take_number(&rest, 10, &bytes);
    ktrace_trim(&rest);
    int32_t unit = rest.size == 0 ? 0 : ktrace_index_in(&rest, "b b b k kb kib m mb mib g gb gib");
    if (!valid || unit < 0) {
        ktrace_refuse("'%.*s' is not a size such as 512K or 4M", KTRACE_SHOW(&ktrace_draft.value));
        return;
    }
    for (; unit >= 3 && bytes < SETTINGS_HUGE; unit -= 3) {
        bytes <<= 10;
    }
    bytes = bytes < SETTINGS_HUGE ? bytes : SETTINGS_HUGE;
    settings_ring_bytes(bytes > 0 ? bytes + KTRACE_BLOCK_SIZE - 1 : 0);
}

static void settings_bufsize(void)
{
    uint64_t mebibytes = 0;
    uint64_t unused = 0;

    if (ktrace_value_as_number(UINT64_MAX, &mebibytes)) {
        settings_ring_bytes(
            ktrace_divide(mebibytes < SETTINGS_HUGE >> 20 ? mebibytes << 20 : SETTINGS_HUGE,
                          ktrace_state.cpu_count, &unused));
    }
}

static void settings_cpumask(void)
{
    uint64_t mask = 0;
    const uint64_t present = ktrace_all_cpus();

    if (!ktrace_to_number(&ktrace_draft.value, 16, &mask)) {
        ktrace_refuse("'%.*s' is not a mask in hex", KTRACE_SHOW(&ktrace_draft.value));
        return;
    }
    if ((mask & present) == 0) {
        ktrace_tell("warning", "it names none of the %u CPUs, so nothing is recorded",
                    (unsigned)ktrace_state.cpu_count);
    }
    ktrace_draft_tracing()->skipped_cpus = present & ~mask;
}

static void settings_option(struct ktrace_span *name)
{
    const bool on = !ktrace_take(name, "no");
    const int32_t index = ktrace_index_in(name, KTRACE_OPTION_NAMES);
    uint32_t *options = &ktrace_draft_tracing()->options;

    if (index == 0 && on && ktrace_settings.inspector.backtrace == NULL) {
        ktrace_refuse("this target cannot trace its stack");
    } else if (index >= 0) {
        *options = (*options & ~(1U << index)) | (uint32_t)on << index;
    } else if (ktrace_is(name, "overwrite")) {
        ktrace_draft_instance()->mode = on ? KTRACE_CIRCULAR : KTRACE_ONESHOT;
    } else if (ktrace_index_in(
                   name, "print-parent context-info irq-info markers record-cmd record-tgid "
                         "sym-offset sym-addr event-fork function-fork latency-format raw hex bin "
                         "verbose annotate sleep-time graph-time funcgraph-cpu funcgraph-duration "
                         "funcgraph-overhead funcgraph-proc funcgraph-abstime funcgraph-tail "
                         "funcgraph-overrun funcgraph-retval-hex") >= 0) {
        ktrace_tell("warning", "the option '%s%.*s' has no meaning here", on ? "" : "no",
                    KTRACE_SHOW(name));
    } else {
        ktrace_refuse("no option '%.*s'; there are: overwrite " KTRACE_OPTION_NAMES,
                      KTRACE_SHOW(name));
    }
}

static void settings_options(void)
{
    struct ktrace_span name;

    while (ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &name)) {
        settings_option(&name);
    }
}

static void settings_trace_clock(void)
{
    settings_choose("local global mono mono_raw boot perf x86-tsc");
}

static void settings_alloc_snapshot(void)
{
    bool on = false;

    if (ktrace_value_as_switch(&on)) {
        ktrace_draft_tracing()->spare = on;
    }
}

static void settings_snapshot(void)
{
    if (settings_asked()) {
        ktrace_draft_tracing()->spare = true;
        ktrace_draft.swapped |= ktrace_draft_bit();
    }
}

static void settings_rewind(void)
{
    ktrace_draft.rewound |= settings_asked() ? ktrace_draft_bit() : 0;
}

static void settings_zero(void)
{
    if (settings_asked() && ktrace_state.synchronize == NULL && ktrace_state.cpu_count > 1) {
        ktrace_refuse("this target cannot wait for its other CPUs");
    } else if (settings_asked()) {
        ktrace_draft.zeroed |= ktrace_draft_bit();
    }
}

static void settings_reset(void)
{
    if (settings_asked()) {
        ktrace_draft_reset();
    }
}

static void settings_remove(void)
{
    if (!settings_asked()) {
        return;
    }
    if (ktrace_draft.index == 0) {
        ktrace_refuse("main cannot be removed; bufsize=0 gives its memory back");
        return;
    }
    ktrace_draft_reset();
    ktrace_draft_switch(false);
    ktrace_zero(ktrace_draft_instance(), sizeof(struct ktrace_instance_settings));
    ktrace_draft.removed |= ktrace_draft_bit();
}

static void settings_tracer(void)
{
    const int32_t tracer = settings_choose(KTRACE_TRACER_NAMES);

    if (tracer > 0 && !(ktrace_settings.tracers & 1U << tracer)) {
        ktrace_refuse("this target has no tracer '%.*s'", KTRACE_SHOW(&ktrace_draft.value));
    } else if (tracer >= 0) {
        ktrace_draft_tracing()->tracer = (uint32_t)tracer;
        /* The worst case may come at any time, so there must always be room for it. */
        if (tracer >= KTRACE_TRACER_IRQSOFF) {
            ktrace_draft_instance()->mode = KTRACE_CIRCULAR;
        }
    }
}

static void settings_pids(void)
{
    struct ktrace_tracing *tracing = ktrace_draft_tracing();
    struct ktrace_span item;

    tracing->pid_count = ktrace_draft.appends ? tracing->pid_count : 0;
    while (ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &item)) {
        if (tracing->pid_count == KTRACE_MAX_PIDS) {
            ktrace_refuse("it takes at most %u ids", KTRACE_MAX_PIDS);
            return;
        }
        if (ktrace_to_number(&item, 10, &tracing->pids[tracing->pid_count])) {
            tracing->pid_count++;
        } else {
            ktrace_refuse("'%.*s' is not a process or thread id", KTRACE_SHOW(&item));
        }
    }
}

static void settings_max_depth(void)
{
    uint64_t depth = 0;

    if (ktrace_value_as_number(UINT32_MAX, &depth)) {
        ktrace_draft_tracing()->max_depth = (uint32_t)depth;
    }
}

static void settings_threshold(void)
{
    static const uint32_t nanoseconds[] = {1, 1000, 1000000};
    struct ktrace_span rest;
    uint64_t count = 0;

    ktrace_span_copy(&rest, &ktrace_draft.value);
    const bool valid = ktrace_take_number(&rest, 10, &count) && count < (uint64_t)1 << 40;
    const int32_t unit = rest.size == 0 ? 1 : ktrace_index_in(&rest, "ns us ms");
    if (valid && unit >= 0) {
        ktrace_draft_tracing()->threshold = ktrace_multiply(count, nanoseconds[unit]);
    } else {
        ktrace_refuse("'%.*s' is not a time such as 100us", KTRACE_SHOW(&ktrace_draft.value));
    }
}

static void settings_shadow_depth(void)
{
    ktrace_set_shadow_depth();
}

static const struct {
    const char *name;
    void (*apply)(void);
} settings_keys[] = {
    {"tracing_on", settings_tracing_on},
    {"mode", settings_mode},
    {"buffer_size", settings_buffer_size},
    {"bufsize", settings_bufsize},
    {"cpumask", settings_cpumask},
    {"options", settings_options},
    {"trace_clock", settings_trace_clock},
    {"alloc_snapshot", settings_alloc_snapshot},
    {"snapshot", settings_snapshot},
    {"rewind", settings_rewind},
    {"zero", settings_zero},
    {"reset", settings_reset},
    {"remove", settings_remove},
    {"grpmask", ktrace_set_grpmask},
    {"groups", ktrace_set_groups},
    {"events", ktrace_set_events},
    {"tracer", settings_tracer},
    {"ftrace.pids", settings_pids},
    {"ftrace.graph_max_depth", settings_max_depth},
    {"ftrace.graph_threshold", settings_threshold},
    {"shadow_depth", settings_shadow_depth},
};

void ktrace_set_key(struct ktrace_span *key)
{
    struct ktrace_nearest nearest;
    struct ktrace_span name;

    for (size_t i = 0; i < sizeof(settings_keys) / sizeof(settings_keys[0]); i++) {
        if (ktrace_is(key, settings_keys[i].name)) {
            settings_keys[i].apply();
            return;
        }
    }
    ktrace_span_copy(&name, key);
    if (ktrace_take(&name, "event.")) {
        ktrace_set_event_key(&name);
        return;
    }
    if (ktrace_take(&name, "ftrace.") && ktrace_index_in(&name, KTRACE_LIST_NAMES) >= 0) {
        ktrace_set_function_list(
            (enum ktrace_function_list)ktrace_index_in(&name, KTRACE_LIST_NAMES));
        return;
    }
    ktrace_nearest_init(&nearest, key);
    for (size_t i = 0; i < sizeof(settings_keys) / sizeof(settings_keys[0]); i++) {
        ktrace_span_of(&name, settings_keys[i].name);
        ktrace_nearest_offer(&nearest, &name);
    }
    ktrace_refuse("unknown key%s", ktrace_nearest_hint(&nearest));
}

#endif
