/*
 * Translates boot options, Zircon's and Linux's, to the lines of docs/settings.md. This part needs
 * no port. A test keeps docs/boot-options.md in step with the table.
 */
#ifndef KTRACE_OPTIONS_H
#define KTRACE_OPTIONS_H

#include "../include/format.h"
#include "../settings/keys.h"

/* A row is: the name, an older one, the argument, what applies it, its key, and its meaning. */
/* clang-format off */
#define KTRACE_OPTIONS(OPTION) \
    OPTION("ktrace.bufsize", "", "=MIB", options_size, "", \
           "Size of the trace buffer over all CPUs. 32 by default; 0 turns it off") \
    OPTION("ktrace.grpmask", "", "=MASK", options_mask, "", \
           "The [groups](events.md) to trace. 0 by default; `0xFFF` is all") \
    OPTION("ktrace.mode", "", "=MODE", options_key, "ftrace.mode", \
           "`oneshot` (the default) keeps the oldest; `circular` the newest and the boot") \
    OPTION("ktrace.dump", "", "[=0]", options_dump, "", \
           "Print the trace on the console once init's programs have run") \
    OPTION("ktrace.profile_hz", "", "=N", options_key, "ftrace.profile_hz", \
           "Sample each CPU's stack N times a second") \
    OPTION("trace_buf_size", "", "=N[KMG]", options_key, "ftrace.buffer_size", \
           "Size per CPU. The last of this and `ktrace.bufsize` wins") \
    OPTION("trace_event", "", "=LIST", options_key, "ftrace.events", \
           "Events to trace, besides the groups") \
    OPTION("trace_options", "", "=LIST", options_key, "ftrace.options", \
           "[Options](settings.md#options)") \
    OPTION("trace_clock", "", "=CLOCK", options_key, "ftrace.trace_clock", "The clock") \
    OPTION("trace_instance", "", "=NAME[^traceoff][,EVENT]...", ktrace_option_instance, \
           "ftrace.instance", "Create an instance with these events") \
    OPTION("trace_trigger", "", "=EVENT.TRIGGER[,...]", ktrace_option_triggers, "ftrace.event", \
           "Set [triggers](triggers.md#triggers)") \
    OPTION("kprobe_event", "", "=p[:[GROUP/]NAME],FUNCTION[,ARG]...[;...]", \
           ktrace_option_probes, "ftrace.event", \
           "Define and enable [probes](triggers.md#probes), with commas for blanks; `r` for a " \
           "return") \
    OPTION("ftrace", "", "=TRACER", options_key, "ftrace.tracer", \
           "`function`, `function_graph`, `irqsoff` or `wakeup`") \
    OPTION("ftrace_filter", "", "=GLOBS", options_key, "ftrace.ftrace.filters", \
           "Functions to trace") \
    OPTION("ftrace_notrace", "", "=GLOBS", options_key, "ftrace.ftrace.notraces", \
           "Functions never to trace") \
    OPTION("ftrace_graph_filter", "fgraph_filters", "=GLOBS", options_key, \
           "ftrace.ftrace.graph_roots", "Trace only these and what they call") \
    OPTION("ftrace_graph_notrace", "fgraph_notraces", "=GLOBS", options_key, \
           "ftrace.ftrace.graph_notraces", "Leave out these and what they call") \
    OPTION("ftrace_graph_max_depth", "fgraph_max_depth", "=N", options_key, \
           "ftrace.ftrace.graph_max_depth", "Levels of calls to record; 0 for all") \
    OPTION("tracing_thresh", "", "=MICROSECONDS", options_key, "ftrace.ftrace.graph_threshold", \
           "Keep only calls that took this long") \
    OPTION("alloc_snapshot", "", "", options_key, "ftrace.alloc_snapshot", "Keep a spare buffer") \
    OPTION("ftrace_boot_snapshot", "", "[=INSTANCE]", options_boot_snapshot, "", \
           "Take a snapshot at the end of the kernel's boot") \
    OPTION("ftrace_dump_on_oops", "dump_on_oops", "[=0]", options_dump_on_panic, "", \
           "Print the trace on the console at a panic, always of every CPU and instance") \
    OPTION("traceoff_on_warning", "", "[=0]", options_stop_on_warning, "", \
           "Stop recording at a kernel warning") \
    OPTION("bootconfig", "", "", options_nothing, "", \
           "Not needed: a [bootconfig](bootconfig.md) is always read") \
    OPTION("tp_printk", "tp_printk_stop_on_boot", "", options_refuse, "", \
           "Not supported: gives a warning") \
    OPTION("traceoff_after_boot", "", "", options_refuse, "", \
           "Not supported: gives a warning. Pass `freeze` to init") \
    OPTION("stacktrace", "stacktrace_filter", "", options_refuse, "", \
           "Not supported: gives a warning")
/* clang-format on */

/* What options choose besides settings. */
struct ktrace_switches {
    bool dump_after_boot;
    bool dump_on_panic;
    bool stop_on_warning;
    char boot_snapshot[KTRACE_INSTANCE_NAME_SIZE]; /* the instance, or empty */
};

/* A translation under way. Start with all zeros but for the first four. */
struct ktrace_options {
    struct ktrace_text settings;
    struct ktrace_text *messages;
    struct ktrace_switches *switches;
    bool at_boot; /* lines are sorted by phase, and one that does not fit is left out */
    bool in_bootconfig;
    bool overflowed;
    size_t line_start;
    size_t phase_ends[KTRACE_PHASE_COUNT];
};

/* NAME, NAME=VALUE or NAME+=VALUE. */
struct ktrace_word {
    struct ktrace_span name;
    struct ktrace_span value;
    bool has_value;
    bool adds;
};

/* command_line.c. Takes the next word off `rest`. False at the end. */
bool ktrace_next_word(struct ktrace_span *rest, struct ktrace_word *word);
/* Applies the words up to `--`, and leaves in `rest` what follows it. Returns the size of those. */
size_t ktrace_apply_words(struct ktrace_options *options, struct ktrace_span *rest);
/* False for a word that is not a tracing option. */
bool ktrace_apply_word(struct ktrace_options *options, const struct ktrace_word *word);
void ktrace_warn_of_word(const struct ktrace_options *options, const struct ktrace_word *word,
                         const char *problem);
/*
 * For a running target: rewrites the lines that name an option, and copies the others. False if it
 * refused an option, with a message that starts with `refusal`.
 */
bool ktrace_translate_lines(struct ktrace_options *options, const char *text, size_t size,
                            const char *refusal);

/* options.c. *problem becomes NULL or a warning. False if there is no such option. */
bool ktrace_apply_option(struct ktrace_options *options, const struct ktrace_word *word,
                         const char **problem);
/* Adds the line that gives `key` the word's value. At boot, a list always grows. */
void ktrace_add_setting(struct ktrace_options *options, const struct ktrace_span *key,
                        const struct ktrace_word *word);
/* Ends the line that was printed into options->settings, and moves it to its phase. */
void ktrace_end_line(struct ktrace_options *options, enum ktrace_phase phase);
/* Makes blanks of the control characters from `start` on, so that one line stays one line. */
void ktrace_flatten(const struct ktrace_text *text, size_t start);

/* Returns NULL, or the text of a warning. These three are in compound.c. */
typedef const char *ktrace_option_fn(struct ktrace_options *options, const struct ktrace_word *word,
                                     const char *key);
ktrace_option_fn ktrace_option_instance, ktrace_option_triggers, ktrace_option_probes;

#endif
