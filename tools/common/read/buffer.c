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

static size_t count_digits(uint64_t value)
{
    static const uint64_t powers[] = {0,
                                      10,
                                      100,
                                      1000,
                                      10000,
                                      100000,
                                      1000000,
                                      10000000,
                                      100000000,
                                      1000000000,
                                      10000000000,
                                      100000000000,
                                      1000000000000,
                                      10000000000000,
                                      100000000000000,
                                      1000000000000000,
                                      10000000000000000,
                                      100000000000000000,
                                      1000000000000000000,
                                      10000000000000000000U};
    const size_t guess = count_bits(value) * 1233 >> 12; /* 1233 / 4096 is log10(2) */

    return guess + (value >= powers[guess]);
}

void put_decimal(struct buffer *buffer, uint64_t value)
{
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    const size_t digits = count_digits(value);
    char *at = buffer_room(buffer, digits) + digits;

    buffer->size += digits;
    for (; value >= 100; value /= 100) {
        at -= 2;
        memcpy(at, &pairs[2 * (value % 100)], 2);
    }
    at[-1] = pairs[2 * value + 1];
    if (value >= 10) {
        at[-2] = pairs[2 * value];
    }
}

void put_padded(struct buffer *buffer, uint64_t value, size_t width, char padding)
{
    for (size_t digits = count_digits(value); digits < width; digits++) {
        put_char(buffer, padding);
    }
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
