#include "bootopts/span.h"

struct ktrace_span span_of(const char *string)
{
    struct ktrace_span span;
    ktrace_span_of(&span, string ? string : "");
    return span;
}

struct ktrace_span span_trim(struct ktrace_span span)
{
    ktrace_trim(&span);
    return span;
}

struct ktrace_span span_without_byte_order_mark(struct ktrace_span span)
{
    span_take(&span, "\xef\xbb\xbf");
    return span;
}

struct ktrace_span span_unquote(struct ktrace_span span)
{
    if (span.size >= 2 && (span.at[0] == '"' || span.at[0] == '\'') &&
        span.at[span.size - 1] == span.at[0]) {
        return (struct ktrace_span){span.at + 1, span.size - 2};
    }
    return span;
}

size_t span_find(struct ktrace_span span, char wanted)
{
    size_t offset = 0;
    while (offset < span.size && span.at[offset] != wanted) {
        offset++;
    }
    return offset;
}

struct ktrace_span span_split(struct ktrace_span *rest, char separator)
{
    const struct ktrace_span first = {rest->at, span_find(*rest, separator)};
    *rest = span_from(*rest, first.size + (first.size < rest->size));
    return first;
}

bool span_is_word(struct ktrace_span span)
{
    for (size_t i = 0; i < span.size; i++) {
        if (!span_is_word_letter(span.at[i])) {
            return false;
        }
    }
    return span.size > 0;
}

static int folded(char c)
{
    if (c >= 'A' && c <= 'Z') {
        return c - 'A' + 'a';
    }
    return c == '-' ? '_' : c;
}

bool span_take(struct ktrace_span *span, const char *prefix)
{
    size_t size = 0;
    for (; prefix[size]; size++) {
        if (size == span->size || folded(span->at[size]) != folded(prefix[size])) {
            return false;
        }
    }
    *span = span_from(*span, size);
    return true;
}

bool span_starts(struct ktrace_span span, const char *prefix)
{
    return span_take(&span, prefix);
}

bool span_is(struct ktrace_span span, const char *name)
{
    return span_take(&span, name) && span.size == 0;
}

bool span_to_number(struct ktrace_span span, uint64_t *number)
{
    const bool fits = ktrace_take_number(&span, 10, number);
    return span.size == 0 && (fits || *number == UINT64_MAX);
}

void span_add(struct ktrace_text *buffer, struct ktrace_span span)
{
    for (size_t i = 0; i < span.size; i++) {
        ktrace_put(buffer, span.at[i]);
    }
}

void span_add_flat(struct ktrace_text *buffer, struct ktrace_span span)
{
    for (size_t i = 0; i < span.size; i++) {
        const uint8_t c = (uint8_t)span.at[i];
        ktrace_put(buffer, (char)(c < ' ' || c == 0x7f ? ' ' : c));
    }
}

void span_add_number(struct ktrace_text *buffer, uint32_t number)
{
    char digits[sizeof("4294967295")];
    KTRACE_TEXT_IN(text, digits);
    ktrace_print(&text, "%u", (unsigned)number);
    span_add(buffer, span_of(digits));
}
