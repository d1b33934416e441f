/* The errors, warnings and notes that ktrace_set() gives back. */
#include "parser.h"

#if KTRACE_SETTINGS

/* Callers print the rest themselves, since gcc on arm64 passes a va_list on by memcpy(). */
KTRACE_STEP void messages_begin(const struct ktrace_parser *parser, const char *kind)
{
    struct ktrace_span part;

    ktrace_span_of(&part, kind);
    for (size_t i = 0; i < 2 && part.size > 0; i++) {
        ktrace_put_span(parser->messages, &part);
        ktrace_put(parser->messages, ':');
        ktrace_put(parser->messages, ' ');
        ktrace_span_set(&part, parser->key.at, parser->key.size < 256 ? parser->key.size : 256);
    }
}

static void messages_end_line(struct ktrace_text *messages)
{
    ktrace_put(messages, '\n');
    if (messages->capacity > 0) {
        messages->data[ktrace_text_fits(messages) ? messages->size : messages->capacity - 1] = '\0';
    }
}

void ktrace_tell(struct ktrace_parser *parser, const char *kind, const char *format, ...)
{
    va_list arguments;

    messages_begin(parser, kind);
    va_start(arguments, format);
    ktrace_vprint(parser->messages, format, arguments);
    va_end(arguments);
    messages_end_line(parser->messages);
}

bool ktrace_refuse(struct ktrace_parser *parser, const char *format, ...)
{
    va_list arguments;

    messages_begin(parser, parser->lenient ? "warning" : "error");
    va_start(arguments, format);
    ktrace_vprint(parser->messages, format, arguments);
    va_end(arguments);
    messages_end_line(parser->messages);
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
