/*
 * A compiled filter is a graph of predicates: each names the next one to try for either outcome, so
 * `&&`, `||`, `!` and brackets cost nothing at run time. Every comparison of numbers is one range
 * test, ((value - low) & mask) <= width, and for a field within one payload word the constants are
 * shifted to where the field lies, so the word is tested as it is.
 */
#ifndef KTRACE_FILTER_H
#define KTRACE_FILTER_H

#include "rule.h"

/* The two ends of the graph. */
#define KTRACE_REJECT ((const struct ktrace_predicate *)0)
#define KTRACE_ACCEPT ((const struct ktrace_predicate *)1)

enum ktrace_test {
    KTRACE_TEST_WORD,
    KTRACE_TEST_NUMBER,
    KTRACE_TEST_CPU_SET, /* the value is a bit number of `mask` */
    KTRACE_TEST_TEXT,
    KTRACE_TEST_GLOB,
};

struct ktrace_predicate {
    uint64_t low;
    uint64_t mask;
    uint64_t width;
    const struct ktrace_predicate *next[2]; /* when false, when true */
    uint32_t word;
    uint32_t test;
    struct ktrace_field field;
    struct ktrace_span text;
};

static inline bool ktrace_in_range(const struct ktrace_predicate *predicate, uint64_t value)
{
    return ((value - predicate->low) & predicate->mask) <= predicate->width;
}

#endif
