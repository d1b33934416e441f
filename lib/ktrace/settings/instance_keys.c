/* The keys of an instance, but for those that choose events. */
#include "parser.h"

#if KTRACE_SETTINGS

#define SETTINGS_HUGE ((uint64_t)1 << 50) /* sizes stop here, so that they never overflow */
#define SETTINGS_MODES "oneshot circular streaming"
/* In the order of enum ktrace_option. */
#define SETTINGS_OPTIONS                                                                   \
    "stacktrace func-args funcgraph-args funcgraph-retval funcgraph-irqs funcgraph-union " \
    "func_stack_trace"
#define SETTINGS_INVERTED KTRACE_OPTION_NO_GRAPH_INTERRUPTS /* its name has no `no` */

bool ktrace_value_as_switch(struct ktrace_parser *parser, bool *on)
{
    return ktrace_to_switch(&parser->value, on) ||
           ktrace_refuse(parser, "'%.*s' is neither 1 nor 0", KTRACE_SHOW(&parser->value));
}

bool ktrace_value_as_number(struct ktrace_parser *parser, uint64_t most, uint64_t *value)
{
    return (ktrace_to_number(&parser->value, 10, value) && *value <= most) ||
           ktrace_refuse(parser, "'%.*s' is not a number from 0 to %llu",
                         KTRACE_SHOW(&parser->value), (unsigned long long)most);
}

static int32_t settings_choose(struct ktrace_parser *parser, const char *keywords)
{
    const int32_t index = ktrace_index_in(&parser->value, keywords);

    if (index < 0) {
        ktrace_refuse(parser, "'%.*s' is not one of: %s", KTRACE_SHOW(&parser->value), keywords);
    }
    return index;
}

void ktrace_parse_on(struct ktrace_parser *parser)
{
    bool on = false;

    if (ktrace_value_as_switch(parser, &on)) {
        ktrace_draft_switch(parser, on);
    }
}

void ktrace_parse_spare(struct ktrace_parser *parser)
{
    bool on = false;

    parser->settings->spare = ktrace_value_as_switch(parser, &on) ? on : parser->settings->spare;
}

/* An action does nothing when it is set to 0. */
void ktrace_parse_action(struct ktrace_parser *parser)
{
    struct ktrace_draft *draft = parser->draft;
    const uint32_t action = parser->argument;
    bool on = false;

    if (!ktrace_value_as_switch(parser, &on) || !on) {
        return;
    }
    if (action == KTRACE_DO_ZERO && ktrace_heap.synchronize == NULL && ktrace_state.cpu_count > 1) {
        ktrace_refuse(parser, "this target cannot wait for its other CPUs");
    } else if (action == KTRACE_DO_REMOVE && parser->index == 0) {
        ktrace_refuse(parser, "main cannot be removed; bufsize=0 gives its memory back");
    } else if (action == KTRACE_DO_REMOVE) {
        ktrace_draft_reset(parser);
        ktrace_draft_switch(parser, false);
        ktrace_zero(draft->names[parser->index], KTRACE_INSTANCE_NAME_SIZE);
        draft->ring_bytes[parser->index] = 0;
        draft->removed |= parser->bit;
    } else if (action == KTRACE_DO_RESET) {
        ktrace_draft_reset(parser);
    } else if (action == KTRACE_DO_SNAPSHOT) {
        parser->settings->spare = true;
        draft->swapped |= parser->bit;
    } else {
        *(action == KTRACE_DO_ZERO ? &draft->zeroed : &draft->rewound) |= parser->bit;
    }
}

void ktrace_show_on(struct ktrace_printer *printer)
{
    ktrace_show(printer, "=%u\n", (unsigned)(ktrace_state.on >> printer->index & 1));
}

void ktrace_parse_mode(struct ktrace_parser *parser)
{
    const int32_t mode = settings_choose(parser, SETTINGS_MODES);

    if (mode >= 0) {
        parser->settings->mode = (uint32_t)mode;
    }
}

void ktrace_show_mode(struct ktrace_printer *printer)
{
    printer->main_prefix = "ktrace";
    ktrace_show(printer, "=");
    ktrace_print_word(printer->answer, SETTINGS_MODES, printer->settings->mode);
}

static void settings_ring_bytes(struct ktrace_parser *parser, uint64_t bytes)
{
    uint64_t rest = 0;
    const uint64_t slots = ktrace_divide(bytes, KTRACE_BLOCK_SIZE, &rest);

    if (bytes > 0 && slots < 2) {
        ktrace_refuse(parser, "a ring needs at least %u bytes", 2U * KTRACE_BLOCK_SIZE);
    } else {
        parser->draft->ring_bytes[parser->index] = bytes - rest;
    }
}

