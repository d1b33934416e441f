/* A growing run of bytes, with the number and escape formatting that output spends its time in. */
#ifndef TOOLS_BASE_BUFFER_H
#define TOOLS_BASE_BUFFER_H

#include <endian.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);
void buffer_free(struct buffer *buffer);
/* Removes the first `size` bytes. */
void buffer_drop(struct buffer *buffer, size_t size);

/* Where up to `more` bytes may be written; the caller then adds to `size`. */
static inline char *buffer_room(struct buffer *buffer, size_t more)
{
    if (__builtin_expect(buffer->capacity - buffer->size <= more, 0)) {
        buffer_grow(buffer, more);
    }
    if (buffer->data == NULL) {
        __builtin_unreachable(); /* an empty buffer has no capacity, so it has just grown */
    }
    return buffer->data + buffer->size;
}

/* The contents as a string, which lasts until the next change. */
static inline const char *buffer_text(struct buffer *buffer)
{
    *buffer_room(buffer, 1) = '\0';
    return buffer->data;
}

static inline void put_bytes(struct buffer *buffer, const void *data, size_t size)
{
    char *const at = buffer_room(buffer, size);

    buffer->size += size;
    memcpy(at, data, size);
}

static inline void put_char(struct buffer *buffer, char character)
{
    put_bytes(buffer, &character, 1);
}

/* For a short text with SHORT_TEXT bytes that may be read from its start: one move and no call. */
#define SHORT_TEXT 32U

static inline void copy_short(char *to, const char *text, size_t size)
{
    if (size > SHORT_TEXT) {
        memcpy(to, text, size);
    } else {
        memcpy(to, text, SHORT_TEXT);
    }
}

static inline void put_short(struct buffer *buffer, const char *text, size_t size)
{
    char *const at = buffer_room(buffer, size + SHORT_TEXT);

    buffer->size += size;
    copy_short(at, text, size);
}

static inline void put_text(struct buffer *buffer, const char *text)
{
    put_bytes(buffer, text, strlen(text));
}

#define EIGHT_DIGITS 100000000U
#define DIGIT_ZEROS UINT64_C(0x3030303030303030)

/* A byte for each of eight decimal digits, the first in the lowest, with no loop or table. */
static inline uint64_t spread_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);

    return tens | (twos - tens * 10) << 8;
}

/* The last `count` of those digits, from 1 to 8. */
static inline void put_digits(struct buffer *buffer, uint64_t digits, size_t count)
{
    const uint64_t text = htole64((digits | DIGIT_ZEROS) >> (64 - 8 * count) % 64);
    char *const at = buffer_room(buffer, sizeof(text));

    buffer->size += count;
    memcpy(at, &text, sizeof(text));
}

void put_repeated(struct buffer *buffer, char character, size_t count);
/* Adds blanks until the buffer has `size` bytes. */
void put_blanks_to(struct buffer *buffer, size_t size);
/* These two leave a zero byte after the contents. */
void put_format_list(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void put_format(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Right-aligned in at least `width` characters. */
void put_padded(struct buffer *buffer, uint64_t value, size_t width, char padding);
void put_decimal(struct buffer *buffer, uint64_t value);
void put_signed(struct buffer *buffer, int64_t value);
void put_hex(struct buffer *buffer, uint64_t value);
/* Nanoseconds in the unit that suits them, such as "1.250 ms". */
void put_duration(struct buffer *buffer, uint64_t nanoseconds);

/* The same in a column, after a blank, and marked if it is a lower bound. */
void put_duration_cell(struct buffer *buffer, uint64_t nanoseconds, bool at_least);

/* Writes control characters and bytes that are not UTF-8 as \xNN. */
void put_printable(struct buffer *buffer, const char *text, size_t size);
char *alloc_printable(const char *text, size_t size);
/* A JSON string with its quotes, which is also safe inside an HTML script element. */
void put_json(struct buffer *buffer, const char *text, size_t size);
void put_json_text(struct buffer *buffer, const char *text);
/* These two take text that is already printable. */
void put_xml(struct buffer *buffer, const char *text);
void put_sql(struct buffer *buffer, const char *text);

#endif
