#include "bootopts/options.h"

static const char *apply_setting(const struct bootopts_use *use)
{
    bootopts_add_setting(use->settings, span_of(use->option->key), use->word);
    return NULL;
}

/* The library would cut the size anyway; this keeps an absurd one from overflowing first. */
static const char *apply_size(const struct bootopts_use *use)
{
    uint64_t mebibytes;
    if (!span_to_number(use->word.value, &mebibytes)) {
        return "not a number of MiB; ignored";
    }
    span_add(&use->settings->buffer, SPAN("ktrace.bufsize="));
    span_add_number(&use->settings->buffer,
                    mebibytes > UINT32_MAX ? UINT32_MAX : (uint32_t)mebibytes);
    bootopts_end_line(use->settings, BOOTOPTS_PHASE_RINGS);
    return NULL;
}

static const char *apply_mask(const struct bootopts_use *use)
{
    uint64_t mask;
    if (!span_to_number(use->word.value, &mask) || mask > UINT32_MAX) {
        return "not a 32-bit number such as 0xFFF; ignored";
    }
    span_add(&use->settings->buffer, SPAN("ktrace.grpmask="));
    span_add_number(&use->settings->buffer, (uint32_t)mask);
    bootopts_end_line(use->settings, BOOTOPTS_PHASE_RINGS);
    return NULL;
}

static const char *set_switch(const struct bootopts_use *use, size_t offset)
{
    bool on;
    if (!ktrace_to_switch(&use->word.value, &on)) {
        return "neither on nor off; ignored";
    }
    if (use->switches) {
        *(bool *)((char *)use->switches + offset) = on;
    }
    return NULL;
}

static const char *apply_dump(const struct bootopts_use *use)
{
    return set_switch(use, offsetof(struct bootopts, dump_after_boot));
}

static const char *apply_stop_on_warning(const struct bootopts_use *use)
{
    return set_switch(use, offsetof(struct bootopts, stop_on_warning));
}

static const char *apply_dump_on_panic(const struct bootopts_use *use)
{
    bool on;
    const bool whole = ktrace_to_switch(&use->word.value, &on);
    if (use->switches) {
        use->switches->dump_on_panic = on;
    }
    return whole || !use->settings->at_boot ? NULL : "the dump will hold every CPU and instance";
}

static const char *apply_panic_stage(const struct bootopts_use *use)
{
    const struct ktrace_span stage = use->word.value;
    if (!span_is_word(stage) || stage.size >= BOOTOPTS_NAME_SIZE) {
        return "not the name of an init stage; ignored";
    }
    if (!use->settings->at_boot) {
        return "only for a boot";
    }
    __builtin_memcpy(use->switches->panic_stage, stage.at, stage.size);
    use->switches->panic_stage[stage.size] = '\0';
    return NULL;
}

static const char *apply_nothing(const struct bootopts_use *use)
{
    (void)use;
    return NULL;
}

static const char *refuse(const struct bootopts_use *use)
{
    (void)use;
    return "not supported by this kernel; ignored";
}