void ktrace_parse_size(struct ktrace_parser *parser)
{
    struct ktrace_span rest;
    uint64_t bytes = 0;

    ktrace_span_copy(&rest, &parser->value);
    const bool valid = ktrace_take_number(&rest, 10, &bytes);
    ktrace_trim(&rest);
    int32_t unit = rest.size == 0 ? 0 : ktrace_index_in(&rest, "b b b k kb kib m mb mib g gb gib");
    if (!valid || unit < 0) {
        ktrace_refuse(parser, "'%.*s' is not a size such as 512K or 4M",
                      KTRACE_SHOW(&parser->value));
        return;
    }
    for (; unit >= 3 && bytes < SETTINGS_HUGE; unit -= 3) {
        bytes <<= 10;
    }
    bytes = bytes < SETTINGS_HUGE ? bytes : SETTINGS_HUGE;
    settings_ring_bytes(parser, bytes > 0 ? bytes + KTRACE_BLOCK_SIZE - 1 : 0);
}

void ktrace_show_size(struct ktrace_printer *printer)
{
    const unsigned long long bytes = ktrace_ring_bytes(printer->index);
    const bool kibibytes = (bytes & 1023) == 0 && bytes > 0;

    ktrace_show(printer, "=%llu%s\n", kibibytes ? bytes >> 10 : bytes, kibibytes ? "K" : "");
}

void ktrace_parse_total_size(struct ktrace_parser *parser)
{
    uint64_t mebibytes = 0;
    uint64_t unused = 0;

    if (ktrace_value_as_number(parser, UINT64_MAX, &mebibytes)) {
        settings_ring_bytes(
            parser, ktrace_divide(mebibytes < SETTINGS_HUGE >> 20 ? mebibytes << 20 : SETTINGS_HUGE,
                                  ktrace_state.cpu_count, &unused));
    }
}

static uint64_t settings_all_cpus(void)
{
    uint64_t mask = 0;

    /* A 64-bit shift by a variable calls libgcc on small targets. */
    for (uint32_t cpu = 0; cpu < ktrace_state.cpu_count; cpu++) {
        mask = mask << 1 | 1;
    }
    return mask;
}

void ktrace_parse_cpumask(struct ktrace_parser *parser)
{
    uint64_t mask = 0;
    const uint64_t present = settings_all_cpus();
    bool valid = parser->value.size > 0;

    /* Linux writes a comma between each 32 CPUs. */
    KTRACE_EACH_ITEM (part, &parser->value, ",") {
        uint64_t bits = 0;
        valid = valid && ktrace_to_number(&part, 16, &bits) && mask >> 32 == 0 &&
                (bits >> 32 == 0 || part.size == parser->value.size);
        mask = mask << 32 | bits;
    }
    if (!valid) {
        ktrace_refuse(parser, "'%.*s' is not a mask in hex, of up to 64 CPUs",
                      KTRACE_SHOW(&parser->value));
        return;
    }
    if ((mask & present) == 0) {
        ktrace_tell(parser, "warning", "it names none of the %u CPUs, so nothing is recorded",
                    (unsigned)ktrace_state.cpu_count);
    }
    parser->settings->skipped_cpus = present & ~mask;
}

void ktrace_show_cpumask(struct ktrace_printer *printer)
{
    ktrace_show(printer, "=%llx\n",
                (unsigned long long)(settings_all_cpus() & ~printer->settings->skipped_cpus));
}

/*
 * Linux's other options cannot change here, so each is accepted only in the state that it has. The
 * first two lists shape Linux's text, and the others what it records; of each two, the first is on.
 */
static void settings_fixed_option(struct ktrace_parser *parser, const struct ktrace_span *name,
                                  bool on)
{
    static const char *const lists[] = {
        "print-parent context-info irq-info annotate funcgraph-cpu funcgraph-duration "
        "funcgraph-overhead",
        "sym-offset sym-addr sym-userobj latency-format raw hex bin block verbose fields hash-ptr "
        "printk-msg-only display-graph funcgraph-proc funcgraph-abstime funcgraph-tail "
        "funcgraph-overrun funcgraph-retval-hex",
        "markers record-cmd record-tgid sleep-time graph-time",
        "event-fork function-fork function-trace userstacktrace disable_on_free pause-on-trace "
        "trace_printk func-no-repeats"};
    uint32_t list = 0;

    while (list < 4 && ktrace_index_in(name, lists[list]) < 0) {
        list++;
    }
    if (list == 4) {
        ktrace_refuse(parser, "no option '%.*s'; there are: overwrite " SETTINGS_OPTIONS,
                      KTRACE_SHOW(name));
    } else if (on != (list % 2 == 0)) {
        ktrace_refuse(parser, "the option '%s%.*s' is not supported: %s", on ? "" : "no",
                      KTRACE_SHOW(name),
                      list < 2 ? "it shapes Linux's text, which here is up to ktrace-dump"
                      : on     ? "it is always off"
                               : "it is always on");
    }
}

