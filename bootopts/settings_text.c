#include "bootopts/settings_text.h"

struct known_word {
    const char *word;
    struct bootopts_key_kind kind;
};

static const struct known_word instance_keys[] = {
    {"options", {BOOTOPTS_PHASE_RINGS, BOOTOPTS_KEY_LIST}},
    {"groups", {BOOTOPTS_PHASE_RINGS, BOOTOPTS_KEY_LIST}},
    {"events", {BOOTOPTS_PHASE_EVENT_LISTS, BOOTOPTS_KEY_LIST}},
    {"ftrace.graph_max_depth", {BOOTOPTS_PHASE_FUNCTIONS, BOOTOPTS_KEY_SINGLE}},
    {"ftrace.graph_threshold", {BOOTOPTS_PHASE_FUNCTIONS, BOOTOPTS_KEY_SINGLE}},
    {"tracer", {BOOTOPTS_PHASE_TRACER, BOOTOPTS_KEY_SINGLE}},
    {"alloc_snapshot", {BOOTOPTS_PHASE_RINGS, BOOTOPTS_KEY_FLAG}},
    {NULL, {BOOTOPTS_PHASE_RINGS, BOOTOPTS_KEY_SINGLE}},
};

static const struct known_word event_keys[] = {
    {"probes", {BOOTOPTS_PHASE_DEFINITIONS, BOOTOPTS_KEY_LIST}},
    {"fields", {BOOTOPTS_PHASE_DEFINITIONS, BOOTOPTS_KEY_LIST}},
    {"actions", {BOOTOPTS_PHASE_TRIGGERS, BOOTOPTS_KEY_LIST}},
    {"enable", {BOOTOPTS_PHASE_ENABLE_FLAGS, BOOTOPTS_KEY_FLAG}},
    {NULL, {BOOTOPTS_PHASE_TRIGGERS, BOOTOPTS_KEY_SINGLE}},
};

static const struct known_word *look_up(const struct known_word *known, struct ktrace_span word)
{
    while (known->word && !span_is(word, known->word)) {
        known++;
    }
    return known;
}

static struct bootopts_key_kind kind_of_event_key(struct ktrace_span rest)
{
    struct ktrace_span word = span_split(&rest, '.');
    for (size_t index = 1; rest.size; index++) {
        word = span_split(&rest, '.');
        if (index == 2 && span_is(word, "hist")) {
            return (struct bootopts_key_kind){BOOTOPTS_PHASE_TRIGGERS, BOOTOPTS_KEY_JOINED};
        }
    }
    return look_up(event_keys, word)->kind;
}

bool bootopts_is_setting(struct ktrace_span name)
{
    return span_starts(name, "ktrace.") || span_starts(name, "ftrace.");
}

struct bootopts_key_kind bootopts_kind_of(struct ktrace_span key)
{
    span_split(&key, '.');
    if (span_take(&key, "instance.")) {
        span_split(&key, '.');
    }
    if (span_take(&key, "event.")) {
        return kind_of_event_key(key);
    }
    const struct known_word *known = look_up(instance_keys, key);
    if (!known->word && span_starts(key, "ftrace.")) {
        return (struct bootopts_key_kind){BOOTOPTS_PHASE_FUNCTIONS, BOOTOPTS_KEY_LIST};
    }
    return known->kind;
}

static void reverse(char *first, char *end)
{
    while (end - first > 1) {
        const char c = *first;
        *first++ = *--end;
        *end = c;
    }
}

/* Swaps two neighbouring pieces of text with no space to spare. */
static void rotate(char *first, char *middle, char *end)
{
    if (first != middle) {
        reverse(first, middle);
        reverse(middle, end);
        reverse(first, end);
    }
}

void bootopts_end_line(struct bootopts_settings *settings, enum bootopts_phase phase)
{
    struct ktrace_text *buffer = &settings->buffer;
    span_add(buffer, SPAN("\n"));
    if (!settings->at_boot) {
        return;
    }
    if (buffer->size > buffer->capacity) {
        buffer->size = settings->line_start;
        settings->overflowed = true;
        return;
    }
    rotate(buffer->data + settings->phase_ends[phase], buffer->data + settings->line_start,
           buffer->data + buffer->size);
    for (size_t later = phase; later < BOOTOPTS_PHASE_COUNT; later++) {
        settings->phase_ends[later] += buffer->size - settings->line_start;
    }
    settings->line_start = buffer->size;
}

void bootopts_add_setting(struct bootopts_settings *settings, struct ktrace_span key,
                          struct bootopts_word word)
{
    const struct bootopts_key_kind kind = bootopts_kind_of(key);
    span_add_flat(&settings->buffer, key);
    if (word.has_value && (word.value.size || kind.shape != BOOTOPTS_KEY_FLAG)) {
        const bool adds = word.adds || (settings->at_boot && kind.shape == BOOTOPTS_KEY_LIST);
        span_add(&settings->buffer, adds ? SPAN("+=") : SPAN("="));
        span_add_flat(&settings->buffer, word.value);
    }
    /* Only a bootconfig has Linux's fixed order: on a command line the last word wins. */
    const bool typed_flag = kind.phase == BOOTOPTS_PHASE_ENABLE_FLAGS && !settings->in_bootconfig;
    bootopts_end_line(settings, typed_flag ? BOOTOPTS_PHASE_EVENT_LISTS : kind.phase);
}
