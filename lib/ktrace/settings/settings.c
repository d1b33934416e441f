/* ktrace_set(): splits the text into lines, and hands each to its key's parser. */
#include "parser.h"

#if KTRACE_SETTINGS

#define SETTINGS_MAX_SIZE 65536U
#define SETTINGS_DEFAULT_RING_BYTES (352U * KTRACE_BLOCK_SIZE)
#define SETTINGS_HANDLERS(pattern, needs, phase, shape, parse, show, argument, ...) \
    {KTRACE_##needs ? (parse) : NULL, KTRACE_##needs ? (show) : NULL, "KTRACE_" #needs, argument},

const struct ktrace_key_handlers ktrace_key_handlers[] = {KTRACE_KEYS(SETTINGS_HANDLERS)};

bool ktrace_next_setting(struct ktrace_span *rest, struct ktrace_span *key,
                         struct ktrace_span *value, bool *appends)
{
    do {
        if (!ktrace_next_item(rest, "\n", value)) {
            return false;
        }
    } while (value->at[0] == '#');
    *appends = ktrace_split(value, "=", key) && key->size > 0 && key->at[key->size - 1] == '+';
    key->size -= *appends;
    ktrace_trim(key);
    ktrace_trim(value);
    ktrace_unquote(value);
    return true;
}

/* Selects the line's instance, and creates it if `create`. */
static bool settings_find_instance(struct ktrace_parser *parser, bool create)
{
    const struct ktrace_span *name = &parser->names.instance;
    struct ktrace_draft *draft = parser->draft;
    uint32_t free = 0;

    if (!ktrace_is_key_word(name) || name->size >= KTRACE_INSTANCE_NAME_SIZE) {
        return ktrace_refuse(parser, "an instance's name has 1 to 31 letters, digits, '_' and '-'");
    }
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        if (ktrace_is_name(name, draft->names[index])) {
            ktrace_select_instance(parser, index);
            return true;
        }
        if (free == 0 && draft->names[index][0] == '\0' && !(draft->removed & 1U << index)) {
            free = index;
        }
    }
    if (!create) {
        return ktrace_refuse(parser, "no instance '%.*s'", KTRACE_SHOW(name));
    }
    if (free == 0) {
        return ktrace_refuse(parser, "there are already %u instances", KTRACE_MAX_INSTANCES + 0U);
    }
    ktrace_select_instance(parser, free);
    ktrace_copy(draft->names[free], name->at, name->size);
    draft->ring_bytes[free] = SETTINGS_DEFAULT_RING_BYTES;
    parser->settings->mode = KTRACE_CIRCULAR;
    ktrace_draft_reset(parser);
    ktrace_draft_switch(parser, true);
    return true;
}

static void settings_refuse_key(struct ktrace_parser *parser)
{
    if (ktrace_take(&parser->names.rest, "event.")) {
        ktrace_refuse(parser, "unknown key; an event takes enable, filter, actions and hist.*");
        return;
    }
    ktrace_begin_hint(&parser->names.rest);
    for (const struct ktrace_key *key = ktrace_keys; key->pattern != NULL; key++) {
        ktrace_offer_hint(key->pattern);
    }
    ktrace_refuse(parser, "unknown key%s", ktrace_hint());
}

static void settings_parse_value(struct ktrace_parser *parser,
                                 const struct ktrace_key_handlers *handlers)
{
    parser->argument = handlers->argument;
    if (handlers->parse != NULL) {
        handlers->parse(parser);
    } else {
        ktrace_refuse(parser, "this target was built without %s",
                      ktrace_same_text(handlers->needs, "KTRACE_CALLS")
                          ? "KTRACE_FUNCTIONS or KTRACE_INSTRUMENT"
                          : handlers->needs);
    }
}

/* Lines that define events have a pass of their own, so that any other line may name them. */
static void settings_parse_line(struct ktrace_parser *parser, bool definitions)
{
    const struct ktrace_key *key = ktrace_find_key(&parser->key, &parser->names);
    const struct ktrace_key_handlers *handlers =
        key != NULL && key->pattern != NULL ? &ktrace_key_handlers[key - ktrace_keys] : NULL;
    const bool defines = handlers != NULL && key->phase == KTRACE_PHASE_DEFINITIONS;

    if (definitions) {
        if (defines) {
            settings_parse_value(parser, handlers);
        }
    } else if (key == NULL) {
        ktrace_refuse(parser, "unknown key; a setting starts with 'ftrace.' or 'ktrace.'");
    } else if (handlers == NULL && (parser->names.rest.size > 0 || parser->key.size < 9)) {
        settings_refuse_key(parser);
    } else if (settings_find_instance(parser, handlers == NULL ||
                                                  handlers->parse != ktrace_parse_action ||
                                                  handlers->argument < KTRACE_DO_REWIND) &&
               handlers != NULL && !defines) {
        settings_parse_value(parser, handlers);
    }
}

static int32_t settings_apply(const char *text, size_t size, uint32_t flags, bool at_boot,
                              struct ktrace_text *messages)
{
    /* Too large for a small kernel's stack. Control calls come one at a time. */
    static struct ktrace_draft draft;
    static struct ktrace_parser parser;
    static struct ktrace_text discarded;
    static struct ktrace_span rest;

    ktrace_zero(&draft, sizeof(draft));
    ktrace_zero(&parser, sizeof(parser));
    ktrace_copy(draft.names, ktrace_settings.names, sizeof(draft.names));
    ktrace_copy(draft.names[0], "main", sizeof("main"));
    if (KTRACE_FUNCTIONS) {
        draft.shadow_depth = ktrace_functions.shadow_depth;
    }
    draft.at_boot = parser.lenient = at_boot;
    parser.draft = &draft;
    parser.messages = messages != NULL ? messages : &discarded;
    ktrace_select_instance(&parser, 0);
    if (at_boot) {
        ktrace_draft_reset(&parser);
    }
    ktrace_span_set(&parser.text, text, size);
    if (size > SETTINGS_MAX_SIZE || ktrace_find(&parser.text, '\0') < size) {
        ktrace_refuse(&parser, size > SETTINGS_MAX_SIZE
                                   ? "the settings are longer than 65536 bytes"
                                   : "the settings hold a zero byte; they must be plain text");
        parser.text.size = 0;
    }
    ktrace_take(&parser.text, KTRACE_BYTE_ORDER_MARK);
    parser.lenient = flags & KTRACE_SET_LENIENT;
    for (uint32_t pass = 0; pass < 2; pass++) {
        ktrace_span_copy(&rest, &parser.text);
        while (parser.status == KTRACE_OK &&
               ktrace_next_setting(&rest, &parser.key, &parser.value, &parser.appends)) {
            settings_parse_line(&parser, pass == 0);
        }
    }
    parser.key.size = 0;
    ktrace_end_draft(&parser, !(flags & KTRACE_SET_CHECK));
    return parser.status;
}

int32_t ktrace_set(const char *text, size_t size, uint32_t flags, struct ktrace_text *messages)
{
    if (flags & ~(uint32_t)(KTRACE_SET_LENIENT | KTRACE_SET_CHECK)) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    return settings_apply(text, size, flags, false, messages);
}

void ktrace_set_at_boot(uint32_t cpus, const char *text, size_t size, struct ktrace_text *messages)
{
    ktrace_state.cpu_count = cpus < KTRACE_MAX_CPUS ? cpus : KTRACE_MAX_CPUS;
    ktrace_image.root->header.cpus = (uint16_t)ktrace_state.cpu_count;
    settings_apply(text, size, KTRACE_SET_LENIENT, true, messages);
}

#endif
