/* ktrace_set(): splits the text into lines and finds each one's instance. */
#include "../base/bytes.h"
#include "optional.h"

#if KTRACE_SETTINGS

#define SETTINGS_MAX_SIZE 65536U
#define SETTINGS_DEFAULT_RING_BYTES (352U * KTRACE_BLOCK_SIZE)

bool ktrace_next_setting(struct ktrace_span *rest, struct ktrace_span *key,
                         struct ktrace_span *value, char *operation)
{
    do {
        if (!ktrace_next_item(rest, "\n", value)) {
            return false;
        }
    } while (value->at[0] == '#');
    *operation = ktrace_split(value, "=", key) ? '=' : ' ';
    if (*operation == '=' && key->size > 0 && key->at[key->size - 1] == '+') {
        *operation = '+';
        key->size--;
    }
    ktrace_trim(key);
    ktrace_trim(value);
    ktrace_unquote(value);
    return true;
}

static bool settings_name_valid(const struct ktrace_span *name)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_copy(&rest, name);
    while (ktrace_take_word(&rest, &word) || ktrace_take(&rest, "-")) {
    }
    return rest.size == 0 && name->size > 0 && name->size < KTRACE_INSTANCE_NAME_SIZE;
}

/* Makes the named instance the draft's current one, and creates it if `create`. */
static bool settings_select(const struct ktrace_span *name, bool create)
{
    struct ktrace_draft *draft = &ktrace_draft;
    uint32_t free = 0;

    if (!settings_name_valid(name)) {
        return ktrace_refuse("an instance's name has 1 to 31 letters, digits, '_' and '-'");
    }
    for (uint32_t index = KTRACE_MAX_INSTANCES; index-- > 0;) {
        if (ktrace_is_name(name, draft->instances[index].name)) {
            draft->index = index;
            return true;
        }
        free = draft->instances[index].name[0] == '\0' && !(draft->removed & 1U << index) ? index
                                                                                          : free;
    }
    if (!create) {
        return ktrace_refuse("no instance '%.*s'", KTRACE_SHOW(name));
    }
    if (free == 0) {
        return ktrace_refuse("there are already %u instances", (unsigned)KTRACE_MAX_INSTANCES);
    }
    draft->index = free;
    ktrace_copy(ktrace_draft_instance()->name, name->at, name->size);
    ktrace_draft_instance()->ring_bytes = SETTINGS_DEFAULT_RING_BYTES;
    ktrace_draft_instance()->mode = KTRACE_CIRCULAR;
    ktrace_draft_reset();
    ktrace_draft_switch(true);
    return true;
}

/* Applies the line if it defines an event, which other lines may name whatever the order. */
static bool settings_define(const struct ktrace_span *key, bool apply)
{
    struct ktrace_span rest;
    struct ktrace_span name;

    ktrace_span_copy(&rest, key);
    const bool probe = ktrace_take(&rest, "event.kprobes.");
    if ((!probe && !ktrace_take(&rest, "event.synthetic.")) || !ktrace_split(&rest, ".", &name) ||
        !ktrace_is(&rest, probe ? "probes" : "fields")) {
        return false;
    }
    if (apply && probe) {
        ktrace_define_probe(&name);
    }
    if (apply && !probe) {
        ktrace_define_synthetic(&name);
    }
    return true;
}

static void settings_apply_line(bool definitions)
{
    struct ktrace_span key;
    struct ktrace_span name;

    ktrace_span_copy(&key, &ktrace_draft.key);
    ktrace_span_of(&name, "main");
    const bool known = ktrace_take(&key, "ftrace.") || ktrace_take(&key, "ktrace.");
    const bool named = known && ktrace_take(&key, "instance.");
    if (named) {
        ktrace_split(&key, ".", &name);
    }
    if (definitions) {
        settings_define(&key, known);
    } else if (!known) {
        ktrace_refuse("unknown key; a setting starts with 'ftrace.' or 'ktrace.'");
    } else if (settings_select(&name, ktrace_index_in(&key, "remove rewind") < 0) &&
               !(named && key.size == 0) && !settings_define(&key, false)) {
        ktrace_set_key(&key);
    }
}

static bool settings_text_valid(const char *text, size_t size)
{
    ktrace_draft.lenient = ktrace_draft.at_boot;
    if (size > SETTINGS_MAX_SIZE) {
        return ktrace_refuse("the settings are longer than %u bytes", SETTINGS_MAX_SIZE);
    }
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '\0') {
            return ktrace_refuse("the settings hold a zero byte; they must be plain text");
        }
    }
    return true;
}

static int32_t settings_apply(const char *text, size_t size, uint32_t flags)
{
    struct ktrace_draft *draft = &ktrace_draft;
    struct ktrace_span rest;
    char operation = 0;

    ktrace_span_set(&draft->text, text, settings_text_valid(text, size) ? size : 0);
    draft->lenient = flags & KTRACE_SET_LENIENT;
    if (draft->text.size >= 3 && text[0] == '\xef' && text[1] == '\xbb' && text[2] == '\xbf') {
        ktrace_span_skip(&draft->text, 3);
    }
    for (uint32_t pass = 0; pass < 2; pass++) {
        ktrace_span_copy(&rest, &draft->text);
        while (draft->status == KTRACE_OK &&
               ktrace_next_setting(&rest, &draft->key, &draft->value, &operation)) {
            draft->appends = operation == '+';
            settings_apply_line(pass == 0);
        }
    }
    if (draft->status == KTRACE_OK) {
        ktrace_draft_prepare();
    }
    if (draft->status == KTRACE_OK && !(flags & KTRACE_SET_CHECK)) {
        ktrace_draft_commit();
    } else {
        ktrace_release_draft_buffers();
        ktrace_draft_abandon();
    }
    return draft->status;
}

int32_t ktrace_set(const char *text, size_t size, uint32_t flags, struct ktrace_text *messages)
{
    if (flags & ~(uint32_t)(KTRACE_SET_LENIENT | KTRACE_SET_CHECK)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    ktrace_draft_begin(flags, messages);
    return settings_apply(text, size, flags);
}

void ktrace_set_at_boot(uint32_t cpus, const char *text, size_t size, struct ktrace_text *messages)
{
    ktrace_state.cpu_count = cpus < KTRACE_MAX_CPUS ? cpus : KTRACE_MAX_CPUS;
    ktrace_state.root->header.cpus = (uint16_t)ktrace_state.cpu_count;
    ktrace_draft_begin(KTRACE_SET_LENIENT, messages);
    ktrace_draft.at_boot = true;
    ktrace_draft_reset();
    settings_apply(text, size, KTRACE_SET_LENIENT);
}

#endif
