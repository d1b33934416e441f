#include "user_input.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "ktrace/include/format.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define YEAR_SECONDS (366.0 * 24 * 3600)

bool load_file(const char *path, size_t limit, struct buffer *contents)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rbe");
    if (file == NULL) {
        return report("%s: %m", path);
    }
    char piece[65536];
    size_t total = 0;
    size_t size;
    do {
        size = fread(piece, 1, sizeof piece, file);
        put_bytes(contents, piece, size);
        total += size;
    } while (size == sizeof piece && total <= limit);
    const bool whole = !ferror(file) || report("%s: %m", path);
    if (file != stdin) {
        fclose(file);
    }
    return whole &&
           (total <= limit || report("%s: larger than the limit of %zu bytes", path, limit));
}

bool load_text(const char *path, size_t limit, struct buffer *text)
{
    if (!load_file(path, limit, text)) {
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
