#include "user_text.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ktrace/format.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define YEAR_SECONDS (366.0 * 24 * 3600)

bool load_file(const char *path, size_t limit, struct buffer *contents)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (file == NULL) {
        return report("%s: %s", path, strerror(errno));
    }
    char piece[65536];
    size_t total = 0;
    size_t size;
    do {
        size = fread(piece, 1, sizeof piece, file);
        put_bytes(contents, piece, size);
        total += size;
    } while (size == sizeof piece && total <= limit);
    const int error = ferror(file) ? errno : 0;
    if (file != stdin) {
        fclose(file);
    }
    if (error != 0) {
        return report("%s: %s", path, strerror(error));
    }
    return total <= limit || report("%s: larger than the limit of %zu bytes", path, limit);
}

bool load_text(const char *path, struct buffer *text)
{
    if (!load_file(path, USER_FILE_LIMIT, text)) {
        return false;
    }
    if (strlen(buffer_text(text)) != text->size) {
        return report("%s: has zero bytes, so it is binary or UTF-16; save it as UTF-8 text", path);
    }
    const char *from = text->data + (strncmp(text->data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (text->size = 0; *from != '\0'; from++) {
        if (*from != '\r') {
            text->data[text->size++] = *from;
        } else if (from[1] != '\n') {
            text->data[text->size++] = '\n';
        }
    }
    text->data[text->size] = '\0';
    return true;
}

char *copy_text(const char *text)
{
    return alloc_text(text, strlen(text));
}

char *next_line(char **cursor)
{
    return *cursor == NULL || **cursor == '\0' ? NULL : strsep(cursor, "\n");
}

bool parse_size(const char *text, uint64_t *bytes)
{
    static const char units[] = "kmg";
    char *end;

    errno = 0;
    *bytes = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    if (!isdigit((unsigned char)*text) || errno != 0) {
        return false;
    }
    if (*end == '\0') {
        return true;
    }
    const char *unit = strchr(units, tolower((unsigned char)*end++));
    if (unit == NULL || (*end != '\0' && strcasecmp(end, "b") != 0 && strcasecmp(end, "ib") != 0)) {
        return false;
    }
    return !__builtin_mul_overflow(*bytes, UINT64_C(1024) << 10 * (unit - units), bytes);
}

bool parse_seconds(const char *text, int64_t *milliseconds)
{
    char *end;
    const double seconds = strtod(text, &end);
    if (end == text || (*end != '\0' && strcmp(end, "s") != 0) ||
        !(seconds >= 0 && seconds <= YEAR_SECONDS)) {
        return false;
    }
    *milliseconds = (int64_t)(seconds * 1000);
    return true;
}

static bool made_of(const char *text, const char *characters)
{
    return *text != '\0' && text[strspn(text, characters)] == '\0';
}

bool is_instance_name(const char *text)
{
    return made_of(text, NAME_CHARACTERS) && strlen(text) < KTRACE_INSTANCE_NAME_SIZE;
}

bool is_pattern(const char *text)
{
    return made_of(text, NAME_CHARACTERS "*?[]^!./:$");
}

static void put_plain(struct buffer *plain, const char *text)
{
    while (*text != '\0') {
        const size_t size = strcspn(text, "\t\n");
        const size_t blanks = strspn(text + size, "\t\n");
        put_printable(plain, text, size);
        put_bytes(plain, text + size, blanks);
        text += size + blanks;
    }
}

void print_plain(FILE *stream, const char *text)
{
    struct buffer plain = {0};

    put_plain(&plain, text);
    fputs(buffer_text(&plain), stream);
    buffer_free(&plain);
}

static void report_between(const char *before, const char *after, const char *format,
                           va_list arguments) __attribute__((format(printf, 3, 0)));

static void report_between(const char *before, const char *after, const char *format,
                           va_list arguments)
{
    struct buffer line = {0};

    put_format(&line, "%s: %s", program_invocation_short_name, before);
    put_format_list(&line, format, arguments);
    put_format(&line, "%s\n", after);
    print_plain(stderr, line.data);
    buffer_free(&line);
}

bool report(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_between("", "", format, arguments);
    va_end(arguments);
    return false;
}

void report_at(const char *path, uint32_t line, uint32_t column, const char *severity,
               const char *format, va_list arguments)
{
    struct buffer place = {0};

    put_format(&place, "%s:%u", path, line);
    if (column > 0) {
        put_format(&place, ":%u", column);
    }
    put_format(&place, ": %s: ", severity);
    report_between(place.data, "", format, arguments);
    buffer_free(&place);
}

enum trace_status usage_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_between("", " (see --help)", format, arguments);
    va_end(arguments);
    return TRACE_USAGE;
}

enum trace_status flag_error(const char *command, int code, char **argv)
{
    if (code == ':') {
        return usage_error("%s needs a value", argv[optind - 1]);
    }
    return optopt > 0 && optopt <= CHAR_MAX && strncmp(argv[optind - 1], "--", 2) != 0
               ? usage_error("%s does not take -%c", command, optopt)
               : usage_error("%s does not take %s", command, argv[optind - 1]);
}
