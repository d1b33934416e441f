/*
 * Histograms: one table for all CPUs, with no lock. A hit finds its row through an open-addressed
 * index. A new key is written to a row of its own, which a compare-and-swap then enters in the
 * index; the loser of a race keeps its row for its next new key. Counts are atomic adds.
 *
 * A row is: the hit count, the keys, the sums, what each action tracks and saves, the variables.
 */
#ifndef KTRACE_HISTOGRAM_H
#define KTRACE_HISTOGRAM_H

#include "rule.h"

#define KTRACE_MAX_KEYS 3U
#define KTRACE_MAX_SUMS 8U
#define KTRACE_MAX_VARIABLES 16U
#define KTRACE_MAX_REFERENCES 8U
#define KTRACE_MAX_ACTIONS KTRACE_RULE_TARGETS
#define KTRACE_MAX_TERMS 8U
#define KTRACE_MAX_OPERANDS 64U
#define KTRACE_STRING_WORDS 8U
#define KTRACE_STACK_WORDS 16U

enum ktrace_operand_kind {
    KTRACE_OPERAND_FIELD,
    KTRACE_OPERAND_CONSTANT,
    KTRACE_OPERAND_LOCAL, /* one of the hit's own variables, or one that it read from elsewhere.
                             For a string or a stack, the local is its address in a row */
    KTRACE_OPERAND_STACK,
};

enum ktrace_transform {
    KTRACE_AS_IS,
    KTRACE_AS_MICROSECONDS,
    KTRACE_AS_LOG2,
    KTRACE_AS_BUCKET,
    KTRACE_AS_THREAD_AND_NAME,
};

struct ktrace_operand {
    uint64_t constant; /* or the local's index, or the bucket's size */
    struct ktrace_field field;
    struct ktrace_field target; /* of a synthetic event */
    uint8_t kind;
    uint8_t transform;
    uint8_t words;  /* in a row */
    char operation; /* that joins it to the operand before, in an expression */
};

/* Some of a histogram's operands. */
struct ktrace_operands {
    uint8_t first;
    uint8_t count;
};

struct ktrace_variable {
    struct ktrace_span name;
    struct ktrace_operands terms;
    uint16_t word; /* whether it is set, and then the value */
};

/* A variable of another histogram, under the same key. Word 0 only asks that the row be there. */
struct ktrace_reference {
    struct ktrace_histogram *owner;
    uint16_t word;
    uint16_t words;
};

/* In the order of KTRACE_HANDLER_NAMES. */
enum ktrace_handler {
    KTRACE_ON_MATCH,
    KTRACE_ON_MAX,
    KTRACE_ON_CHANGE,
};

#define KTRACE_HANDLER_NAMES "onmatch onmax onchange"

struct ktrace_hist_action {
    uint8_t handler;
    uint8_t tracked; /* an operand */
    bool snapshots;
    uint64_t overall;   /* the tracked value of the last snapshot, whichever row it was in */
    uint16_t synthetic; /* the event that takes the arguments; otherwise they are saved */
    uint16_t fixed_size;
    uint16_t word; /* the tracked value, a lock, and then what is saved */
    struct ktrace_operands arguments;
};

struct ktrace_histogram {
    struct ktrace_rule rule;
    struct ktrace_histogram *store; /* itself, or the first with its name */
    struct ktrace_table *table;
    uint64_t *rows;
    uint32_t *index; /* a row's number plus one */
    uint32_t index_mask;
    uint32_t size;
    uint32_t entries;
    uint32_t row_words;
    uint32_t key_words;
    uint32_t variable_count;
    uint32_t reference_count;
    uint32_t action_count;
    uint32_t operand_count;
    size_t table_size;
    struct ktrace_span name;
    struct ktrace_operands keys;
    struct ktrace_operands sums;
    struct ktrace_operand operands[KTRACE_MAX_OPERANDS];
    struct ktrace_variable variables[KTRACE_MAX_VARIABLES];
    struct ktrace_reference references[KTRACE_MAX_REFERENCES];
    struct ktrace_hist_action actions[KTRACE_MAX_ACTIONS];
    uint32_t spare_rows[KTRACE_MAX_CPUS];
};

/* A rule's `fire`. The second is for one numeric key and sums of plain fields. */
void ktrace_histogram_hit(struct ktrace_rule *rule, struct ktrace_hit *hit);
void ktrace_simple_histogram_hit(struct ktrace_rule *rule, struct ktrace_hit *hit);

/* The histogram of a rule, or NULL. */
static inline struct ktrace_histogram *ktrace_as_histogram(struct ktrace_rule *rule)
{
    return rule->fire == ktrace_histogram_hit || rule->fire == ktrace_simple_histogram_hit
               ? (struct ktrace_histogram *)rule
               : NULL;
}

/* Pauses or resumes an instance's histograms of one event. Any context. */
void ktrace_pause_histograms(uint32_t event, ktrace_instances instance, bool paused);

#endif