const struct bootopts_option bootopts_options[] = {
    {"ktrace.bufsize", NULL, "=MIB", apply_size, NULL,
     "Size of the trace buffer over all CPUs. 32 by default; 0 turns it off"},
    {"ktrace.grpmask", NULL, "=MASK", apply_mask, NULL,
     "The [groups](events.md) to trace. 0 by default; `0xFFF` is all"},
    {"ktrace.mode", NULL, "=MODE", apply_setting, "ftrace.mode",
     "`oneshot` (the default) keeps the oldest; `circular` the newest and the boot"},
    {"ktrace.dump", NULL, "[=0]", apply_dump, NULL,
     "Print the trace on the console once init's programs have run"},
    {"trace_buf_size", NULL, "=N[KMG]", apply_setting, "ftrace.buffer_size",
     "Size per CPU. The last of this and `ktrace.bufsize` wins"},
    {"trace_event", NULL, "=LIST", apply_setting, "ftrace.events",
     "Events to trace, besides the groups"},
    {"trace_options", NULL, "=LIST", apply_setting, "ftrace.options",
     "[Options](settings.md#options)"},
    {"trace_clock", NULL, "=CLOCK", apply_setting, "ftrace.trace_clock", "The clock"},
    {"trace_instance", NULL, "=NAME[^traceoff][,EVENT]...", bootopts_apply_instance, NULL,
     "Create an instance with these events"},
    {"trace_trigger", NULL, "=EVENT.TRIGGER[,...]", bootopts_apply_triggers, NULL,
     "Set [triggers](triggers.md#triggers)"},
    {"kprobe_event", NULL, "=p[:NAME],FUNCTION[,ARG]...[;...]", bootopts_apply_probes, NULL,
     "Define and enable [probes](triggers.md#probes), with commas for blanks; `r` for a return"},
    {"ftrace", NULL, "=TRACER", apply_setting, "ftrace.tracer",
     "`function`, `function_graph`, `irqsoff` or `wakeup`"},
    {"ftrace_filter", NULL, "=GLOBS", apply_setting, "ftrace.ftrace.filters", "Functions to trace"},
    {"ftrace_notrace", NULL, "=GLOBS", apply_setting, "ftrace.ftrace.notraces",
     "Functions never to trace"},
    {"ftrace_graph_filter", "fgraph_filters", "=GLOBS", apply_setting, "ftrace.ftrace.graph_roots",
     "Trace only these and what they call"},
    {"ftrace_graph_notrace", "fgraph_notraces", "=GLOBS", apply_setting,
     "ftrace.ftrace.graph_notraces", "Leave out these and what they call"},
    {"ftrace_graph_max_depth", "fgraph_max_depth", "=N", apply_setting,
     "ftrace.ftrace.graph_max_depth", "Levels of calls to record; 0 for all"},
    {"tracing_thresh", NULL, "=MICROSECONDS", apply_setting, "ftrace.ftrace.graph_threshold",
     "Keep only calls that took this long"},
    {"alloc_snapshot", NULL, "", apply_setting, "ftrace.alloc_snapshot", "Keep a spare buffer"},
    {"ftrace_boot_snapshot", NULL, "[=INSTANCE]", bootopts_apply_boot_snapshot, NULL,
     "Take a snapshot at the end of the kernel's boot"},
    {"ftrace_dump_on_oops", "dump_on_oops", "[=0]", apply_dump_on_panic, NULL,
     "Print the trace on the console at a panic, always of every CPU and instance"},
    {"traceoff_on_warning", NULL, "[=0]", apply_stop_on_warning, NULL,
     "Stop recording at a kernel warning"},
    {"debug.panic", NULL, "=STAGE", apply_panic_stage, NULL, "Panic at the end of this init stage"},
    {"bootconfig", NULL, "", apply_nothing, NULL,
     "Not needed: a [bootconfig](bootconfig.md) is always read"},
    {"tp_printk", "tp_printk_stop_on_boot", "", refuse, NULL, "Not supported: gives a warning"},
    {"traceoff_after_boot", NULL, "", refuse, NULL,
     "Not supported: gives a warning. Pass `freeze` to init"},
    {"stacktrace", "stacktrace_filter", "", refuse, NULL, "Not supported: gives a warning"},
    {0},
};

const struct bootopts_option *bootopts_find_option(struct ktrace_span name)
{
    for (const struct bootopts_option *option = bootopts_options; option->name; option++) {
        if (span_is(name, option->name) || (option->old_name && span_is(name, option->old_name))) {
            return option;
        }
    }
    return NULL;
}

const char *bootopts_apply_option(const struct bootopts_use *use)
{
    /* On a running target an empty value clears a list. */
    const bool missing = use->settings->at_boot ? !use->word.value.size : !use->word.has_value;
    if (missing && use->option->argument[0] == '=') {
        return "needs a value, with no blanks around the =; ignored";
    }
    return use->option->apply(use);
}
