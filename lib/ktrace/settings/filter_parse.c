/* Compiles ftrace's filter language to the graph of filter.h. */
#include "../rules/filter.h"
#include "parser.h"

#if KTRACE_SETTINGS

#define FILTER_MAX_PREDICATES 64U
#define FILTER_MAX_DEPTH 16U

/* In the order of filter_operators. */
enum filter_operator {
    FILTER_EQUAL,
    FILTER_NOT_EQUAL,
    FILTER_AT_MOST,
    FILTER_AT_LEAST,
    FILTER_BELOW,
    FILTER_ABOVE,
    FILTER_SHARES_BITS,
    FILTER_GLOB,
    FILTER_OPERATORS,
};

static const char filter_operators[FILTER_OPERATORS][3] = {
    "==", "!=", "<=", ">=", "<", ">", "&", "~"};

struct filter_parser {
    struct ktrace_parser *context;
    const char *whole;
    struct ktrace_span rest;
    struct ktrace_predicate *predicates;
    uint32_t count;
    uint32_t capacity;
    uint32_t event;
    bool optional;
    bool lacks_field;
};

static bool filter_fail(const struct filter_parser *parser, const char *at, const char *message)
{
    return ktrace_refuse_at(parser->context, parser->whole, at, message);
}

static bool filter_take(struct filter_parser *parser, const char *token)
{
    ktrace_trim(&parser->rest);
    return ktrace_take(&parser->rest, token);
}

/* Sends the open ends `from` of the predicates from `first` on to `to`. */
static void filter_redirect(struct filter_parser *parser, uint32_t first,
                            const struct ktrace_predicate *from, const struct ktrace_predicate *to)
{
    for (uint32_t i = 2 * first; i < 2 * parser->count; i++) {
        const struct ktrace_predicate **next = &parser->predicates[i / 2].next[i % 2];
        *next = *next == from ? to : *next;
    }
}

static void filter_negate(struct filter_parser *parser, uint32_t first)
{
    const struct ktrace_predicate *const unused = parser->predicates + parser->count;

    filter_redirect(parser, first, KTRACE_ACCEPT, unused);
    filter_redirect(parser, first, KTRACE_REJECT, KTRACE_ACCEPT);
    filter_redirect(parser, first, unused, KTRACE_REJECT);
}

/* Curly quotes and no-break spaces come with pasted text, and were meant as the plain ones. */
static bool filter_check_bare(const struct filter_parser *parser, const struct ktrace_span *text)
{
    uint32_t last = 0; /* three bytes of UTF-8 */

    for (size_t i = 0; i < text->size; i++) {
        last = (last << 8 | (uint8_t)text->at[i]) & 0xffffff;
        if ((last & 0xffff) == 0xc2a0) {
            return filter_fail(parser, text->at + i - 1, "a no-break space; type a plain one");
        }
        if (last >= 0xe28098 && last <= 0xe2809f) {
            return filter_fail(parser, text->at + i - 2, "a curly quote; type a plain one");
        }
    }
    return true;
}

/* A quoted string, or a bare one up to a blank or an operator. */
static bool filter_string(struct filter_parser *parser, struct ktrace_span *text)
{
    struct ktrace_span *rest = &parser->rest;
    const char *start = rest->at;

    if (ktrace_take(rest, "\"") || ktrace_take(rest, "'")) {
        return ktrace_split(rest, *start == '"' ? "\"" : "'", text) ||
               filter_fail(parser, start, "the quote is not closed");
    }
    if (ktrace_split(rest, KTRACE_BLANKS "&|()", text)) {
        ktrace_span_set(rest, rest->at - 1, rest->size + 1);
    }
    return text->size > 0 ? filter_check_bare(parser, text)
                          : filter_fail(parser, start, "a value is missing");
}

