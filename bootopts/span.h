/* Pieces of text that are not ended by a zero byte, and a buffer to join them in. */
#ifndef BOOTOPTS_SPAN_H
#define BOOTOPTS_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct span {
    const char *text;
    size_t size;
};

#define SPAN(literal) ((struct span){"" literal, sizeof(literal) - 1})

/* `size` keeps counting past `capacity`, so that the caller can tell what did not fit. */
struct span_buffer {
    char *text;
    size_t capacity;
    size_t size;
};

static inline bool span_is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* What the words of a key and the names of instances are made of. */
static inline bool span_is_word_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-';
}

static inline struct span span_from(struct span span, size_t offset)
{
    return (struct span){span.text + offset, span.size - offset};
}

/* NULL gives an empty span. */
struct span span_of(const char *string);
struct span span_trim(struct span span);
struct span span_without_byte_order_mark(struct span span);
/* Takes off one pair of single or double quotes, if they enclose it all. */
struct span span_unquote(struct span span);
/* The offset of the first `wanted`, or the span's size. */
size_t span_find(struct span span, char wanted);
/* Returns what precedes the first `separator`, and leaves in `rest` what follows it. */
struct span span_split(struct span *rest, char separator);
bool span_is_word(struct span span);

/* These three ignore letter case, and take `-` for `_` as Linux's option names do. */
bool span_is(struct span span, const char *name);
bool span_starts(struct span span, const char *prefix);
bool span_take(struct span *span, const char *prefix);

/* Decimal, or hex after 0x. A number past 64 bits gives UINT64_MAX. */
bool span_to_number(struct span span, uint64_t *number);

void span_add(struct span_buffer *buffer, struct span span);
/* The same with each control character made a blank, so that one line stays one line. */
void span_add_flat(struct span_buffer *buffer, struct span span);
void span_add_number(struct span_buffer *buffer, uint32_t number);

#endif
