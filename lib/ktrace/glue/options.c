#include "options.h"

#include "../include/config.h"

#if KTRACE_SETTINGS

void ktrace_flatten(const struct ktrace_text *text, size_t start)
{
    for (size_t i = start; i < text->size && i + 1 < text->capacity; i++) {
        if ((uint8_t)text->data[i] < ' ' || text->data[i] == 0x7f) {
            text->data[i] = ' ';
        }
    }
}

static void options_reverse(char *first, char *end)
{
    while (end - first > 1) {
        const char character = *first;
        *first++ = *--end;
        *end = character;
    }
}

void ktrace_end_line(struct ktrace_options *options, enum ktrace_phase phase)
{
    struct ktrace_text *text = &options->settings;
    const size_t place = options->phase_ends[phase];

    ktrace_flatten(text, options->line_start);
    ktrace_put(text, '\n');
    if (options->at_boot && !ktrace_text_fits(text)) {
        text->size = options->line_start;
        options->overflowed = true;
    }
    /* Three reversals swap the line with the later phases, and need no spare memory. */
    if (options->at_boot && place < options->line_start && text->size > options->line_start) {
        options_reverse(text->data + place, text->data + options->line_start);
        options_reverse(text->data + options->line_start, text->data + text->size);
        options_reverse(text->data + place, text->data + text->size);
    }
    for (size_t later = phase; later < KTRACE_PHASE_COUNT; later++) {
        options->phase_ends[later] += text->size - options->line_start;
    }
    options->line_start = text->size;
}

void ktrace_add_setting(struct ktrace_options *options, const struct ktrace_span *key,
                        const struct ktrace_word *word)
{
    struct ktrace_key_names names;
    const struct ktrace_key *row = ktrace_find_key(key, &names);

    ktrace_put_span(&options->settings, key);
    if (word->has_value && (word->value.size > 0 || row->shape != KTRACE_SHAPE_FLAG)) {
        const bool adds = word->adds || (options->at_boot && row->shape == KTRACE_SHAPE_LIST);
        ktrace_print(&options->settings, "%s=%.*s", adds ? "+" : "", KTRACE_SHOW(&word->value));
    }
    /* Only a bootconfig has Linux's fixed order: on a command line the last word wins. */
    const bool typed_flag = row->phase == KTRACE_PHASE_ENABLE_FLAGS && !options->in_bootconfig;
    ktrace_end_line(options, typed_flag ? KTRACE_PHASE_EVENT_LISTS : row->phase);
}

#define OPTIONS_HANDLER(name)                                                       \
    static const char *name(struct ktrace_options *options __attribute__((unused)), \
                            const struct ktrace_word *word __attribute__((unused)), \
                            const char *key __attribute__((unused)))

OPTIONS_HANDLER(options_key)
{
    struct ktrace_span span;

    ktrace_span_of(&span, key);
    ktrace_add_setting(options, &span, word);
    return NULL;
}

/* A size past 64 bits is cut like any other that does not fit. */
OPTIONS_HANDLER(options_size)
{
    uint64_t mebibytes = 0;

    if (!ktrace_to_number(&word->value, 10, &mebibytes) && mebibytes != UINT64_MAX) {
        return "not a number of MiB; ignored";
    }
    ktrace_print(&options->settings, "ktrace.bufsize=%u",
                 (unsigned)(mebibytes > UINT32_MAX ? UINT32_MAX : mebibytes));
    ktrace_end_line(options, KTRACE_PHASE_RINGS);
    return NULL;
}

OPTIONS_HANDLER(options_mask)
{
    uint64_t mask = 0;

    if (!ktrace_to_number(&word->value, 10, &mask) || mask > UINT32_MAX) {
        return "not a 32-bit number such as 0xFFF; ignored";
    }
    ktrace_print(&options->settings, "ktrace.grpmask=%u", (unsigned)mask);
    ktrace_end_line(options, KTRACE_PHASE_RINGS);
    return NULL;
}

static const char *options_switch(const struct ktrace_word *word, bool *place)
{
    bool on = false;

    if (!ktrace_to_switch(&word->value, &on)) {
        return "neither on nor off; ignored";
    }
    *place = on;
    return NULL;
}

OPTIONS_HANDLER(options_dump)
{
    return options_switch(word, &options->switches->dump_after_boot);
}

OPTIONS_HANDLER(options_stop_on_warning)
{
    return options_switch(word, &options->switches->stop_on_warning);
}

OPTIONS_HANDLER(options_dump_on_panic)
{
    return ktrace_to_switch(&word->value, &options->switches->dump_on_panic)
               ? NULL
               : "a dump of one CPU or instance is not supported; the dump will hold them all";
}

OPTIONS_HANDLER(options_boot_snapshot)
{
    const struct ktrace_span *name = &word->value;
    KTRACE_TEXT_IN(instance, options->switches->boot_snapshot);

    if (name->size > 0 && (!ktrace_is_key_word(name) || name->size >= instance.capacity)) {
        return "not the name of an instance; ignored";
    }
    if (!options->at_boot) {
        return "only for a boot; ignored";
    }
    ktrace_print(&instance, name->size > 0 ? "%.*s" : "main%.*s", KTRACE_SHOW(name));
    ktrace_print(&options->settings, "ftrace.instance.%s.alloc_snapshot", instance.data);
    ktrace_end_line(options, KTRACE_PHASE_RINGS);
    return NULL;
}

OPTIONS_HANDLER(options_nothing)
{
    return NULL;
}

OPTIONS_HANDLER(options_refuse)
{
    return "not supported; ignored";
}

/* As in Linux, `-` is the same as `_`. Letter case does not matter either. */
static bool options_named(const struct ktrace_span *typed, const char *name)
{
    size_t same = 0;

    for (; same < typed->size && name[same] != '\0'; same++) {
        const char each = typed->at[same];
        if ((each == '-'                  ? '_'
             : each >= 'A' && each <= 'Z' ? each - 'A' + 'a'
                                          : each) != name[same]) {
            return false;
        }
    }
    return same > 0 && same == typed->size && name[same] == '\0';
}

#define OPTIONS_ROW(name, old_name, argument, apply, key, ...) \
    {name, old_name, argument, key, apply},

bool ktrace_apply_option(struct ktrace_options *options, const struct ktrace_word *word,
                         const char **problem)
{
    static const struct {
        const char *name, *old_name, *argument, *key;
        ktrace_option_fn *apply;
    } rows[] = {KTRACE_OPTIONS(OPTIONS_ROW)};
    /* On a running target an empty value clears a list. */
    const bool missing = options->at_boot ? word->value.size == 0 : !word->has_value;

    for (size_t i = 0; i < sizeof(rows) / sizeof(rows[0]); i++) {
        if (options_named(&word->name, rows[i].name) ||
            options_named(&word->name, rows[i].old_name)) {
            *problem = missing && rows[i].argument[0] == '='
                           ? "needs a value, with no blanks around the =; ignored"
                           : rows[i].apply(options, word, rows[i].key);
            return true;
        }
    }
    *problem = NULL;
    return false;
}

#endif
