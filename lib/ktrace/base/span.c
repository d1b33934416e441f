#include "span.h"

#include "../include/config.h"

#if KTRACE_SETTINGS

void ktrace_span_of(struct ktrace_span *span, const char *text)
{
    const volatile char *end = text; /* or the loop may become a call of strlen */

    while (*end != '\0') {
        end++;
    }
    ktrace_span_set(span, text, (size_t)(end - text));
}

bool ktrace_is_one_of(char character, const char *set)
{
    for (; *set != '\0'; set++) {
        if (*set == character) {
            return true;
        }
    }
    return false;
}

void ktrace_trim(struct ktrace_span *span)
{
    while (span->size > 0 && ktrace_is_one_of(span->at[0], KTRACE_BLANKS)) {
        ktrace_span_skip(span, 1);
    }
    while (span->size > 0 && ktrace_is_one_of(span->at[span->size - 1], KTRACE_BLANKS)) {
        span->size--;
    }
}

void ktrace_unquote(struct ktrace_span *span)
{
    if (span->size < 2 || !ktrace_is_one_of(span->at[0], "\"'")) {
        return;
    }
    size_t close = 1;
    while (close < span->size && span->at[close] != span->at[0]) {
        close++;
    }
    if (close == span->size - 1) {
        ktrace_span_set(span, span->at + 1, span->size - 2);
    }
}

bool ktrace_same(const struct ktrace_span *first, const struct ktrace_span *second)
{
    size_t same = 0;

    while (first->size == second->size && same < first->size &&
           first->at[same] == second->at[same]) {
        same++;
    }
    return same == first->size && same == second->size;
}

bool ktrace_is_name(const struct ktrace_span *span, const char *name)
{
    size_t same = 0;

    while (same < span->size && name[same] != '\0' && span->at[same] == name[same]) {
        same++;
    }
    return same == span->size && name[same] == '\0';
}

static char span_lower(char character)
{
    return (char)(character >= 'A' && character <= 'Z' ? character - 'A' + 'a' : character);
}

/* How many characters match a keyword that ends in a zero byte or a space. */
static size_t span_match(const struct ktrace_span *span, const char *keyword)
{
    size_t same = 0;

    while (same < span->size && (uint8_t)keyword[same] > ' ' &&
           span_lower(span->at[same]) == keyword[same]) {
        same++;
    }
    return same;
}

bool ktrace_is(const struct ktrace_span *span, const char *keyword)
{
    return span_match(span, keyword) == span->size && keyword[span->size] <= ' ';
}

int32_t ktrace_index_in(const struct ktrace_span *span, const char *keywords)
{
    int32_t index = 0;

    for (; !ktrace_is(span, keywords); index++) {
        while (*keywords > ' ') {
            keywords++;
        }
        if (*keywords++ == '\0') {
            return -1;
        }
    }
    return index;
}

bool ktrace_take(struct ktrace_span *span, const char *keyword)
{
    const size_t same = span_match(span, keyword);

    if (keyword[same] != '\0') {
        return false;
    }
    ktrace_span_skip(span, same);
    return true;
}

bool ktrace_split(struct ktrace_span *rest, const char *separators, struct ktrace_span *head)
{
    size_t size = 0;

    while (size < rest->size && !ktrace_is_one_of(rest->at[size], separators)) {
        size++;
    }
    const bool found = size < rest->size;
    ktrace_span_set(head, rest->at, size);
    ktrace_span_skip(rest, size + found);
    return found;
}

bool ktrace_next_item(struct ktrace_span *rest, const char *separators, struct ktrace_span *item)
{
    ktrace_span_set(item, rest->at, 0);
    while (item->size == 0 && rest->size > 0) {
        ktrace_split(rest, separators, item);
        ktrace_trim(item);
    }
    return item->size > 0;
}

/* 36 for what is neither a digit nor a letter. */
static uint32_t span_digit(char character)
{
    const char lower = span_lower(character);

    if (lower >= '0' && lower <= '9') {
        return (uint32_t)(lower - '0');
    }
    return lower >= 'a' && lower <= 'z' ? (uint32_t)(lower - 'a' + 10) : 36;
}

bool ktrace_take_word(struct ktrace_span *rest, struct ktrace_span *word)
{
    size_t size = 0;

    while (size < rest->size && (span_digit(rest->at[size]) < 36 || rest->at[size] == '_')) {
        size++;
    }
    ktrace_span_set(word, rest->at, size);
    ktrace_span_skip(rest, size);
    return size > 0;
}

bool ktrace_is_word(const struct ktrace_span *span)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_copy(&rest, span);
    return ktrace_take_word(&rest, &word) && rest.size == 0;
}

bool ktrace_is_key_word(const struct ktrace_span *span)
{
    size_t size = 0;

    while (size < span->size &&
           (span_digit(span->at[size]) < 36 || ktrace_is_one_of(span->at[size], "_-"))) {
        size++;
    }
    return size > 0 && size == span->size;
}

size_t ktrace_find(const struct ktrace_span *span, char wanted)
{
    size_t offset = 0;

    while (offset < span->size && span->at[offset] != wanted) {
        offset++;
    }
    return offset;
}

void ktrace_put_span(struct ktrace_text *text, const struct ktrace_span *span)
{
    for (size_t i = 0; i < span->size; i++) {
        ktrace_put(text, span->at[i]);
    }
}

bool ktrace_take_number(struct ktrace_span *rest, uint32_t base, uint64_t *value)
{
    if (ktrace_take(rest, "0x")) {
        base = 16;
    } else if (base == 0) {
        base = rest->size > 0 && rest->at[0] == '0' ? 8 : 10;
    }
    uint64_t last_digit = 0;
    const uint64_t most = ktrace_divide(UINT64_MAX, base, &last_digit);
    const size_t size = rest->size;
    bool fits = true;

    for (*value = 0; rest->size > 0 && span_digit(rest->at[0]) < base; ktrace_span_skip(rest, 1)) {
        const uint32_t digit = span_digit(rest->at[0]);
        fits = fits && (*value < most || (*value == most && digit <= last_digit));
        *value = fits ? ktrace_multiply(*value, base) + digit : UINT64_MAX;
    }
    return fits && rest->size < size;
}

bool ktrace_to_number(const struct ktrace_span *span, uint32_t base, uint64_t *value)
{
    struct ktrace_span rest;

    ktrace_span_copy(&rest, span);
    return ktrace_take_number(&rest, base, value) && rest.size == 0;
}

bool ktrace_to_switch(const struct ktrace_span *span, bool *on)
{
    const int32_t index = ktrace_index_in(span, "0 1 off on false true no yes");

    *on = index % 2 != 0;
    return index >= 0 || span->size == 0;
}

#endif
