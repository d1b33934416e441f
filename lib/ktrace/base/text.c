#include "../include/text.h"

bool ktrace_same_text(const char *first, const char *second)
{
    for (; *first == *second; first++, second++) {
        if (*first == '\0') {
            return true;
        }
    }
    return false;
}

static void text_put_number(struct ktrace_text *text, uint64_t value, uint32_t base)
{
    char digits[20];
    size_t count = 0;

    do {
        uint64_t digit = 0;
        value = ktrace_divide(value, base, &digit);
        digits[count++] = (char)(digit < 10 ? '0' + digit : 'a' - 10 + digit);
    } while (value != 0);
    while (count > 0) {
        ktrace_put(text, digits[--count]);
    }
}

void ktrace_vprint(struct ktrace_text *text, const char *format, va_list arguments)
{
    for (; *format != '\0'; format++) {
        if (*format != '%' || *++format == '%') {
            ktrace_put(text, *format);
        } else if (*format == 'c') {
            ktrace_put(text, (char)va_arg(arguments, int));
        } else if (*format == 's' || *format == '.') {
            size_t limit = *format == '.' ? (size_t)va_arg(arguments, int) : SIZE_MAX;
            format += *format == '.' ? 2 : 0;
            for (const char *at = va_arg(arguments, const char *); limit > 0 && *at; limit--) {
                ktrace_put(text, *at++);
            }
        } else {
            const bool wide = *format == 'l';
            format += wide ? 2 : 0;
            uint64_t value =
                wide ? va_arg(arguments, unsigned long long) : va_arg(arguments, unsigned);
            if (*format == 'd' && !wide) {
                value = (uint64_t)(int32_t)value;
            }
            if (*format == 'd' && (int64_t)value < 0) {
                ktrace_put(text, '-');
                value = 0 - value;
            }
            text_put_number(text, value, *format == 'x' ? 16 : 10);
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