/* As in Linux, a field is one CPU or a mask of them. Here the masks are the fields in hex. */
static bool filter_cpu_set(struct filter_parser *parser, uint32_t operation,
                           struct ktrace_predicate *predicate)
{
    do {
        uint64_t first = 0;
        uint64_t last = 0;
        ktrace_trim(&parser->rest);
        const char *start = parser->rest.at;
        bool valid = ktrace_take_number(&parser->rest, 10, &first);
        last = first;
        valid =
            valid && (!filter_take(parser, "-") || ktrace_take_number(&parser->rest, 10, &last));
        if (!valid || first > last || last >= 64) {
            return filter_fail(parser, start, "expected a CPU or a range of CPUs, up to 63");
        }
        for (uint64_t cpu = 0, bit = 1; cpu <= last; cpu++, bit <<= 1) {
            predicate->mask |= cpu >= first ? bit : 0;
        }
    } while (filter_take(parser, ","));
    const uint64_t set = predicate->mask;
    predicate->test = predicate->field.is_hex ? KTRACE_TEST_NUMBER : KTRACE_TEST_CPU_SET;
    if (operation != FILTER_SHARES_BITS && predicate->field.is_hex) {
        predicate->low = set;
        predicate->mask = UINT64_MAX;
    } else if (operation != FILTER_SHARES_BITS && (set & (set - 1)) != 0) {
        predicate->mask = 0; /* one CPU never equals several */
    }
    return filter_take(parser, "}") || filter_fail(parser, parser->rest.at, "expected '}'");
}

static uint64_t filter_all_bits(const struct ktrace_field *field)
{
    return field->size == 8 ? UINT64_MAX : UINT32_MAX >> (32 - 8 * field->size);
}

/* A number, or the name of a value or of a function. *width is how many more values it covers. */
static bool filter_constant(struct filter_parser *parser, const struct ktrace_span *name,
                            const struct ktrace_field *field, uint64_t *value, uint64_t *width)
{
    const char *start = parser->rest.at;
    struct ktrace_span text;

    if (!filter_string(parser, &text)) {
        return false;
    }
    const struct ktrace_symbol *symbol = field->is_symbol ? ktrace_find_symbol(&text) : NULL;
    if (symbol != NULL) {
        *value = symbol->address;
        *width = symbol->size > 0 ? symbol->size - 1 : 0;
        return true;
    }
    if (ktrace_find_named_value(parser->event, name, &text, value)) {
        return true;
    }
    const bool negative = ktrace_take(&text, "-");
    if (!ktrace_to_number(&text, 0, value)) {
        return filter_fail(parser, start, "expected a number, or a name that this field has");
    }
    const uint64_t all = filter_all_bits(field);
    /* Hex may spell any bits of a signed field. */
    const bool hex = text.size > 1 && ktrace_is_one_of(text.at[1], "xX");
    const uint64_t most = !field->is_signed ? (negative ? 0 : all)
                          : negative        ? all / 2 + 1
                          : hex             ? all
                                            : all / 2;
    if (*value > most) {
        return filter_fail(parser, start, "the number does not fit the field");
    }
    *value = negative ? 0 - *value : *value;
    return true;
}

/* Moves a constant to where the field lies in its payload word, in either byte order. */
static uint64_t filter_place(const struct ktrace_field *field, uint64_t value)
{
    uint64_t word = 0;

    ktrace_store_number((uint8_t *)&word + field->offset % 8, field->size, value);
    return word;
}

