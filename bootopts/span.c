#include "bootopts/span.h"

struct span span_of(const char *string)
{
    struct span span = {string ? string : "", 0};
    while (span.text[span.size]) {
        span.size++;
    }
    return span;
}

struct span span_trim(struct span span)
{
    while (span.size && span_is_blank(span.text[0])) {
        span = span_from(span, 1);
    }
    while (span.size && span_is_blank(span.text[span.size - 1])) {
        span.size--;
    }
    return span;
}

struct span span_without_byte_order_mark(struct span span)
{
    span_take(&span, "\xef\xbb\xbf");
    return span;
}

struct span span_unquote(struct span span)
{
    if (span.size >= 2 && (span.text[0] == '"' || span.text[0] == '\'') &&
        span.text[span.size - 1] == span.text[0]) {
        return (struct span){span.text + 1, span.size - 2};
    }
    return span;
}

size_t span_find(struct span span, char wanted)
{
    size_t offset = 0;
    while (offset < span.size && span.text[offset] != wanted) {
        offset++;
    }
    return offset;
}

struct span span_split(struct span *rest, char separator)
{
    const struct span first = {rest->text, span_find(*rest, separator)};
    *rest = span_from(*rest, first.size + (first.size < rest->size));
    return first;
}

bool span_is_word(struct span span)
{
    for (size_t i = 0; i < span.size; i++) {
        if (!span_is_word_letter(span.text[i])) {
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

bool span_take(struct span *span, const char *prefix)
{
    size_t size = 0;
    for (; prefix[size]; size++) {
        if (size == span->size || folded(span->text[size]) != folded(prefix[size])) {
            return false;
        }
    }
    *span = span_from(*span, size);
    return true;
}

bool span_starts(struct span span, const char *prefix)
{
    return span_take(&span, prefix);
}

bool span_is(struct span span, const char *name)
{
    return span_take(&span, name) && span.size == 0;
}

bool span_to_number(struct span span, uint64_t *number)
{
    const struct span digits = {"0123456789abcdef", span_take(&span, "0x") ? 16 : 10};
    *number = 0;
    for (size_t i = 0; i < span.size; i++) {
        const size_t digit = span_find(digits, (char)folded(span.text[i]));
        if (digit == digits.size) {
            return false;
        }
        if (__builtin_mul_overflow(*number, digits.size, number) ||
            __builtin_add_overflow(*number, digit, number)) {
            *number = UINT64_MAX;
        }
    }
    return span.size > 0;
}

static void add_byte(struct span_buffer *buffer, char c)
{
    if (buffer->size < buffer->capacity) {
        buffer->text[buffer->size] = c;
    }
    buffer->size++;
}

void span_add(struct span_buffer *buffer, struct span span)
{
    for (size_t i = 0; i < span.size; i++) {
        add_byte(buffer, span.text[i]);
    }
}

void span_add_flat(struct span_buffer *buffer, struct span span)
{
    for (size_t i = 0; i < span.size; i++) {
        const uint8_t c = (uint8_t)span.text[i];
        add_byte(buffer, (char)(c < ' ' || c == 0x7f ? ' ' : c));
    }
}

void span_add_number(struct span_buffer *buffer, uint32_t number)
{
    if (number >= 10) {
        span_add_number(buffer, number / 10);
    }
    add_byte(buffer, (char)('0' + number % 10));
}
