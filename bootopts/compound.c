/* The options whose one value stands for several settings, or names a part of the key. */
#include "bootopts/options.h"

static bool is_name(struct ktrace_span name)
{
    return span_is_word(name) && name.size < BOOTOPTS_NAME_SIZE;
}

static void begin_instance_key(struct ktrace_text *buffer, struct ktrace_span instance)
{
    span_add(buffer, SPAN("ftrace.instance."));
    span_add(buffer, instance);
}

const char *bootopts_apply_instance(const struct bootopts_use *use)
{
    struct ktrace_text *buffer = &use->settings->buffer;
    struct ktrace_span events = use->word.value;
    struct ktrace_span flags = span_split(&events, ',');
    const bool has_address = span_find(flags, '@') < flags.size;
    flags.size = span_find(flags, '@');
    const struct ktrace_span name = span_split(&flags, '^');
    if (!is_name(name)) {
        return "not the name of an instance; ignored";
    }

    const char *problem = has_address ? "an instance's address cannot be chosen" : NULL;
    bool off = false;
    while (flags.size) {
        if (span_is(span_split(&flags, '^'), "traceoff")) {
            off = true;
        } else {
            problem = "only the flag traceoff is supported";
        }
    }
    if (off || !events.size) {
        begin_instance_key(buffer, name);
        span_add(buffer, off ? SPAN(".tracing_on=0") : SPAN(".tracing_on=1"));
        bootopts_end_line(use->settings, BOOTOPTS_PHASE_RINGS);
    }
    if (events.size) {
        begin_instance_key(buffer, name);
        span_add(buffer, SPAN(".events+="));
        span_add_flat(buffer, events);
        bootopts_end_line(use->settings, BOOTOPTS_PHASE_EVENT_LISTS);
    }
    return problem;
}

const char *bootopts_apply_boot_snapshot(const struct bootopts_use *use)
{
    const struct ktrace_span name = use->word.value.size ? use->word.value : SPAN("main");
    if (!is_name(name)) {
        return "not the name of an instance; ignored";
    }
    if (!use->settings->at_boot) {
        return "only for a boot";
    }
    if (use->word.value.size) {
        begin_instance_key(&use->settings->buffer, name);
    } else {
        span_add(&use->settings->buffer, SPAN("ftrace"));
    }
    span_add(&use->settings->buffer, SPAN(".alloc_snapshot"));
    bootopts_end_line(use->settings, BOOTOPTS_PHASE_RINGS);
    __builtin_memcpy(use->switches->boot_snapshot, name.at, name.size);
    use->switches->boot_snapshot[name.size] = '\0';
    return NULL;
}

/* Whether `text` starts with EVENT.COMMAND, as opposed to a histogram's FIELD.MODIFIER. */
static bool starts_trigger(struct ktrace_span text)
{
    static const char *const commands[] = {"traceon", "traceoff", "snapshot", "stacktrace",
                                           "enable_", "disable_", "hist:"};
    text = span_trim(text);
    while (text.size && span_is_word_letter(text.at[0])) {
        text = span_from(text, 1);
    }
    if (!span_take(&text, ".")) {
        return false;
    }
    for (size_t i = 0; i < sizeof(commands) / sizeof(commands[0]); i++) {
        if (span_starts(text, commands[i])) {
            return true;
        }
    }
    return false;
}

/* Commas part the triggers, but also a histogram's keys and values. */
static struct ktrace_span next_trigger(struct ktrace_span *rest)
{
    struct ktrace_span trigger = *rest;
    do {
        const struct ktrace_span piece = span_split(rest, ',');
        trigger.size = (size_t)(piece.at + piece.size - trigger.at);
    } while (rest->size && !starts_trigger(*rest));
    return span_trim(trigger);
}