static bool filter_number(struct filter_parser *parser, const struct ktrace_span *name,
                          uint32_t operation, struct ktrace_predicate *predicate)
{
    const struct ktrace_field *field = &predicate->field;
    const uint64_t all = filter_all_bits(field);
    const uint64_t least = field->is_signed ? all / 2 + 1 : 0;
    uint64_t value = 0;

    if (!filter_constant(parser, name, field, &value, &predicate->width)) {
        return false;
    }
    predicate->test = KTRACE_TEST_NUMBER;
    predicate->mask = all;
    predicate->low = value;
    if (operation == FILTER_SHARES_BITS) {
        predicate->mask &= value;
        predicate->low = predicate->width = 0;
    } else if (operation == FILTER_AT_MOST || operation == FILTER_ABOVE) {
        predicate->low = least;
        predicate->width = (value - least) & all;
    } else if (operation > FILTER_NOT_EQUAL) {
        predicate->width = (least + all - value) & all;
    }
    if (field->source <= KTRACE_FIELD_BYTES && field->offset % 8 + field->size <= 8) {
        predicate->test = KTRACE_TEST_WORD;
        predicate->word = field->offset / 8U;
        predicate->low = filter_place(field, predicate->low);
        predicate->mask = filter_place(field, predicate->mask);
        predicate->width = filter_place(field, predicate->width);
    }
    return true;
}

static bool filter_field(struct filter_parser *parser, struct ktrace_span *name,
                         struct ktrace_field *field)
{
    if (!ktrace_take_word(&parser->rest, name)) {
        return filter_fail(parser, name->at, "expected a field");
    }
    if (!ktrace_find_field(parser->event, name, field)) {
        parser->lacks_field = parser->optional;
        return !parser->optional && filter_fail(parser, name->at, "the event has no such field");
    }
    if (field->is_opaque) {
        return filter_fail(parser, name->at, KTRACE_OPAQUE_REFUSAL);
    }
    if (field->source == KTRACE_FIELD_FRAMES) {
        return filter_fail(parser, name->at, "comparing a stack is not supported");
    }
    if (ktrace_take(&parser->rest, ".function")) {
        field->is_symbol = true;
        return !ktrace_field_is_text(field) ||
               filter_fail(parser, name->at, ".function needs a field that holds an address");
    }
    return !ktrace_take(&parser->rest, ".ustring") || ktrace_field_is_text(field) ||
           filter_fail(
               parser, name->at,
               "reading a string through a pointer is not supported in a filter; a probe can");
}

static bool filter_predicate(struct filter_parser *parser)
{
    struct ktrace_span name;
    uint32_t operation = 0;

    if (parser->count == parser->capacity) {
        return filter_fail(parser, parser->rest.at, "a filter has at most 64 comparisons");
    }
    struct ktrace_predicate *predicate = &parser->predicates[parser->count++];
    if (!filter_field(parser, &name, &predicate->field)) {
        return false;
    }
    ktrace_trim(&parser->rest);
    const char *start = parser->rest.at;
    while (operation < FILTER_OPERATORS && !filter_take(parser, filter_operators[operation])) {
        operation++;
    }
    if (operation == FILTER_OPERATORS || ktrace_take(&parser->rest, "&")) {
        return filter_fail(parser, start, "expected one of == != < <= > >= & ~");
    }
    const bool text = ktrace_field_is_text(&predicate->field);
    const bool cpus = !text && filter_take(parser, "cpus{");
    const uint32_t special = text ? FILTER_GLOB : FILTER_SHARES_BITS;
    if (text || cpus ? operation > FILTER_NOT_EQUAL && operation != special
                     : operation == FILTER_GLOB) {
        return filter_fail(parser, start, "that operator does not suit the field's type");
    }
    bool negated = operation == FILTER_NOT_EQUAL;
    bool valid = false;
    ktrace_trim(&parser->rest);
    if (text) {
        predicate->test = operation == FILTER_GLOB ? KTRACE_TEST_GLOB : KTRACE_TEST_TEXT;
        valid = filter_string(parser, &predicate->text);
        negated =
            negated || (valid && operation == FILTER_GLOB && ktrace_take(&predicate->text, "!"));
    } else if (cpus) {
        valid = filter_cpu_set(parser, operation, predicate);
        negated = negated || (operation == FILTER_SHARES_BITS && predicate->field.is_hex);
    } else {
        valid = filter_number(parser, &name, operation, predicate);
        negated = negated || operation >= FILTER_BELOW;
    }
    predicate->next[!negated] = KTRACE_ACCEPT;
    return valid;
}

