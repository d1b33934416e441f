/* Globs: `*`, `?`, `[a-z]`, `[!a-z]`, and `\` before a character that is to be itself. */
#include "../include/config.h"
#include "span.h"

#if KTRACE_SETTINGS

/* Matches one character against the element at `at`. Returns the element's length, or 0. */
static size_t glob_element(const char *at, size_t left, char character)
{
    if (at[0] == '\\' && left > 1) {
        return at[1] == character ? 2 : 0;
    }
    if (at[0] == '[' && left > 2) {
        const bool negated = at[1] == '!';
        const size_t first = negated ? 2 : 1;
        bool found = false;
        size_t i = first;
        for (; i < left && (at[i] != ']' || i == first); i++) {
            const bool range = i + 2 < left && at[i + 1] == '-' && at[i + 2] != ']';
            found = found || (character >= at[i] && character <= at[range ? i + 2 : i]);
            i += range ? 2 : 0;
        }
        if (i < left) {
            return found != negated ? i + 1 : 0;
        }
    }
    return at[0] == '?' || at[0] == character ? 1 : 0;
}

/* Only the latest star is ever retried, so the time is at most the product of the two lengths. */
bool ktrace_glob(const struct ktrace_span *pattern, const struct ktrace_span *text)
{
    size_t at = 0;
    size_t after_star = 0;
    size_t retry = 0;

    for (size_t i = 0; i < text->size || at < pattern->size;) {
        if (at < pattern->size && pattern->at[at] == '*') {
            after_star = ++at;
            retry = i;
            continue;
        }
        const size_t length = at < pattern->size && i < text->size
                                  ? glob_element(pattern->at + at, pattern->size - at, text->at[i])
                                  : 0;
        if (length > 0) {
            at += length;
            i++;
        } else if (after_star > 0 && retry < text->size) {
            at = after_star;
            i = ++retry;
        } else {
            return false;
        }
    }
    return true;
}

#endif
