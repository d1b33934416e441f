#include "log_format.h"

#include <stdio.h>
#include <sys/param.h>

#include "common/image/chunk.h"
#include "ktrace/base/conversion.h"

#define WIDEST 4096 /* of a width or a precision that comes from an argument */
#define LONGEST_MESSAGE (64U << 10)

/* The numbers of one conversion. */
struct values {
    int32_t width;
    int32_t precision;
    uint64_t bits;
};

static bool take_integer(struct log_arguments *arguments, size_t size, uint64_t *value)
{
    if ((size_t)(arguments->end - arguments->at) < size) {
        return false;
    }
    *value = load_integer(arguments->at, size, arguments->big_endian);
    arguments->at += size;
    return true;
}

static bool take_bound(struct log_arguments *arguments, int32_t given, int32_t *bound)
{
    uint64_t value = (uint64_t)given;

    if (given == KTRACE_FROM_ARGUMENT && !take_integer(arguments, 4, &value)) {
        return false;
    }
    *bound = MAX(MIN((int32_t)value, WIDEST), -WIDEST);
    return true;
}

/* Reads the conversion after a '%', and its arguments. Returns its end, or NULL. */
static const char *take_conversion(const char *format, struct log_arguments *arguments,
                                   struct ktrace_conversion *conversion, struct values *values)
{
    format = ktrace_read_conversion(format, arguments->word_size, conversion);
    const int32_t width = conversion->width == KTRACE_NOT_GIVEN ? 0 : conversion->width;

    return conversion->letter != 0 && take_bound(arguments, width, &values->width) &&
                   take_bound(arguments, conversion->precision, &values->precision) &&
                   take_integer(arguments, roundup(conversion->size, 4U), &values->bits)
               ? format
               : NULL;
}

static const char *find_strings(const char *format, struct log_arguments arguments)
{
    struct ktrace_conversion conversion;
    struct values values;

    while (format != NULL && (format = strchr(format, '%')) != NULL) {
        format = take_conversion(format + 1, &arguments, &conversion, &values);
    }
    return (const char *)arguments.at;
}

/* NOLINTBEGIN(clang-diagnostic-format-nonliteral): the format is built from checked pieces */
static void put_conversion(struct buffer *out, const struct ktrace_conversion *conversion,
                           struct values values, const char *string)
{
    const char letter = conversion->letter;
    const bool is_signed = letter == 'd' || letter == 'i';
    const bool is_integer = strchr("diuxXo", letter) != NULL;
    const uint32_t unused = (64 - 8U * conversion->size) % 64;
    char format[16] = "%";
    size_t size = 1;

    for (size_t i = 0; KTRACE_FORMAT_FLAGS[i] != '\0'; i++) {
        format[size] = KTRACE_FORMAT_FLAGS[i];
        size += conversion->flags >> i & 1;
    }
    snprintf(format + size, sizeof(format) - size, "*.*%s%c", is_integer ? "ll" : "", letter);
    if (is_integer) {
        const uint64_t top = values.bits << unused;
        put_format(out, format, values.width, values.precision,
                   is_signed ? (long long)top >> unused : (long long)(top >> unused));
    } else if (letter == 's') {
        put_format(out, format, values.width, values.precision, values.bits != 0 ? string : NULL);
    } else if (letter == 'p') {
        put_format(out, format, values.width, -1, (void *)(uintptr_t)values.bits);
    } else if (letter == 'c') {
        /* A zero byte would end the message. */
        put_format(out, format, values.width, -1,
                   (uint8_t)values.bits != 0 ? (int)values.bits : '?');
    } else {
        double number;
        memcpy(&number, &values.bits, sizeof(number));
        put_format(out, format, values.width, values.precision, number);
    }
}
/* NOLINTEND(clang-diagnostic-format-nonliteral) */

void put_log_message(struct buffer *out, const char *format, struct log_arguments arguments)
{
    const char *strings = find_strings(format, arguments);
    const char *const end = (const char *)arguments.end;
    const size_t limit = out->size + LONGEST_MESSAGE;
    struct ktrace_conversion conversion;
    struct values values;

    for (const char *percent; out->size < limit && (percent = strchr(format, '%')) != NULL;) {
        const char *const next = take_conversion(percent + 1, &arguments, &conversion, &values);
        const size_t size = strnlen(strings, (size_t)(end - strings));

        if (next == NULL || (conversion.letter == 's' && strings + size == end)) {
            break;
        }
        put_bytes(out, format, (size_t)(percent - format));
        format = next;
        if (conversion.letter == '%') {
            put_char(out, '%');
        } else {
            put_conversion(out, &conversion, values, strings);
            strings += conversion.letter == 's' ? size + 1 : 0;
        }
    }
    put_text(out, format);
}