/* An open bracket, or the whole filter. The numbers are of predicates. */
struct filter_level {
    uint16_t column;
    uint8_t first;
    uint8_t first_of_and; /* `&&` binds tighter than `||` */
    bool negated;
};

/* It keeps its own stack of brackets, so that nesting costs none of the kernel's. */
static bool filter_expression(struct filter_parser *parser)
{
    static struct filter_level levels[1 + FILTER_MAX_DEPTH];
    struct filter_level *level = levels;

    for (level->first_of_and = 0;;) {
        const uint8_t first = (uint8_t)parser->count;
        bool negated = false;
        while (filter_take(parser, "!")) {
            negated = !negated;
        }
        const char *start = parser->rest.at;
        if (filter_take(parser, "(")) {
            if (level++ == levels + FILTER_MAX_DEPTH) {
                return filter_fail(parser, start, "brackets nest at most 16 deep");
            }
            level->column = (uint16_t)(start - parser->whole);
            level->first = level->first_of_and = first;
            level->negated = negated;
            continue;
        }
        if (!filter_predicate(parser)) {
            return false;
        }
        filter_negate(parser, negated ? first : parser->count);
        for (; level > levels && filter_take(parser, ")"); level--) {
            filter_negate(parser, level->negated ? level->first : parser->count);
        }
        const struct ktrace_predicate *next = parser->predicates + parser->count;
        if (filter_take(parser, "&&")) {
            filter_redirect(parser, level->first_of_and, KTRACE_ACCEPT, next);
        } else if (filter_take(parser, "||")) {
            filter_redirect(parser, level->first, KTRACE_REJECT, next);
            level->first_of_and = (uint8_t)parser->count;
        } else if (parser->rest.size == 0) {
            return level == levels ||
                   filter_fail(parser, parser->whole + level->column, "the bracket is not closed");
        } else {
            return filter_fail(parser, parser->rest.at,
                               level > levels              ? "expected &&, || or ')'"
                               : parser->rest.at[0] == ')' ? "the bracket was never opened"
                                                           : "expected && or ||");
        }
    }
}

/* One more than the number of `&&` and `||` is always enough. */
static uint32_t filter_capacity(const struct ktrace_span *text)
{
    uint32_t capacity = 1;

    for (size_t i = 1; i < text->size; i++) {
        capacity += text->at[i] == text->at[i - 1] && ktrace_is_one_of(text->at[i], "&|");
    }
    return capacity < FILTER_MAX_PREDICATES ? capacity : FILTER_MAX_PREDICATES;
}

enum ktrace_filter_result ktrace_compile_filter(struct ktrace_parser *context,
                                                struct ktrace_rule *rule, size_t offset,
                                                bool optional)
{
    static struct filter_parser parser;

    ktrace_zero(&parser, sizeof(parser));
    parser.context = context;
    parser.whole = rule->text;
    ktrace_span_of(&parser.rest, rule->text + offset);
    parser.event = rule->event;
    parser.optional = optional;
    parser.capacity = filter_capacity(&parser.rest);
    rule->filter_size = parser.capacity * sizeof(struct ktrace_predicate);
    rule->filter = parser.predicates = ktrace_allocate_or_refuse(context, rule->filter_size);
    if (parser.predicates == NULL || !filter_expression(&parser)) {
        return parser.lacks_field ? KTRACE_FILTER_LACKS_FIELD : KTRACE_FILTER_REFUSED;
    }
    rule->quick = rule->kind == KTRACE_RULE_FILTER;
    for (uint32_t i = 0; i < parser.count; i++) {
        rule->quick = rule->quick && parser.predicates[i].test == KTRACE_TEST_WORD;
    }
    return KTRACE_FILTER_COMPILED;
}

#endif
