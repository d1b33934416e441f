#include "buffer.h"

#include <stdio.h>
#include <stdlib.h>

#include "alloc.h"

void buffer_grow(struct buffer *buffer, size_t more)
{
    buffer->capacity = 2 * (buffer->size + more) + 32;
    buffer->data = alloc_resized(buffer->data, buffer->capacity, 1);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

void buffer_drop(struct buffer *buffer, size_t size)
{
    if (size > 0) {
        buffer->size -= size;
        memmove(buffer->data, buffer->data + size, buffer->size);
    }
}

void put_repeated(struct buffer *buffer, char character, size_t count)
{
    memset(buffer_room(buffer, count), character, count);
    buffer->size += count;
}

void put_blanks_to(struct buffer *buffer, size_t size)
{
    put_repeated(buffer, ' ', size > buffer->size ? size - buffer->size : 0);
}

void put_format_list(struct buffer *buffer, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    vsnprintf(buffer_room(buffer, size + 1), size + 1, format, again);
    va_end(again);
    buffer->size += size;
}

void put_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    put_format_list(buffer, format, arguments);
    va_end(arguments);
}

static size_t count_bits(uint64_t value)
{
    return 64 - (size_t)__builtin_clzll(value | 1);
}

static inline void put_leading_digits(struct buffer *buffer, uint32_t value)
{
    const uint64_t digits = spread_digits(value);

    put_digits(buffer, digits, 8 - (size_t)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* Out of line, so that short numbers do not pay for its registers. */
static __attribute__((noinline)) void put_long_decimal(struct buffer *buffer, uint64_t value)
{
    const uint64_t upper = value / EIGHT_DIGITS;

    if (upper >= EIGHT_DIGITS) {
        put_leading_digits(buffer, (uint32_t)(upper / EIGHT_DIGITS));
        put_digits(buffer, spread_digits((uint32_t)(upper % EIGHT_DIGITS)), 8);
    } else {
        put_leading_digits(buffer, (uint32_t)upper);
    }
    put_digits(buffer, spread_digits((uint32_t)(value % EIGHT_DIGITS)), 8);
}

void put_decimal(struct buffer *buffer, uint64_t value)
{
    if (value < 10) {
        put_char(buffer, (char)('0' + value));
    } else if (value < EIGHT_DIGITS) {
        put_leading_digits(buffer, (uint32_t)value);
    } else {
        put_long_decimal(buffer, value);
    }
}

void put_padded(struct buffer *buffer, uint64_t value, size_t width, char padding)
{
    size_t digits = 1;

    for (uint64_t rest = value; rest >= 10; rest /= 10) {
        digits++;
    }
    put_repeated(buffer, padding, digits < width ? width - digits : 0);
    put_decimal(buffer, value);
}

void put_signed(struct buffer *buffer, int64_t value)
{
    if (value < 0) {
        put_char(buffer, '-');
    }
    put_decimal(buffer, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void put_hex(struct buffer *buffer, uint64_t value)
{
    const size_t size = 2 + (count_bits(value) + 3) / 4;
    char *const at = buffer_room(buffer, size);

    at[0] = '0';
    at[1] = 'x';
    for (size_t i = size - 1; i >= 2; i--, value >>= 4) {
        at[i] = "0123456789abcdef"[value & 15];
    }
    buffer->size += size;
}

void put_duration(struct buffer *buffer, uint64_t nanoseconds)
{
    static const char *const units[] = {" us", " ms", " s"};
    uint64_t thousandths = nanoseconds;
    size_t unit = 0;

    if (nanoseconds < 1000) {
        put_decimal(buffer, nanoseconds);
        put_text(buffer, " ns");
        return;
    }
    for (; thousandths >= 1000000 && unit + 1 < COUNT_OF(units); unit++) {
        thousandths /= 1000;
    }
    put_decimal(buffer, thousandths / 1000);
    put_char(buffer, '.');
    put_padded(buffer, thousandths % 1000, 3, '0');
    put_text(buffer, units[unit]);
}

void put_duration_cell(struct buffer *buffer, uint64_t nanoseconds, bool at_least)
{
    struct buffer cell = {0};

    put_text(&cell, at_least ? ">=" : "");
    put_duration(&cell, nanoseconds);
    put_format(buffer, " %12s", buffer_text(&cell));
    buffer_free(&cell);
}
