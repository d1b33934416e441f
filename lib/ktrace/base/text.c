#include "../include/text.h"

#include "conversion.h"

static void text_repeat(struct ktrace_text *text, char character, int32_t count)
{
    for (; count > 0; count--) {
        ktrace_put(text, character);
    }
}

/* Puts `prefix` and the `size` characters at `body`, padded to the conversion's width. */
static void text_put_padded(struct ktrace_text *text, const struct ktrace_conversion *conversion,
                            const char *prefix, const char *body, int32_t size)
{
    const bool left = conversion->flags & KTRACE_FLAG_LEFT;
    const bool zeros = !left && (conversion->flags & KTRACE_FLAG_ZEROS);
    const int32_t padding = conversion->width - size - (prefix[0] == '\0' ? 0 : prefix[1] ? 2 : 1);

    text_repeat(text, ' ', left || zeros ? 0 : padding);
    while (*prefix != '\0') {
        ktrace_put(text, *prefix++);
    }
    text_repeat(text, '0', zeros ? padding : 0);
    for (; size > 0; size--) {
        ktrace_put(text, *body++);
    }
    text_repeat(text, ' ', left ? padding : 0);
}

static void text_put_number(struct ktrace_text *text, const struct ktrace_conversion *conversion,
                            uint64_t value)
{
    const char letter = conversion->letter;
    const bool is_signed = letter == 'd' || letter == 'i';
    const uint32_t base = is_signed || letter == 'u' ? 10 : letter == 'o' ? 8 : 16;
    const bool marked =
        letter == 'p' || (base == 16 && value != 0 && (conversion->flags & KTRACE_FLAG_MARKED));
    char digits[22];
    int32_t count = 0;

    if (conversion->size < 8) {
        const uint32_t sign = 1U << (8 * conversion->size - 1);
        value &= 2 * sign - 1;
        value = is_signed ? (value ^ sign) - sign : value;
    }
    const bool negative = is_signed && (int64_t)value < 0;
    for (value = negative ? 0 - value : value;
         value != 0 || count == 0 || (count < conversion->precision && count < 22);) {
        uint64_t digit = 0;
        value = ktrace_divide(value, base, &digit);
        digits[21 - count++] = (char)(digit + (digit < 10      ? '0'
                                               : letter == 'X' ? 'A' - 10
                                                               : 'a' - 10));
    }
    text_put_padded(text, conversion,
                    negative ? "-"
                    : marked ? "0x"
                             : "",
                    digits + 22 - count, count);
}

static void text_put_string(struct ktrace_text *text, const struct ktrace_conversion *conversion,
                            const char *string)
{
    const volatile char *const characters = string = string != NULL ? string : "(null)";
    int32_t size = 0;

    while (size != conversion->precision && characters[size] != '\0') {
        size++;
    }
    text_put_padded(text, conversion, "", string, size);
}

void ktrace_vprint(struct ktrace_text *text, const char *format, va_list arguments)
{
    struct ktrace_conversion conversion;
    bool lost = false; /* an argument could not be taken, so the later ones cannot be found */

    while (*format != '\0') {
        if (*format != '%' || *++format == '%') {
            ktrace_put(text, *format++);
            continue;
        }
        format = ktrace_read_conversion(format, sizeof(uintptr_t), &conversion);
        lost = lost || conversion.letter == 0 || conversion.size == 0 ||
               ktrace_converts_float(&conversion);
        if (lost) {
            ktrace_put(text, '?');
            continue;
        }
        if (conversion.width == KTRACE_FROM_ARGUMENT) {
            conversion.width = va_arg(arguments, int);
        }
        if (conversion.precision == KTRACE_FROM_ARGUMENT) {
            conversion.precision = va_arg(arguments, int);
        }
        if (conversion.letter == 's') {
            text_put_string(text, &conversion, va_arg(arguments, const char *));
        } else if (conversion.letter == 'c') {
            const char character = (char)va_arg(arguments, int);
            text_put_padded(text, &conversion, "", &character, 1);
        } else {
            text_put_number(text, &conversion,
                            conversion.size == 8 ? va_arg(arguments, unsigned long long)
                                                 : va_arg(arguments, unsigned));
        }
    }
    if (text->capacity > 0) {
        text->data[ktrace_text_fits(text) ? text->size : text->capacity - 1] = '\0';
    }
}

void ktrace_print(struct ktrace_text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ktrace_vprint(text, format, arguments);
    va_end(arguments);
}
