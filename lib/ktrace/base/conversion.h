/* One conversion of a printf format, such as %-8.3lx. The host tools link this too. */
#ifndef KTRACE_CONVERSION_H
#define KTRACE_CONVERSION_H

#include "../include/internal/types.h"
#include "linkage.h"

#define KTRACE_NOT_GIVEN (-1)
#define KTRACE_FROM_ARGUMENT (-2)
#define KTRACE_FORMAT_FLAGS "-0+ #'"
#define KTRACE_FLAG_LEFT 1U
#define KTRACE_FLAG_ZEROS 2U
#define KTRACE_FLAG_MARKED 16U

struct ktrace_conversion {
    int32_t width;     /* or one of the first two above */
    int32_t precision; /* the same */
    uint8_t flags;     /* a bit for each of KTRACE_FORMAT_FLAGS */
    uint8_t size;      /* of its argument's type before promotion; 0 if it takes none */
    char letter;       /* 0 if it is not understood, and so nor is any argument from here on */
};

/* Reads what follows a '%', for a target whose words have `word_size` bytes. Returns its end. */
KTRACE_PRIVATE const char *ktrace_read_conversion(const char *format, uint32_t word_size,
                                                  struct ktrace_conversion *conversion);

static inline bool ktrace_converts_float(const struct ktrace_conversion *conversion)
{
    const int32_t lower = conversion->letter | ('a' - 'A');

    return lower == 'a' || (lower >= 'e' && lower <= 'g');
}

#endif
