/* What the parts of the histogram parser share. Each refuses when it fails. */
#ifndef KTRACE_HISTOGRAM_PARSE_H
#define KTRACE_HISTOGRAM_PARSE_H

#include "../rules/histogram.h"
#include "parser.h"

/* histogram_parse.c. Fills in all but the table, and appends the table's description. */
bool ktrace_parse_histogram(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                            const struct ktrace_span *command, struct ktrace_text *description);

/* histogram_operand.c. */
enum ktrace_operand_use {
    KTRACE_USE_KEY,
    KTRACE_USE_NUMBER,
    KTRACE_USE_ARGUMENT,
};

/* Appends an operand. `name` and `modifier` get the text before and after its dot. */
struct ktrace_operand *ktrace_parse_operand(struct ktrace_parser *parser,
                                            struct ktrace_histogram *histogram,
                                            const struct ktrace_span *text,
                                            enum ktrace_operand_use use, struct ktrace_span *name,
                                            struct ktrace_span *modifier);
bool ktrace_parse_variable(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                           const struct ktrace_span *name, struct ktrace_span *expression);
bool ktrace_match_event(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                        const struct ktrace_span *path);
bool ktrace_need_rule(struct ktrace_parser *parser, struct ktrace_rule *rule,
                      const struct ktrace_rule *needed);

#endif
