#include "conversion.h"

#define CONVERSION_WIDEST 4096

/* The place of a character in a set, from 1; or 0. */
static uint32_t conversion_find(const char *set, char character)
{
    for (uint32_t i = 0; set[i] != '\0'; i++) {
        if (set[i] == character) {
            return i + 1;
        }
    }
    return 0;
}

static const char *conversion_number(const char *format, int32_t *number)
{
    if (*format == '*') {
        *number = KTRACE_FROM_ARGUMENT;
        return format + 1;
    }
    for (; *format >= '0' && *format <= '9'; format++) {
        *number = (*number > 0 ? *number : 0) * 10 + (*format - '0');
        *number = *number < CONVERSION_WIDEST ? *number : CONVERSION_WIDEST;
    }
    return format;
}

const char *ktrace_read_conversion(const char *format, uint32_t word_size,
                                   struct ktrace_conversion *conversion)
{
    uint32_t size = 4;
    uint32_t found = 0;

    conversion->flags = 0;
    conversion->width = conversion->precision = KTRACE_NOT_GIVEN;
    for (; (found = conversion_find(KTRACE_FORMAT_FLAGS, *format)) != 0; format++) {
        conversion->flags |= (uint8_t)(1U << (found - 1));
    }
    format = conversion_number(format, &conversion->width);
    if (*format == '.') {
        conversion->precision = 0;
        format = conversion_number(format + 1, &conversion->precision);
    }
    const char *const length = format;
    for (; (found = conversion_find("hjlzt", *format)) != 0; format++) {
        size = found == 1 ? (size + 1) / 2 : found == 2 || format != length ? 8 : word_size;
    }
    conversion->letter = *format;
    if (ktrace_converts_float(conversion)) {
        size = 8;
    } else if (format == length && conversion_find("%csp", *format) != 0) {
        size = *format == '%' ? 0 : *format == 'c' ? 1 : word_size;
    } else if (conversion_find("diuxXo", *format) == 0) {
        conversion->letter = 0;
    }
    conversion->size = (uint8_t)size;
    return format + (*format != '\0');
}
