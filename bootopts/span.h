/* The library's spans by value, with the spelling rules of Linux's command line. */
#ifndef BOOTOPTS_SPAN_H
#define BOOTOPTS_SPAN_H

#include "ktrace/base/span.h"

#define SPAN(literal) ((struct ktrace_span){"" literal, sizeof(literal) - 1})

static inline bool span_is_blank(char c)
{
    return ktrace_is_one_of(c, KTRACE_BLANKS);
}

/* What the words of a key and the names of instances are made of. */
static inline bool span_is_word_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-';
}

static inline struct ktrace_span span_from(struct ktrace_span span, size_t offset)
{
    return (struct ktrace_span){span.at + offset, span.size - offset};
}

/* NULL gives an empty span. */
struct ktrace_span span_of(const char *string);
struct ktrace_span span_trim(struct ktrace_span span);
struct ktrace_span span_without_byte_order_mark(struct ktrace_span span);
/* Takes off one pair of single or double quotes, if they enclose it all. */
struct ktrace_span span_unquote(struct ktrace_span span);
/* The offset of the first `wanted`, or the span's size. */
size_t span_find(struct ktrace_span span, char wanted);
/* Returns what precedes the first `separator`, and leaves in `rest` what follows it. */
struct ktrace_span span_split(struct ktrace_span *rest, char separator);
bool span_is_word(struct ktrace_span span);

/* These three ignore letter case, and take `-` for `_` as Linux's option names do. */
bool span_is(struct ktrace_span span, const char *name);
bool span_starts(struct ktrace_span span, const char *prefix);
bool span_take(struct ktrace_span *span, const char *prefix);

/* Decimal, or hex after 0x. A number past 64 bits gives UINT64_MAX. */
bool span_to_number(struct ktrace_span span, uint64_t *number);

void span_add(struct ktrace_text *buffer, struct ktrace_span span);
/* The same with each control character made a blank, so that one line stays one line. */
void span_add_flat(struct ktrace_text *buffer, struct ktrace_span span);
void span_add_number(struct ktrace_text *buffer, uint32_t number);

#endif
