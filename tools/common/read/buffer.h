/* A growing run of bytes, with the number and escape formatting that output spends its time in. */
#ifndef TOOLS_READ_BUFFER_H
#define TOOLS_READ_BUFFER_H

#include <stdarg.h>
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
    if (buffer->data == NULL || buffer->capacity - buffer->size < more) {
        buffer_grow(buffer, more);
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
    memcpy(buffer_room(buffer, size), data, size);
    buffer->size += size;
}

static inline void put_char(struct buffer *buffer, char character)
{
    *buffer_room(buffer, 1) = character;
    buffer->size++;
}

static inline void put_text(struct buffer *buffer, const char *text)
{
    put_bytes(buffer, text, strlen(text));
}

void put_repeated(struct buffer *buffer, char character, size_t count);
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
