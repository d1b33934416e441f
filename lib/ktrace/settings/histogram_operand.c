/* The operands of a hist trigger: fields with modifiers, constants, variables and expressions. */
#include "histogram_parse.h"

#if KTRACE_TRIGGERS

bool ktrace_need_rule(struct ktrace_parser *parser, struct ktrace_rule *rule,
                      const struct ktrace_rule *needed)
{
    for (size_t i = 0; i < KTRACE_RULE_NEEDS; i++) {
        if (rule->needs[i] == NULL || rule->needs[i] == needed) {
            rule->needs[i] = needed;
            return true;
        }
    }
    return ktrace_refuse(parser, "a histogram uses at most %u others", KTRACE_RULE_NEEDS);
}

static const struct ktrace_variable *operand_variable_in(const struct ktrace_histogram *histogram,
                                                         const struct ktrace_span *name)
{
    for (uint32_t i = 0; i < histogram->variable_count; i++) {
        if (ktrace_same(&histogram->variables[i].name, name)) {
            return &histogram->variables[i];
        }
    }
    return NULL;
}

/* Returns the index among the hit's locals, or -1. */
static int32_t operand_refer(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                             struct ktrace_histogram *owner, const struct ktrace_variable *variable)
{
    const uint16_t word = variable != NULL ? variable->word : 0;
    uint32_t i = 0;

    while (i < histogram->reference_count &&
           (histogram->references[i].owner != owner ||
            (histogram->references[i].word != word && word != 0))) {
        i++;
    }
    if (i == KTRACE_MAX_REFERENCES) {
        ktrace_refuse(parser, "a histogram reads at most %u variables of others",
                      KTRACE_MAX_REFERENCES);
        return -1;
    }
    if (i == histogram->reference_count) {
        histogram->references[i].owner = owner;
        histogram->references[i].word = word;
        histogram->references[i].words =
            variable != NULL ? owner->operands[variable->terms.first].words : 0;
        histogram->reference_count++;
    }
    return ktrace_need_rule(parser, &histogram->rule, &owner->rule)
               ? (int32_t)(KTRACE_MAX_VARIABLES + i)
               : -1;
}

bool ktrace_match_event(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                        const struct ktrace_span *path)
{
    const uint32_t event = ktrace_named_event(parser, path);
    struct ktrace_histogram *matched = NULL;

    if (event == 0 || event == histogram->rule.event) {
        return event != 0;
    }
    for (uint32_t i = 0; i < histogram->reference_count; i++) {
        if (histogram->references[i].owner->rule.event == event) {
            return true;
        }
    }
    KTRACE_EACH_RULE (rule) {
        if (rule->event == event && rule->instance == histogram->rule.instance &&
            ktrace_as_histogram(rule) != NULL) {
            matched = ktrace_as_histogram(rule);
        }
    }
    return matched != NULL
               ? operand_refer(parser, histogram, matched, NULL) >= 0
               : ktrace_refuse(parser, "'%.*s' has no histogram to match", KTRACE_SHOW(path));
}

/* A variable that holds a string or a stack has that one term. */
static void operand_take_type(struct ktrace_operand *operand, const struct ktrace_histogram *owner,
                              const struct ktrace_variable *variable)
{
    const struct ktrace_operand *term = &owner->operands[variable->terms.first];

    operand->words = term->words;
    operand->field.source = term->words > 1 ? term->field.source : KTRACE_FIELD_WORD;
}

/* `event` is 0, or the one that the variable must belong to. */
static bool operand_variable(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                             uint32_t event, const struct ktrace_span *name,
                             struct ktrace_operand *operand)
{
    const struct ktrace_variable *variable =
        event == 0 ? operand_variable_in(histogram, name) : NULL;
    struct ktrace_histogram *owner = NULL;