const char *bootopts_apply_triggers(const struct bootopts_use *use)
{
    struct ktrace_text *buffer = &use->settings->buffer;
    const char *problem = NULL;
    for (struct ktrace_span rest = use->word.value; rest.size;) {
        struct ktrace_span trigger = next_trigger(&rest);
        const struct ktrace_span event = span_split(&trigger, '.');
        if (!span_is_word(event) || !trigger.size) {
            problem = "a trigger is EVENT.TRIGGER; one is ignored";
            continue;
        }
        span_add(buffer, SPAN("ftrace.event.*."));
        span_add(buffer, event);
        span_add(buffer, SPAN(".actions+="));
        span_add_flat(buffer, trigger);
        bootopts_end_line(use->settings, BOOTOPTS_PHASE_TRIGGERS);
    }
    return problem;
}

struct probe {
    bool at_return;
    struct ktrace_span group;
    struct ktrace_span name; /* empty for Linux's default */
    struct ktrace_span location;
    struct ktrace_span arguments;
};

static bool read_probe(struct ktrace_span text, struct probe *probe)
{
    probe->name = span_trim(span_split(&text, ','));
    probe->location = span_trim(span_split(&text, ','));
    probe->arguments = text;
    struct ktrace_span type = span_split(&probe->name, ':');
    const bool has_group = span_find(probe->name, '/') < probe->name.size;
    probe->group = has_group ? span_split(&probe->name, '/') : SPAN("kprobes");

    uint64_t max_active;
    probe->at_return = span_take(&type, "r");
    const bool known_type =
        probe->at_return ? !type.size || span_to_number(type, &max_active) : span_is(type, "p");
    const struct ktrace_span suffix = span_from(probe->location, span_find(probe->location, '%'));
    if (span_is(suffix, "%return")) {
        probe->at_return = true;
        probe->location.size -= suffix.size;
    }
    return known_type && probe->location.size && (!probe->name.size || span_is_word(probe->name));
}

static void begin_probe_key(struct ktrace_text *buffer, const struct probe *probe)
{
    span_add(buffer, SPAN("ftrace.event.kprobes."));
    span_add(buffer, probe->name);
    if (probe->name.size) {
        return;
    }
    span_add(buffer, probe->at_return ? SPAN("r_") : SPAN("p_"));
    struct ktrace_span offset = probe->location;
    const struct ktrace_span symbol = span_split(&offset, '+');
    for (size_t i = 0; i < symbol.size; i++) {
        const struct ktrace_span letter = {symbol.at + i, 1};
        span_add(buffer, span_is_word(letter) ? letter : SPAN("_"));
    }
    span_add(buffer, SPAN("_"));
    span_add(buffer, span_is_word(offset) ? offset : SPAN("0"));
}

static void add_probe(struct bootopts_settings *settings, struct probe probe)
{
    struct ktrace_text *buffer = &settings->buffer;
    begin_probe_key(buffer, &probe);
    span_add(buffer, SPAN(".probes+="));
    span_add_flat(buffer, probe.location);
    span_add(buffer, probe.at_return ? SPAN("%return") : SPAN(""));
    while (probe.arguments.size) {
        span_add(buffer, SPAN(" "));
        span_add_flat(buffer, span_split(&probe.arguments, ','));
    }
    bootopts_end_line(settings, BOOTOPTS_PHASE_DEFINITIONS);

    begin_probe_key(buffer, &probe);
    span_add(buffer, SPAN(".enable"));
    bootopts_end_line(settings, BOOTOPTS_PHASE_EVENT_LISTS);
}

const char *bootopts_apply_probes(const struct bootopts_use *use)
{
    const char *problem = NULL;
    for (struct ktrace_span rest = use->word.value; rest.size;) {
        struct probe probe;
        if (!read_probe(span_split(&rest, ';'), &probe)) {
            problem = "a probe is p or r, then [:NAME],FUNCTION[,ARG]...; one is ignored";
            continue;
        }
        if (!span_is(probe.group, "kprobes")) {
            problem = "a probe's group is always kprobes";
        }
        add_probe(use->settings, probe);
    }
    return problem;
}
