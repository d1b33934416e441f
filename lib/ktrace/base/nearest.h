/* Collects the names that are most like a mistyped one. */
#ifndef KTRACE_NEAREST_H
#define KTRACE_NEAREST_H

#include "span.h"

#define KTRACE_NEAREST_COUNT 3

struct ktrace_nearest {
    const struct ktrace_span *typed;
    struct ktrace_span names[KTRACE_NEAREST_COUNT];
    uint32_t distances[KTRACE_NEAREST_COUNT];
    char hint[192];
};

void ktrace_nearest_init(struct ktrace_nearest *nearest, const struct ktrace_span *typed);
void ktrace_nearest_offer(struct ktrace_nearest *nearest, const struct ktrace_span *name);
/* "; nearest: a, b, c", or nothing. */
const char *ktrace_nearest_hint(struct ktrace_nearest *nearest);

#endif
