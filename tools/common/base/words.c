#include "words.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

char *take_until(char **rest, char separator)
{
    char *const start = *rest;

    *rest = strchrnul(start, separator);
    if (**rest != '\0') {
        *(*rest)++ = '\0';
    }
    return start;
}

char *take_word(char **rest)
{
    return take_until(rest, ' ');
}

char *next_line(char **cursor)
{
    return *cursor == NULL || **cursor == '\0' ? NULL : strsep(cursor, "\n");
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool take_number(char **rest, uint64_t *number)
{
    return parse_whole_number(take_word(rest), number);
}

bool parse_whole_number(const char *text, uint64_t *number)
{
    const bool hex = strncasecmp(text, "0x", 2) == 0;
    const char *const digits = hex ? text + 2 : text;

    errno = 0;
    *number = strtoull(digits, NULL, hex ? 16 : 10);
    return errno == 0 && *digits != '\0' &&
           digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")] == '\0';
}

size_t find_word(const char *word, const char *const *list, size_t count)
{
    size_t i = 0;

    while (i < count && (list[i] == NULL || strcmp(list[i], word) != 0)) {
        i++;
    }
    return i;
}
