#include "span.h"

#include "bytes.h"
#include "config.h"

#if KTRACE_SETTINGS

#define SPAN_NEAREST_LENGTH 48U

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

    while (same < span->size && keyword[same] > ' ' &&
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
    item->size = 0;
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

    for (*value = 0; rest->size > 0 && span_digit(rest->at[0]) < base; ktrace_span_skip(rest, 1)) {
        const uint32_t digit = span_digit(rest->at[0]);
        if (*value > most || (*value == most && digit > last_digit)) {
            return false;
        }
        *value = ktrace_multiply(*value, base) + digit;
    }
    return rest->size < size;
}

bool ktrace_to_number(const struct ktrace_span *span, uint32_t base, uint64_t *value)
{
    struct ktrace_span rest;

    ktrace_span_copy(&rest, span);
    return ktrace_take_number(&rest, base, value) && rest.size == 0;
}

/* Matches one character against the element at `at`. Returns the element's length, or 0. */
static size_t span_glob_element(const char *at, size_t left, char character)
{
    if (at[0] == '\\' && left > 1) {
        return at[1] == character ? 2 : 0;
    }
    if (at[0] == '[' && left > 2) {
        const bool negated = at[1] == '!';
        const size_t first = negated ? 2 : 1;
        bool found = false;
        size_t i = first;
        for (; i < left && (at[i] != ']' || i == first); i++) {
            const bool range = i + 2 < left && at[i + 1] == '-' && at[i + 2] != ']';
            found = found || (character >= at[i] && character <= at[range ? i + 2 : i]);
            i += range ? 2 : 0;
        }
        if (i < left) {
            return found != negated ? i + 1 : 0;
        }
    }
    return at[0] == '?' || at[0] == character ? 1 : 0;
}

/* Only the latest star is ever retried, so the time is at most the product of the two lengths. */
bool ktrace_glob(const struct ktrace_span *pattern, const struct ktrace_span *text)
{
    size_t at = 0;
    size_t after_star = 0;
    size_t retry = 0;

    for (size_t i = 0; i < text->size || at < pattern->size;) {
        if (at < pattern->size && pattern->at[at] == '*') {
            after_star = ++at;
            retry = i;
            continue;
        }
        const size_t length =
            at < pattern->size && i < text->size
                ? span_glob_element(pattern->at + at, pattern->size - at, text->at[i])
                : 0;
        if (length > 0) {
            at += length;
            i++;
        } else if (after_star > 0 && retry < text->size) {
            at = after_star;
            i = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

void ktrace_nearest_init(struct ktrace_nearest *nearest, const struct ktrace_span *typed)
{
    ktrace_zero(nearest, sizeof(*nearest));
    nearest->typed = typed;
    for (size_t i = 0; i < KTRACE_NEAREST_COUNT; i++) {
        nearest->distances[i] = UINT32_MAX;
    }
}

static uint32_t span_edit_distance(const struct ktrace_span *from, const struct ktrace_span *to)
{
    uint32_t row[SPAN_NEAREST_LENGTH + 1];

    for (size_t j = 0; j <= SPAN_NEAREST_LENGTH; j++) {
        row[j] = (uint32_t)j;
    }
    for (size_t i = 0; i < from->size; i++) {
        uint32_t diagonal = row[0]++;
        for (size_t j = 1; j <= to->size; j++) {
            const uint32_t changed = diagonal + (from->at[i] != to->at[j - 1]);
            const uint32_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = changed < shifted ? changed : shifted;
        }
    }
    return row[to->size];
}

void ktrace_nearest_offer(struct ktrace_nearest *nearest, const struct ktrace_span *name)
{
    if (name->size > SPAN_NEAREST_LENGTH || nearest->typed->size > SPAN_NEAREST_LENGTH) {
        return;
    }
    const uint32_t distance = span_edit_distance(nearest->typed, name);
    for (size_t i = KTRACE_NEAREST_COUNT; i > 0 && distance < nearest->distances[i - 1]; i--) {
        if (i < KTRACE_NEAREST_COUNT) {
            nearest->distances[i] = nearest->distances[i - 1];
            ktrace_span_copy(&nearest->names[i], &nearest->names[i - 1]);
        }
        nearest->distances[i - 1] = distance;
        ktrace_span_copy(&nearest->names[i - 1], name);
    }
}

const char *ktrace_nearest_hint(struct ktrace_nearest *nearest)
{
    struct ktrace_text hint = {nearest->hint, 0, sizeof(nearest->hint)};

    for (size_t i = 0; i < KTRACE_NEAREST_COUNT && nearest->names[i].size > 0; i++) {
        ktrace_print(&hint, "%s%.*s", i == 0 ? "; nearest: " : ", ",
                     KTRACE_SHOW(&nearest->names[i]));
    }
    return nearest->hint;
}

#endif