/* What the target lacks for an option, or NULL. */
static const char *settings_option_needs(uint32_t option)
{
    if (option & (KTRACE_OPTION_STACKTRACE | KTRACE_OPTION_FUNCTION_STACK) &&
        ktrace_state.inspector.backtrace == NULL) {
        return "cannot trace its stack";
    }
    if (option == KTRACE_OPTION_NO_GRAPH_INTERRUPTS && ktrace_state.inspector.context == NULL) {
        return "cannot tell when it is in an interrupt";
    }
    const uint32_t by_patching = KTRACE_OPTION_FUNCTION_ARGUMENTS | KTRACE_OPTION_GRAPH_ARGUMENTS |
                                 KTRACE_OPTION_GRAPH_RESULT | KTRACE_OPTION_FUNCTION_STACK;
    return option & by_patching && !(ktrace_state.tracers & 1U << KTRACE_TRACER_FUNCTION)
               ? "has no patched function sites, which that option needs"
               : NULL;
}

static void settings_option(struct ktrace_parser *parser, struct ktrace_span *name)
{
    const bool on = !ktrace_take(name, "no");
    const int32_t index = ktrace_index_in(name, SETTINGS_OPTIONS);
    const uint32_t option = index >= 0 ? 1U << index : 0;

    if (ktrace_is(name, "overwrite")) {
        parser->settings->mode = on ? KTRACE_CIRCULAR : KTRACE_ONESHOT;
    } else if (index < 0) {
        settings_fixed_option(parser, name, on);
    } else if (on == (option == SETTINGS_INVERTED)) {
        parser->settings->options &= ~option;
    } else if (settings_option_needs(option) != NULL) {
        ktrace_refuse(parser, "this target %s", settings_option_needs(option));
    } else {
        parser->settings->options |= option;
    }
}

void ktrace_parse_options(struct ktrace_parser *parser)
{
    KTRACE_EACH_ITEM (name, &parser->value, KTRACE_LIST_SEPARATORS) {
        settings_option(parser, &name);
    }
}

void ktrace_show_options(struct ktrace_printer *printer)
{
    KTRACE_EACH_BIT (option, printer->settings->options) {
        ktrace_show(printer, "+=%s", 1U << option == SETTINGS_INVERTED ? "no" : "");
        ktrace_print_word(printer->answer, SETTINGS_OPTIONS, option);
    }
}

void ktrace_parse_clock(struct ktrace_parser *parser)
{
    if (ktrace_index_in(&parser->value, "counter uptime tai ppc-tb") >= 0) {
        ktrace_refuse(
            parser,
            "the clock '%.*s' is not supported: there is one, which counts time since the boot",
            KTRACE_SHOW(&parser->value));
    } else {
        settings_choose(parser, KTRACE_CLOCK_NAMES);
    }
}

void ktrace_show_spare(struct ktrace_printer *printer)
{
    if (printer->settings->spare) {
        ktrace_show(printer, "=1\n");
    }
}

void ktrace_show_reset(struct ktrace_printer *printer)
{
    ktrace_show(printer, "=1\n");
}

void ktrace_parse_tracer(struct ktrace_parser *parser)
{
    if (ktrace_index_in(&parser->value, "wakeup_rt wakeup_dl preemptoff preemptirqsoff hwlat "
                                        "osnoise timerlat blk mmiotrace branch") >= 0) {
        ktrace_refuse(parser, "the tracer '%.*s' is not supported; there are: " KTRACE_TRACER_NAMES,
                      KTRACE_SHOW(&parser->value));
        return;
    }
    const int32_t tracer = settings_choose(parser, KTRACE_TRACER_NAMES);
    if (tracer > 0 && !(ktrace_offered_tracers() & 1U << tracer)) {
        ktrace_refuse(parser, "this target has no tracer '%.*s'", KTRACE_SHOW(&parser->value));
    } else if (tracer >= 0) {
        parser->settings->tracer = (uint32_t)tracer;
        /* The worst case may come at any time, so there must always be room for it. */
        if (tracer >= KTRACE_TRACER_IRQSOFF) {
            parser->settings->mode = KTRACE_CIRCULAR;
        }
    }
}

