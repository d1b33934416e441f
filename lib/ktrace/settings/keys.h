/*
 * The one table of keys. It drives parsing, `status` (which follows its order), the hints for a
 * mistyped key and the order of boot options. A test keeps docs/settings.md in step with it.
 *
 * A row is: the key, the build switch that it needs, its phase and shape, its parser, its printer,
 * an argument for both, and its meaning. A word in capitals stands for a name.
 */
#ifndef KTRACE_KEYS_H
#define KTRACE_KEYS_H

#include "../base/span.h"

#define KTRACE_CALLS (KTRACE_FUNCTIONS || KTRACE_INSTRUMENT)

/* clang-format off */
#define KTRACE_KEYS(KEY) \
    KEY("reset", SETTINGS, RINGS, SINGLE, ktrace_parse_action, ktrace_show_reset, \
        KTRACE_DO_RESET, "Action: back to no events, filters, triggers, tracer or options, " \
        "before the settings that follow") \
    KEY("buffer_size", SETTINGS, RINGS, SINGLE, ktrace_parse_size, ktrace_show_size, 0, \
        "Bytes per CPU, with `K`, `M` or `G`; at least two blocks, or 0 for none. A change of " \
        "size empties the rings") \
    KEY("bufsize", SETTINGS, RINGS, SINGLE, ktrace_parse_total_size, ktrace_show_nothing, 0, \
        "The same in MiB over all CPUs") \
    KEY("cpumask", SETTINGS, RINGS, SINGLE, ktrace_parse_cpumask, ktrace_show_cpumask, 0, \
        "The CPUs to record, in hex, with or without a comma between each 32") \
    KEY("grpmask", SETTINGS, RINGS, SINGLE, ktrace_parse_grpmask, ktrace_show_grpmask, 0, \
        "Enable exactly the events of these [groups](events.md)") \
    KEY("groups", SETTINGS, RINGS, LIST, ktrace_parse_groups, ktrace_show_nothing, 0, \
        "The same by name: a list, or `all`") \
    KEY("events", SETTINGS, EVENT_LISTS, LIST, ktrace_parse_events, ktrace_show_events, 0, \
        "List of `SUBSYSTEM:EVENT`, `SUBSYSTEM/EVENT` or one name. Globs work, and `!` before an " \
        "item disables") \
    KEY("event.enable", SETTINGS, ENABLE_FLAGS, FLAG, ktrace_parse_enable, ktrace_show_nothing, 0, \
        "Switch: all events. Unlike in Linux, `enable=0` disables") \
    KEY("event.SUBSYSTEM.enable", SETTINGS, ENABLE_FLAGS, FLAG, ktrace_parse_enable, \
        ktrace_show_nothing, 0, "Switch: the subsystem's events") \
    KEY("event.SUBSYSTEM.EVENT.enable", SETTINGS, ENABLE_FLAGS, FLAG, ktrace_parse_enable, \
        ktrace_show_nothing, 0, "Switch: one event") \
    KEY("event.SUBSYSTEM.EVENT.filter", SETTINGS, TRIGGERS, SINGLE, ktrace_parse_filter, \
        ktrace_show_rules, 0, "A [filter](triggers.md#filters); empty or `0` for none") \
    KEY("event.SUBSYSTEM.filter", SETTINGS, TRIGGERS, SINGLE, ktrace_parse_filter, \
        ktrace_show_nothing, 0, "The same for each of its events that has the fields") \
    KEY("event.SUBSYSTEM.EVENT.actions", TRIGGERS, TRIGGERS, LIST, ktrace_parse_actions, \
        ktrace_show_nothing, 0, \
        "A [trigger](triggers.md#triggers). `+=` adds another, and `!` before it removes it") \
    KEY("event.SUBSYSTEM.EVENT.hist.PART", TRIGGERS, TRIGGERS, JOINED, ktrace_parse_hist_part, \
        ktrace_show_nothing, 0, "A [histogram](triggers.md#histograms), key by key") \
    KEY("event.SUBSYSTEM.EVENT.probes", FUNCTIONS, DEFINITIONS, LIST, ktrace_parse_probe, \
        ktrace_show_nothing, 0, \
        "A [probe](triggers.md#probes), usually in `kprobes`. `+=` adds another; empty removes the event") \
    KEY("event.synthetic.EVENT.fields", TRIGGERS, DEFINITIONS, LIST, ktrace_parse_synthetic, \
        ktrace_show_nothing, 0, \
        "List of `TYPE NAME`, separated by `;` or `,`; empty removes the event") \
    KEY("options", SETTINGS, RINGS, LIST, ktrace_parse_options, ktrace_show_options, 0, \
        "List of [options](#options); `no` before one clears it") \
    KEY("ftrace.filters", CALLS, FUNCTIONS, LIST, ktrace_parse_functions, \
        ktrace_show_functions, KTRACE_LIST_FILTERS, \
        "Functions to trace. Empty means all, and `!*` none. `GLOB:COMMAND` sets a " \
        "[trigger](triggers.md#triggers) instead") \
    KEY("ftrace.notraces", CALLS, FUNCTIONS, LIST, ktrace_parse_functions, \
        ktrace_show_functions, KTRACE_LIST_NOTRACES, "Functions never to trace") \
    KEY("ftrace.stops", FUNCTIONS, FUNCTIONS, LIST, ktrace_parse_functions, \
        ktrace_show_functions, KTRACE_LIST_STOPS, \
        "Functions that `function` records and that then turn `tracing_on` off") \
    KEY("ftrace.graph_roots", CALLS, FUNCTIONS, LIST, ktrace_parse_functions, \
        ktrace_show_functions, KTRACE_LIST_ROOTS, "Trace only these and what they call") \
    KEY("ftrace.graph_notraces", CALLS, FUNCTIONS, LIST, ktrace_parse_functions, \
        ktrace_show_functions, KTRACE_LIST_GRAPH_NOTRACES, "Leave out these and what they call") \
    KEY("ftrace.pids", CALLS, FUNCTIONS, LIST, ktrace_parse_pids, ktrace_show_pids, \
        KTRACE_PIDS_OF_CALLS, "List of up to 8 processes or threads to trace. Empty means all") \
    KEY("ftrace.notrace_pids", CALLS, FUNCTIONS, LIST, ktrace_parse_pids, ktrace_show_pids, \
        KTRACE_PIDS_OF_CALLS + 1, "The same, of those never to trace") \
    KEY("event_pid", SETTINGS, RINGS, LIST, ktrace_parse_pids, ktrace_show_pids, \
        KTRACE_PIDS_OF_EVENTS, "List of up to 8 processes or threads whose events to record, " \
        "with the switches to and wake-ups of those threads. Empty means all") \
    KEY("event_notrace_pid", SETTINGS, RINGS, LIST, ktrace_parse_pids, ktrace_show_pids, \
        KTRACE_PIDS_OF_EVENTS + 1, "The same, of those to leave out") \
    KEY("ftrace.graph_max_depth", CALLS, FUNCTIONS, SINGLE, ktrace_parse_max_depth, \
        ktrace_show_max_depth, 0, "Levels of calls to record; 0 for all") \
    KEY("ftrace.graph_threshold", CALLS, FUNCTIONS, SINGLE, ktrace_parse_threshold, \
        ktrace_show_threshold, 0, \
        "Keep only calls that took this long: microseconds, or with `ns`, `us` or `ms`") \
    KEY("shadow_depth", FUNCTIONS, RINGS, SINGLE, ktrace_parse_shadow_depth, \
        ktrace_show_shadow_depth, 0, \
        "For all instances: the most calls that a thread's shadow stack holds; 0 for all it has. " \
        "Deeper calls are counted in `ftrace/funcgraph_overrun`") \
    KEY("profile_hz", SETTINGS, RINGS, SINGLE, ktrace_parse_profile_hz, ktrace_show_profile_hz, 0, \
        "Samples of each CPU's stack a second, up to 100000; 0 for none") \
    KEY("alloc_snapshot", SETTINGS, RINGS, FLAG, ktrace_parse_spare, ktrace_show_spare, 0, \
        "Switch: keep a spare buffer of the same size") \
    KEY("tracer", SETTINGS, TRACER, SINGLE, ktrace_parse_tracer, ktrace_show_tracer, 0, \
        "`nop`, `function`, `function_graph`, `irqsoff` or `wakeup`. Function sites are patched " \
        "while it is `function` or `function_graph`, whatever `tracing_on` is") \
    KEY("mode", SETTINGS, RINGS, SINGLE, ktrace_parse_mode, ktrace_show_mode, 0, \
        "`oneshot` keeps the oldest; `circular` keeps the newest, and in `main` the boot; " \
        "`streaming` is `oneshot` with a reader making room") \
    KEY("tracing_on", SETTINGS, RINGS, SINGLE, ktrace_parse_on, ktrace_show_on, 0, \
        "Switch: whether it records") \
    KEY("trace_clock", SETTINGS, RINGS, SINGLE, ktrace_parse_clock, ktrace_show_nothing, 0, \
        "`local`, `global`, `mono`, `mono_raw`, `boot`, `perf` or `x86-tsc`: all name the one " \
        "clock that there is") \
    KEY("snapshot", SETTINGS, RINGS, SINGLE, ktrace_parse_action, ktrace_show_nothing, \
        KTRACE_DO_SNAPSHOT, "Action: swap the live and the spare buffer") \
    KEY("rewind", SETTINGS, RINGS, SINGLE, ktrace_parse_action, ktrace_show_nothing, \
        KTRACE_DO_REWIND, "Action: discard what the rings hold, with a note of how much") \
    KEY("zero", SETTINGS, RINGS, SINGLE, ktrace_parse_action, ktrace_show_nothing, \
        KTRACE_DO_ZERO, "Action: rewind, and fill the rings' memory with zeros") \
    KEY("remove", SETTINGS, RINGS, SINGLE, ktrace_parse_action, ktrace_show_nothing, \
        KTRACE_DO_REMOVE, "Action: remove the instance and give its memory back")
