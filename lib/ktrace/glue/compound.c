/* The options whose one value stands for several settings, or names a part of the key. */
#include "../include/config.h"
#include "options.h"

#if KTRACE_SETTINGS

const char *ktrace_option_instance(struct ktrace_options *options, const struct ktrace_word *word,
                                   const char *key)
{
    struct ktrace_span events;
    struct ktrace_span flags;
    struct ktrace_span name;
    struct ktrace_span flag;
    bool off = false;

    ktrace_span_copy(&events, &word->value);
    ktrace_split(&events, ",", &flag);
    const char *problem =
        ktrace_split(&flag, "@", &flags) ? "an instance's address cannot be chosen" : NULL;
    ktrace_split(&flags, "^", &name);
    if (!ktrace_is_key_word(&name) || name.size >= KTRACE_INSTANCE_NAME_SIZE) {
        return "not the name of an instance; ignored";
    }
    while (ktrace_next_item(&flags, "^", &flag)) {
        off = off || ktrace_is(&flag, "traceoff");
        problem =
            ktrace_is(&flag, "traceoff") ? problem : "of the flags, only traceoff is supported";
    }
    if (off || events.size == 0) {
        ktrace_print(&options->settings, "%s.%.*s.tracing_on=%d", key, KTRACE_SHOW(&name), !off);
        ktrace_end_line(options, KTRACE_PHASE_RINGS);
    }
    if (events.size > 0) {
        ktrace_print(&options->settings, "%s.%.*s.events+=%.*s", key, KTRACE_SHOW(&name),
                     KTRACE_SHOW(&events));
        ktrace_end_line(options, KTRACE_PHASE_EVENT_LISTS);
    }
    return problem;
}

/* Whether `text` starts with EVENT.COMMAND, as opposed to a histogram's FIELD.MODIFIER. */
static bool compound_starts_trigger(const struct ktrace_span *text)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_copy(&rest, text);
    ktrace_trim(&rest);
    ktrace_take_word(&rest, &word);
    return ktrace_take(&rest, ".") && ktrace_take_word(&rest, &word) &&
           ktrace_index_in(&word, "hist " KTRACE_TRIGGER_NAMES) >= 0;
}

const char *ktrace_option_triggers(struct ktrace_options *options, const struct ktrace_word *word,
                                   const char *key)
{
    const char *problem = NULL;
    struct ktrace_span rest;
    struct ktrace_span trigger;
    struct ktrace_span piece;

    for (ktrace_span_copy(&rest, &word->value); rest.size > 0;) {
        /* Commas part the triggers, but also a histogram's keys and values. */
        trigger.at = rest.at;
        while (ktrace_split(&rest, ",", &piece) && rest.size > 0 &&
               !compound_starts_trigger(&rest)) {
        }
        trigger.size = (size_t)(piece.at - trigger.at) + piece.size;
        ktrace_trim(&trigger);
        ktrace_split(&trigger, ".", &piece);
        if (!ktrace_is_key_word(&piece) || trigger.size == 0) {
            problem = "a trigger is EVENT.TRIGGER; one is ignored";
            continue;
        }
        ktrace_print(&options->settings, "%s.*.%.*s.actions+=%.*s", key, KTRACE_SHOW(&piece),
                     KTRACE_SHOW(&trigger));
        ktrace_end_line(options, KTRACE_PHASE_TRIGGERS);
    }
    return problem;
}

struct compound_probe {
    struct ktrace_span group;
    struct ktrace_span name; /* empty for Linux's default */
    struct ktrace_span function;
    struct ktrace_span offset;
    bool at_return;
};

/* Leaves the arguments in `text`. */
static bool compound_read_probe(struct ktrace_span *text, struct compound_probe *probe)
{
    struct ktrace_span type;
    struct ktrace_span place;
    uint64_t max_active = 0;

    ktrace_next_item(text, "," KTRACE_BLANKS, &probe->name);
    ktrace_next_item(text, "," KTRACE_BLANKS, &place);
    ktrace_split(&probe->name, ":", &type);
    ktrace_span_of(&probe->group, "kprobes");
    if (ktrace_find(&probe->name, '/') < probe->name.size) {
        ktrace_split(&probe->name, "/", &probe->group);
    }
    const bool suffixed = ktrace_split(&place, "%", &probe->offset);
    ktrace_split(&probe->offset, "+", &probe->function);
    const bool typed_return = ktrace_take(&type, "r");
    probe->at_return = typed_return || suffixed;
    return (typed_return ? type.size == 0 || ktrace_to_number(&type, 10, &max_active)
                         : ktrace_is(&type, "p")) &&
           probe->function.size > 0 && ktrace_is_key_word(&probe->group) &&
           (!suffixed || ktrace_is(&place, "return")) &&
           (probe->name.size == 0 || ktrace_is_key_word(&probe->name));
}

static void compound_print_key(struct ktrace_text *text, const char *key,
                               const struct compound_probe *probe)
{
    struct ktrace_span letter;

    ktrace_print(text, "%s.%.*s.%.*s", key, KTRACE_SHOW(&probe->group), KTRACE_SHOW(&probe->name));
    if (probe->name.size == 0) {
        ktrace_print(text, probe->at_return ? "r_" : "p_");
        for (size_t i = 0; i < probe->function.size; i++) {
            ktrace_span_set(&letter, probe->function.at + i, 1);
            ktrace_print(text, "%c", ktrace_is_word(&letter) ? letter.at[0] : '_');
        }
        ktrace_print(text, "_%.*s%s", KTRACE_SHOW(&probe->offset),
                     probe->offset.size > 0 ? "" : "0");
    }
}

const char *ktrace_option_probes(struct ktrace_options *options, const struct ktrace_word *word,
                                 const char *key)
{
    struct ktrace_text *text = &options->settings;
    const char *problem = NULL;
    struct compound_probe probe;

    KTRACE_EACH_ITEM (definition, &word->value, ";") {
        if (!compound_read_probe(&definition, &probe)) {
            problem = "a probe is p or r, then [:NAME],FUNCTION[,ARG]...; one is ignored";
            continue;
        }
        compound_print_key(text, key, &probe);
        ktrace_print(text, ".probes+=%.*s%s%.*s%s", KTRACE_SHOW(&probe.function),
                     probe.offset.size > 0 ? "+" : "", KTRACE_SHOW(&probe.offset),
                     probe.at_return ? "%return" : "");
        KTRACE_EACH_ITEM (argument, &definition, ",") {
            ktrace_print(text, " %.*s", KTRACE_SHOW(&argument));
        }
        ktrace_end_line(options, KTRACE_PHASE_DEFINITIONS);
        compound_print_key(text, key, &probe);
        ktrace_print(text, ".enable");
        ktrace_end_line(options, KTRACE_PHASE_EVENT_LISTS);
    }
    return problem;
}

#endif
