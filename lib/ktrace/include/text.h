/* Formatting with no libc. This part needs no port. */
#ifndef KTRACE_TEXT_H
#define KTRACE_TEXT_H

#include "internal/types.h"

#include "internal/arithmetic.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A buffer to print into. It stays zero-ended; `size` goes on counting what did not fit. */
struct ktrace_text {
    char *data;
    size_t size;
    size_t capacity;
};

/* Declares an empty text in an array. An initializer can become a call of memcpy. */
#define KTRACE_TEXT_IN(name, array) \
    struct ktrace_text name;        \
    (name).data = (array), (name).size = 0, (name).capacity = sizeof(array)

static inline bool ktrace_text_fits(const struct ktrace_text *text)
{
    return text->size < text->capacity;
}

/* Appends one character, but no zero byte after it. */
static inline void ktrace_put(struct ktrace_text *text, char character)
{
    if (text->size < text->capacity) {
        text->data[text->size] = character;
    }
    text->size++;
}

/* Appends. Knows printf's strings, characters, pointers and integers; any other shows as '?'. */
void ktrace_print(struct ktrace_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void ktrace_vprint(struct ktrace_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static inline bool ktrace_same_text(const char *first, const char *second)
{
    for (; *first == *second; first++, second++) {
        if (*first == '\0') {
            return true;
        }
    }
    return false;
}

#ifdef __cplusplus
}
#endif

#endif