void ktrace_show_tracer(struct ktrace_printer *printer)
{
    ktrace_show(printer, "=");
    ktrace_print_word(printer->answer, KTRACE_TRACER_NAMES, printer->settings->tracer);
}

static void settings_find_other_threads(void)
{
    static const char *const names[KTRACE_OTHER_THREADS][2] = {
        {"sched_switch", "next_pid"}, {"sched_waking", "pid"}, {"sched_wakeup", "pid"}};
    struct ktrace_span subsystem;
    struct ktrace_span name;

    ktrace_span_of(&subsystem, "sched");
    for (size_t i = 0; i < KTRACE_OTHER_THREADS; i++) {
        struct ktrace_other_thread *other = &ktrace_other_threads[i];
        ktrace_span_of(&name, names[i][0]);
        const uint32_t id = ktrace_find_event(&subsystem, &name);
        ktrace_span_of(&name, names[i][1]);
        if (other->event == 0 && id - KTRACE_FIRST_EVENT < ktrace_state.list->count &&
            ktrace_find_field(id, &name, &other->field) && !ktrace_field_is_text(&other->field)) {
            KTRACE_RELEASE(other->event, id);
        }
    }
}

void ktrace_parse_pids(struct ktrace_parser *parser)
{
    struct ktrace_pids *pids = &parser->settings->pids[parser->argument];

    if (parser->argument >= KTRACE_PIDS_OF_EVENTS) {
        settings_find_other_threads();
    }
    pids->count = parser->appends ? pids->count : 0;
    KTRACE_EACH_ITEM (item, &parser->value, KTRACE_LIST_SEPARATORS) {
        if (pids->count == KTRACE_MAX_PIDS) {
            ktrace_refuse(parser, "it takes at most %u ids", KTRACE_MAX_PIDS);
            return;
        }
        if (ktrace_to_number(&item, 10, &pids->ids[pids->count])) {
            pids->count++;
        } else {
            ktrace_refuse(parser, "'%.*s' is not a process or thread id", KTRACE_SHOW(&item));
        }
    }
}

void ktrace_show_pids(struct ktrace_printer *printer)
{
    const struct ktrace_pids *pids = &printer->settings->pids[printer->argument];

    for (uint32_t i = 0; i < pids->count; i++) {
        ktrace_show(printer, "%s=%llu\n", i > 0 ? "+" : "", (unsigned long long)pids->ids[i]);
    }
}

void ktrace_parse_max_depth(struct ktrace_parser *parser)
{
    uint64_t depth = 0;

    if (ktrace_value_as_number(parser, UINT32_MAX, &depth)) {
        parser->settings->max_depth = (uint32_t)depth;
    }
}

void ktrace_show_max_depth(struct ktrace_printer *printer)
{
    if (printer->settings->max_depth != 0) {
        ktrace_show(printer, "=%u\n", (unsigned)printer->settings->max_depth);
    }
}

void ktrace_parse_profile_hz(struct ktrace_parser *parser)
{
    uint64_t hz = 0;

    if (ktrace_value_as_number(parser, KTRACE_MAX_PROFILE_HZ, &hz)) {
        parser->settings->profile_hz = (uint32_t)hz;
    }
}

void ktrace_show_profile_hz(struct ktrace_printer *printer)
{
    printer->main_prefix = "ktrace";
    if (printer->settings->profile_hz != 0) {
        ktrace_show(printer, "=%u\n", (unsigned)printer->settings->profile_hz);
    }
}

void ktrace_parse_threshold(struct ktrace_parser *parser)
{
    static const uint32_t nanoseconds[] = {1, 1000, 1000000};
    struct ktrace_span rest;
    uint64_t count = 0;

    ktrace_span_copy(&rest, &parser->value);
    const bool valid = ktrace_take_number(&rest, 10, &count) && count < (uint64_t)1 << 40;
    const int32_t unit = rest.size == 0 ? 1 : ktrace_index_in(&rest, "ns us ms");
    if (valid && unit >= 0) {
        parser->settings->threshold = ktrace_multiply(count, nanoseconds[unit]);
    } else {
        ktrace_refuse(parser, "'%.*s' is not a time such as 100us", KTRACE_SHOW(&parser->value));
    }
}

void ktrace_show_threshold(struct ktrace_printer *printer)
{
    if (printer->settings->threshold != 0) {
        ktrace_show(printer, "=%lluns\n", (unsigned long long)printer->settings->threshold);
    }
}

#endif