    operand->kind = KTRACE_OPERAND_LOCAL;
    if (variable != NULL) {
        operand->constant = (uint64_t)(variable - histogram->variables);
        operand_take_type(operand, histogram, variable);
        return true;
    }
    KTRACE_EACH_RULE (rule) {
        struct ktrace_histogram *other = ktrace_as_histogram(rule);
        if (other == NULL || rule->instance != histogram->rule.instance ||
            (event != 0 && rule->event != event) || operand_variable_in(other, name) == NULL) {
            continue;
        }
        if (owner != NULL) {
            return ktrace_refuse(parser,
                                 "several histograms set '$%.*s'; write SUBSYSTEM.EVENT.$%.*s",
                                 KTRACE_SHOW(name), KTRACE_SHOW(name));
        }
        owner = other;
    }
    if (owner == NULL) {
        return ktrace_refuse(parser, "no earlier histogram of this instance sets '$%.*s'",
                             KTRACE_SHOW(name));
    }
    const int32_t local = operand_refer(parser, histogram, owner, operand_variable_in(owner, name));
    operand_take_type(operand, owner, operand_variable_in(owner, name));
    operand->constant = (uint64_t)local;
    return local >= 0;
}

static bool operand_modify(struct ktrace_parser *parser, struct ktrace_operand *operand,
                           const struct ktrace_span *modifier, enum ktrace_operand_use use)
{
    const bool is_field = operand->kind == KTRACE_OPERAND_FIELD;
    struct ktrace_span size;

    ktrace_span_copy(&size, modifier);
    if (modifier->size == 0 ||
        (operand->field.source == KTRACE_FIELD_FRAMES && ktrace_is(modifier, "stacktrace")) ||
        (operand->words == 1 &&
         ktrace_index_in(modifier, use == KTRACE_USE_KEY ? "hex sym sym-offset syscall"
                                                         : "hex percent graph") >= 0)) {
        return true;
    }
    if (is_field && operand->words == 1 && ktrace_is(modifier, "usecs")) {
        operand->transform = KTRACE_AS_MICROSECONDS;
    } else if (is_field && operand->words == 1 && use == KTRACE_USE_KEY) {
        if (ktrace_is(modifier, "log2")) {
            operand->transform = KTRACE_AS_LOG2;
        } else if (ktrace_take(&size, "buckets=") &&
                   ktrace_to_number(&size, 10, &operand->constant) && operand->constant > 0) {
            operand->transform = KTRACE_AS_BUCKET;
        } else if (ktrace_is(modifier, "execname") &&
                   operand->field.source == KTRACE_FIELD_THREAD) {
            operand->transform = KTRACE_AS_THREAD_AND_NAME;
            operand->words = 3;
        }
    }
    return operand->transform != KTRACE_AS_IS ||
           ktrace_refuse(parser,
                         use == KTRACE_USE_KEY
                             ? "the modifier '.%.*s' is unknown, or not for this key"
                             : "the modifier '.%.*s' is not supported on a value, which takes "
                               ".hex, .percent, .graph and .usecs",
                         KTRACE_SHOW(modifier));
}

static bool operand_field(struct ktrace_parser *parser, const struct ktrace_histogram *histogram,
                          const struct ktrace_span *name, struct ktrace_operand *operand)
{
    if (ktrace_find_field(histogram->rule.event, name, &operand->field)) {
        if (ktrace_field_is_text(&operand->field)) {
            operand->words = operand->field.size != 0 ? 2 : KTRACE_STRING_WORDS;
        } else if (operand->field.source == KTRACE_FIELD_FRAMES) {
            operand->words = KTRACE_STACK_WORDS;
        }
        return !operand->field.is_opaque || ktrace_refuse(parser, KTRACE_OPAQUE_REFUSAL);
    }
    if (ktrace_index_in(name, "common_stacktrace stacktrace") >= 0) {
        operand->field.source = KTRACE_FIELD_FRAMES;
        operand->kind = KTRACE_OPERAND_STACK;
        operand->words = KTRACE_STACK_WORDS;
        return ktrace_state.inspector.backtrace != NULL ||
               ktrace_refuse(parser, "this target cannot trace its stack");
    }
    operand->kind = KTRACE_OPERAND_CONSTANT;
    return ktrace_to_number(name, 10, &operand->constant) ||
           ktrace_refuse(parser, "the event has no field '%.*s'", KTRACE_SHOW(name));
}

