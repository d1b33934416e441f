/* Takes text apart, in place. */
#ifndef TOOLS_BASE_WORDS_H
#define TOOLS_BASE_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Each moves *rest past what it took. At the end they give an empty string. */
char *take_until(char **rest, char separator);
char *take_word(char **rest);
bool take_number(char **rest, uint64_t *number);

/* Ends the line at *cursor with a zero and returns it, or NULL after the last. */
char *next_line(char **cursor);

bool starts_with(const char *text, const char *prefix);

/* Decimal, or hex after 0x, and nothing else. */
bool parse_whole_number(const char *text, uint64_t *number);

/* The index of `word`, or `count`. The list may hold NULLs. */
size_t find_word(const char *word, const char *const *list, size_t count);

#endif