/* clang-format on */

/* Those from KTRACE_DO_REWIND on need an instance that exists. */
enum {
    KTRACE_DO_RESET,
    KTRACE_DO_SNAPSHOT,
    KTRACE_DO_ZERO,
    KTRACE_DO_REWIND,
    KTRACE_DO_REMOVE
};

/* In the order of enum ktrace_trigger_command. */
#define KTRACE_TRIGGER_NAMES \
    "traceon enable_event enable_hist traceoff disable_event disable_hist stacktrace snapshot"

/*
 * Boot options apply in this order, whatever order they were typed in: an event is defined before
 * it is used, and a group mask is set before single events are added to it.
 */
enum ktrace_phase {
    KTRACE_PHASE_RINGS,
    KTRACE_PHASE_DEFINITIONS,
    KTRACE_PHASE_TRIGGERS,
    KTRACE_PHASE_ENABLE_FLAGS,
    KTRACE_PHASE_EVENT_LISTS,
    KTRACE_PHASE_FUNCTIONS,
    KTRACE_PHASE_TRACER,
    KTRACE_PHASE_COUNT
};

enum ktrace_shape {
    KTRACE_SHAPE_SINGLE,
    KTRACE_SHAPE_FLAG,   /* an empty value is no value */
    KTRACE_SHAPE_LIST,   /* each item may be a += line */
    KTRACE_SHAPE_JOINED, /* a histogram's list: one line, with commas */
};

struct ktrace_key {
    const char *pattern; /* NULL ends the table, and stands for an unknown key */
    enum ktrace_phase phase;
    enum ktrace_shape shape;
};

extern const struct ktrace_key ktrace_keys[];

/* The names in a key as it was typed. Those that it lacks are empty. */
struct ktrace_key_names {
    struct ktrace_span instance; /* `main` unless it names one */
    struct ktrace_span rest;     /* all that follows the instance */
    struct ktrace_span subsystem;
    struct ktrace_span event;
    struct ktrace_span part;
};

/* NULL if `typed` starts with neither "ftrace." nor "ktrace.". It needs no port. */
const struct ktrace_key *ktrace_find_key(const struct ktrace_span *typed,
                                         struct ktrace_key_names *names);

#endif
