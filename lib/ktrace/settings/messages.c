/* The errors, warnings and notes that ktrace_set() gives back. */
#include "parser.h"

#if KTRACE_SETTINGS

/* Callers print the rest themselves, since gcc on arm64 passes a va_list on by memcpy(). */
static void messages_begin(const struct ktrace_parser *parser, const char *kind)
{
    struct ktrace_text *messages = parser->messages;
    const struct ktrace_span *key = &parser->key;

    ktrace_print(messages, "%s: ", kind);
    if (key->size > 0) {
        ktrace_print(messages, "%.*s: ", key->size < 256 ? (int)key->size : 256, key->at);
    }
}

void ktrace_tell(struct ktrace_parser *parser, const char *kind, const char *format, ...)
{
    va_list arguments;

    messages_begin(parser, kind);
    va_start(arguments, format);
    ktrace_vprint(parser->messages, format, arguments);
    va_end(arguments);
    ktrace_print(parser->messages, "\n");
}

bool ktrace_refuse(struct ktrace_parser *parser, const char *format, ...)
{
    va_list arguments;

    messages_begin(parser, parser->lenient ? "warning" : "error");
    va_start(arguments, format);
    ktrace_vprint(parser->messages, format, arguments);
    va_end(arguments);
    ktrace_print(parser->messages, "\n");
    if (!parser->lenient && parser->status == KTRACE_OK) {
        parser->status = KTRACE_ERR_INVALID_ARGS;
    }
    return false;
}

bool ktrace_refuse_at(struct ktrace_parser *parser, const char *text, const char *at,
                      const char *message)
{
    ktrace_refuse(parser, "%s, at column %u\n  %s", message, (unsigned)(at - text) + 1, text);
    ktrace_print(parser->messages, "  ");
    for (; text < at; text++) {
        ktrace_put(parser->messages, *text == '\t' ? '\t' : ' ');
    }
    ktrace_print(parser->messages, "^\n");
    return false;
}

/* Too large for a small kernel's stack. */
static struct ktrace_nearest messages_nearest;

void ktrace_begin_hint(const struct ktrace_span *typed)
{
    ktrace_nearest_init(&messages_nearest, typed);
}

void ktrace_offer_hint(const char *name)
{
    struct ktrace_span span;

    ktrace_span_of(&span, name);
    ktrace_nearest_offer(&messages_nearest, &span);
}

const char *ktrace_hint(void)
{
    return ktrace_nearest_hint(&messages_nearest);
}

#endif
