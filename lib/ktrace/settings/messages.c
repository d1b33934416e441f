/* The errors, warnings and notes that ktrace_set() gives back. */
#include "draft.h"

#if KTRACE_SETTINGS

/* Callers print the rest themselves, since gcc on arm64 passes a va_list on by memcpy(). */
static void messages_begin(const char *kind)
{
    struct ktrace_text *messages = ktrace_draft.messages;
    const struct ktrace_span *key = &ktrace_draft.key;

    ktrace_print(messages, "%s: ", kind);
    if (key->size > 0) {
        ktrace_print(messages, "%.*s: ", key->size < 256 ? (int)key->size : 256, key->at);
    }
}

void ktrace_tell(const char *kind, const char *format, ...)
{
    va_list arguments;

    messages_begin(kind);
    va_start(arguments, format);
    ktrace_vprint(ktrace_draft.messages, format, arguments);
    va_end(arguments);
    ktrace_print(ktrace_draft.messages, "\n");
}

bool ktrace_refuse(const char *format, ...)
{
    va_list arguments;

    messages_begin(ktrace_draft.lenient ? "warning" : "error");
    va_start(arguments, format);
    ktrace_vprint(ktrace_draft.messages, format, arguments);
    va_end(arguments);
    ktrace_print(ktrace_draft.messages, "\n");
    if (!ktrace_draft.lenient && ktrace_draft.status == KTRACE_OK) {
        ktrace_draft.status = KTRACE_ERR_INVALID_ARGS;
    }
    return false;
}

bool ktrace_refuse_at(const struct ktrace_span *text, const char *at, const char *message)
{
    ktrace_refuse("%s, at column %u\n  %.*s", message, (unsigned)(at - text->at) + 1,
                  KTRACE_SHOW(text));
    ktrace_print(ktrace_draft.messages, "  ");
    for (const char *before = text->at; before < at; before++) {
        ktrace_print(ktrace_draft.messages, "%c", *before == '\t' ? '\t' : ' ');
    }
    ktrace_print(ktrace_draft.messages, "^\n");
    return false;
}

#endif