/* A key is needed before any variable is known, so a variable there stands for its one field. */
static bool operand_as_key(struct ktrace_parser *parser, const struct ktrace_histogram *histogram,
                           struct ktrace_operand *operand)
{
    if (operand->kind == KTRACE_OPERAND_LOCAL && operand->constant < histogram->variable_count &&
        histogram->variables[operand->constant].terms.count == 1) {
        ktrace_copy(operand,
                    &histogram->operands[histogram->variables[operand->constant].terms.first],
                    sizeof(*operand));
    }
    return operand->kind == KTRACE_OPERAND_FIELD || operand->kind == KTRACE_OPERAND_STACK ||
           ktrace_refuse(parser, "a key is a field, or a variable that holds just a field");
}

struct ktrace_operand *ktrace_parse_operand(struct ktrace_parser *parser,
                                            struct ktrace_histogram *histogram,
                                            const struct ktrace_span *text,
                                            enum ktrace_operand_use use, struct ktrace_span *name,
                                            struct ktrace_span *modifier)
{
    static struct ktrace_span path;
    uint32_t event = 0;

    if (histogram->operand_count == KTRACE_MAX_OPERANDS) {
        ktrace_refuse(parser, "a histogram has at most %u operands", KTRACE_MAX_OPERANDS);
        return NULL;
    }
    struct ktrace_operand *operand = &histogram->operands[histogram->operand_count++];
    operand->words = 1;
    ktrace_span_copy(modifier, text);
    bool variable = ktrace_split(modifier, "$", &path);
    if (!variable) {
        ktrace_span_copy(modifier, text);
    } else if (path.size > 0) {
        path.size--;
        if ((event = ktrace_named_event(parser, &path)) == 0) {
            return NULL;
        }
    }
    ktrace_split(modifier, ".", name);
    /* A key may name a variable without its `$`. */
    variable = variable || (use == KTRACE_USE_KEY && operand_variable_in(histogram, name) != NULL &&
                            !ktrace_find_field(histogram->rule.event, name, &operand->field));
    if (!(variable ? operand_variable(parser, histogram, event, name, operand)
                   : operand_field(parser, histogram, name, operand)) ||
        (use == KTRACE_USE_KEY && !operand_as_key(parser, histogram, operand)) ||
        !operand_modify(parser, operand, modifier, use)) {
        return NULL;
    }
    if (use == KTRACE_USE_NUMBER && operand->words > 1) {
        ktrace_refuse(parser, "'%.*s' is not a number", KTRACE_SHOW(name));
        return NULL;
    }
    return operand;
}

bool ktrace_parse_variable(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                           const struct ktrace_span *name, struct ktrace_span *expression)
{
    struct ktrace_variable *variable = &histogram->variables[histogram->variable_count];
    static struct ktrace_span term;
    static struct ktrace_span term_name;
    static struct ktrace_span modifier;
    char operation = '+';

    if (histogram->variable_count == KTRACE_MAX_VARIABLES || !ktrace_is_word(name) ||
        operand_variable_in(histogram, name) != NULL) {
        return ktrace_refuse(parser,
                             "'%.*s' is not a new name, or is past the limit of %u variables",
                             KTRACE_SHOW(name), KTRACE_MAX_VARIABLES);
    }
    if (ktrace_find(expression, '(') < expression->size) {
        return ktrace_refuse(parser,
                             "brackets are not supported in an expression; use a second variable");
    }
    ktrace_trim(expression);
    operation = ktrace_take(expression, "-") ? '-' : '+';
    variable->terms.first = (uint8_t)histogram->operand_count;
    for (bool more = true; more; variable->terms.count++) {
        if (variable->terms.count == KTRACE_MAX_TERMS) {
            return ktrace_refuse(parser, "an expression has at most %u terms", KTRACE_MAX_TERMS);
        }
        more = ktrace_split(expression, "+-*/", &term);
        ktrace_trim(&term);
        struct ktrace_operand *operand = ktrace_parse_operand(
            parser, histogram, &term,
            more || variable->terms.count > 0 || operation == '-' ? KTRACE_USE_NUMBER
                                                                  : KTRACE_USE_ARGUMENT,
            &term_name, &modifier);
        if (operand == NULL) {
            return false;
        }
        operand->operation = operation;
        operation = expression->at[-1];
    }
    ktrace_span_copy(&variable->name, name);
    histogram->variable_count++;
    return true;
}

#endif
