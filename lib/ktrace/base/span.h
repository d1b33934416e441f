/* Pieces of text that need not end in a zero byte, for the settings' parsers. No port is needed. */
#ifndef KTRACE_SPAN_H
#define KTRACE_SPAN_H

#include "../include/text.h"

/* Passed by pointer: a copy by value may become a call of memcpy. */
struct ktrace_span {
    const char *at;
    size_t size;
};

/* The arguments of a %.*s. */
#define KTRACE_SHOW(span) (int)(span)->size, (span)->at

static inline void ktrace_span_set(struct ktrace_span *span, const char *at, size_t size)
{
    span->at = at;
    span->size = size;
}

static inline void ktrace_span_copy(struct ktrace_span *to, const struct ktrace_span *from)
{
    ktrace_span_set(to, from->at, from->size);
}

static inline void ktrace_span_skip(struct ktrace_span *span, size_t count)
{
    ktrace_span_set(span, span->at + count, span->size - count);
}

#define KTRACE_BLANKS " \t\n\r\v\f"
#define KTRACE_BYTE_ORDER_MARK "\xef\xbb\xbf"

void ktrace_span_of(struct ktrace_span *span, const char *text);
bool ktrace_is_one_of(char character, const char *set);
void ktrace_trim(struct ktrace_span *span);
void ktrace_unquote(struct ktrace_span *span);

/* Names are compared exactly, keywords in any letter case. */
bool ktrace_same(const struct ktrace_span *first, const struct ktrace_span *second);
bool ktrace_is_name(const struct ktrace_span *span, const char *name);
bool ktrace_is(const struct ktrace_span *span, const char *keyword);
/* The place of the keyword in a list of words with a space between each two, or -1. */
int32_t ktrace_index_in(const struct ktrace_span *span, const char *keywords);
/* Takes the keyword off the front, if it is there. */
bool ktrace_take(struct ktrace_span *span, const char *keyword);

/* Moves the text before the first separator to `head`. Without one it moves all, and is false. */
bool ktrace_split(struct ktrace_span *rest, const char *separators, struct ktrace_span *head);
/* Gives the next trimmed item that is not empty. */
bool ktrace_next_item(struct ktrace_span *rest, const char *separators, struct ktrace_span *item);
/* Visits the items of a list, which stays as it is. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name */
#define KTRACE_EACH_ITEM(item, list, separators)                            \
    for (struct ktrace_span item, item##_rest = {(list)->at, (list)->size}; \
         ktrace_next_item(&item##_rest, separators, &item);)
/* NOLINTEND(bugprone-macro-parentheses) */
/* Takes letters, digits and `_` off the front. False if there are none. */
bool ktrace_take_word(struct ktrace_span *rest, struct ktrace_span *word);
bool ktrace_is_word(const struct ktrace_span *span);
/* The same with `-` too, as in a key or the name of an instance. */
bool ktrace_is_key_word(const struct ktrace_span *span);
/* The offset of the first `wanted`, or the size. */
size_t ktrace_find(const struct ktrace_span *span, char wanted);
/* Appends every byte, and no zero byte after them. */
void ktrace_put_span(struct ktrace_text *text, const struct ktrace_span *span);

/*
 * Hex after 0x, otherwise in `base`; base 0 is C's rule. False without a digit, and for a
 * number past 64 bits, which gives UINT64_MAX.
 */
bool ktrace_take_number(struct ktrace_span *rest, uint32_t base, uint64_t *value);
bool ktrace_to_number(const struct ktrace_span *span, uint32_t base, uint64_t *value);
/* 1, on, true, yes or nothing, and their opposites. Anything else is false, and leaves *on true. */
bool ktrace_to_switch(const struct ktrace_span *span, bool *on);

bool ktrace_glob(const struct ktrace_span *pattern, const struct ktrace_span *text);

#endif
