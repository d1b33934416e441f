/* Parses "hist:keys=...", lays out the rows, and describes their columns for the reader. */
#include "histogram_parse.h"

#if KTRACE_TRIGGERS

#define PARSE_DEFAULT_SIZE 2048U
#define PARSE_SMALLEST_SIZE 128U
#define PARSE_LARGEST_SIZE 131072U
#define PARSE_PART_NAMES "keys vals sort size name clock key values val"

/* In the order of PARSE_PART_NAMES, which ends with other spellings. */
enum parse_part {
    PARSE_KEYS,
    PARSE_VALUES,
    PARSE_SORT,
    PARSE_SIZE,
    PARSE_NAME,
    PARSE_CLOCK,
    PARSE_PARTS,
};

struct parse_state {
    struct ktrace_parser *parser;
    struct ktrace_histogram *histogram;
    struct ktrace_text *description;
    struct ktrace_span parts[PARSE_PARTS];
    struct ktrace_span columns[1 + KTRACE_MAX_KEYS + KTRACE_MAX_SUMS]; /* that may be sorted by */
    uint32_t column_count;
    bool hides_hitcount;
};

static void parse_column(struct parse_state *state, const char *kind,
                         const struct ktrace_operand *operand, const struct ktrace_span *name,
                         const struct ktrace_span *modifier)
{
    const bool is_signed = operand->field.is_signed && operand->transform != KTRACE_AS_LOG2;
    const char *type = operand->field.source == KTRACE_FIELD_FRAMES ? "stack"
                       : ktrace_field_is_text(&operand->field)      ? "str"
                       : is_signed                                  ? "s64"
                                                                    : "u64";
    const char *otherwise = operand->field.is_symbol && kind[0] != 'v' ? "sym" : "-";

    ktrace_print(state->description, "column %s %u %u %s %.*s%s %.*s\n", kind,
                 (unsigned)state->histogram->row_words, (unsigned)operand->words, type,
                 KTRACE_SHOW(modifier), modifier->size > 0 ? "" : otherwise, KTRACE_SHOW(name));
    state->histogram->row_words += operand->words;
}

static bool parse_is_hitcount(const struct ktrace_span *item, struct ktrace_span *modifier)
{
    struct ktrace_span name;

    ktrace_span_copy(modifier, item);
    ktrace_split(modifier, ".", &name);
    return ktrace_is(&name, "hitcount") &&
           (modifier->size == 0 || ktrace_index_in(modifier, "hex percent graph") >= 0);
}

/* The keys, or the values. */
KTRACE_STEP bool parse_columns(struct parse_state *state, enum parse_part part,
                               struct ktrace_operands *operands)
{
    const uint32_t most = part == PARSE_KEYS ? KTRACE_MAX_KEYS : KTRACE_MAX_SUMS;
    static struct ktrace_span modifier;

    operands->first = (uint8_t)state->histogram->operand_count;
    KTRACE_EACH_ITEM (item, &state->parts[part], ",") {
        if (part == PARSE_VALUES && parse_is_hitcount(&item, &modifier)) {
            continue;
        }
        if (operands->count++ == most) {
            return ktrace_refuse(state->parser, "a histogram has at most %u keys and %u values",
                                 KTRACE_MAX_KEYS, KTRACE_MAX_SUMS);
        }
        struct ktrace_span *name = &state->columns[state->column_count++];
        const struct ktrace_operand *operand = ktrace_parse_operand(
            state->parser, state->histogram, &item,
            part == PARSE_KEYS ? KTRACE_USE_KEY : KTRACE_USE_NUMBER, name, &modifier);
        if (operand == NULL) {
            return false;
        }
        parse_column(state, part == PARSE_KEYS ? "key" : "value", operand, name, &modifier);
    }
    return part == PARSE_VALUES || operands->count > 0 ||
           ktrace_refuse(state->parser, "a histogram needs keys=");
}

/* The hit count is the first value, wherever it is named. Each of its modifiers adds a column. */
KTRACE_STEP bool parse_hitcount(const struct parse_state *state)
{
    struct ktrace_span modifier;
    bool others = false;

    ktrace_print(state->description, "column value 0 1 u64 - hitcount\n");
    KTRACE_EACH_ITEM (item, &state->parts[PARSE_VALUES], ",") {
        const bool is_hitcount = parse_is_hitcount(&item, &modifier);
        if (is_hitcount && modifier.size > 0) {
            ktrace_print(state->description, "column value 0 1 u64 %.*s hitcount\n",
                         KTRACE_SHOW(&modifier));
        }
        others = others || !is_hitcount || modifier.size > 0;
    }
    return others || !state->hides_hitcount ||
           ktrace_refuse(state->parser, "nohitcount needs another value to show");
}

KTRACE_STEP bool parse_sort(struct parse_state *state)
{
    uint32_t count = 0;
    struct ktrace_span name;

    KTRACE_EACH_ITEM (item, &state->parts[PARSE_SORT], ",") {
        uint32_t column = 0;
        ktrace_take(&item, "$");
        ktrace_split(&item, ".", &name);
        while (column < state->column_count && !ktrace_same(&state->columns[column], &name)) {
            column++;
        }
        if (count++ == 2 || column == state->column_count ||
            (item.size > 0 && ktrace_index_in(&item, "ascending descending") < 0)) {
            return ktrace_refuse(state->parser,
                                 "cannot sort by '%.*s': sort takes up to two keys or values, "
                                 "each with or without .descending",
                                 KTRACE_SHOW(&name));
        }
        ktrace_print(state->description, "sort %.*s %s\n", KTRACE_SHOW(&name),
                     ktrace_is(&item, "descending") ? "descending" : "ascending");
    }
    return true;
}

KTRACE_STEP bool parse_size(struct parse_state *state)
{
    uint64_t size = PARSE_DEFAULT_SIZE;

    if (state->parts[PARSE_SIZE].size > 0 &&
        (!ktrace_to_number(&state->parts[PARSE_SIZE], 10, &size) || size > PARSE_LARGEST_SIZE)) {
        return ktrace_refuse(state->parser, "a histogram's size is a number up to %u",
                             PARSE_LARGEST_SIZE);
    }
    for (state->histogram->size = PARSE_SMALLEST_SIZE; state->histogram->size < size;) {
        state->histogram->size *= 2;
    }
    return true;
}

/* Takes "NAME(INSIDE)" off the front. */
static bool parse_call(struct ktrace_span *rest, struct ktrace_span *name,
                       struct ktrace_span *inside)
{
    const bool opened = ktrace_split(rest, "(", name);
    const bool closed = ktrace_split(rest, ")", inside);

    ktrace_trim(inside);
    return opened && closed;
}

static bool parse_arguments(struct parse_state *state, struct ktrace_hist_action *action,
                            const struct ktrace_span *arguments)
{
    const struct ktrace_schema *emitted = ktrace_event_schema(action->synthetic);
    static struct ktrace_span name;
    static struct ktrace_span modifier;

    action->arguments.first = (uint8_t)state->histogram->operand_count;
    KTRACE_EACH_ITEM (item, arguments, ",") {
        struct ktrace_operand *operand = ktrace_parse_operand(
            state->parser, state->histogram, &item, KTRACE_USE_ARGUMENT, &name, &modifier);
        const size_t index = action->arguments.count++;
        if (operand == NULL) {
            return false;
        }
        if (emitted == NULL) {
            parse_column(state, "saved", operand, &name, &modifier);
            continue;
        }
        if (emitted->fields[index].name != NULL) {
            ktrace_locate_field(emitted, index, &operand->target);
        }
        if (emitted->fields[index].name == NULL ||
            (operand->target.source == KTRACE_FIELD_FRAMES) !=
                (operand->field.source == KTRACE_FIELD_FRAMES) ||
            ktrace_field_is_text(&operand->target) != ktrace_field_is_text(&operand->field)) {
            return ktrace_refuse(state->parser, "argument %u does not suit the synthetic event",
                                 (unsigned)index + 1);
        }
        action->fixed_size = (uint16_t)(action->fixed_size + operand->target.size);
    }
    if (action->fixed_size + 4U * action->arguments.count >= KTRACE_MAX_PAYLOAD) {
        return ktrace_refuse(state->parser, "the synthetic event does not fit a record");
    }
    const char *left = emitted != NULL ? emitted->fields[action->arguments.count].name : NULL;
    return left == NULL ||
           ktrace_refuse(state->parser, "the synthetic event's field '%s' has no argument", left);
}

static bool parse_tracked(struct parse_state *state, struct ktrace_hist_action *action,
                          const struct ktrace_span *text)
{
    struct ktrace_histogram *histogram = state->histogram;
    static struct ktrace_span name;
    static struct ktrace_span modifier;

    action->tracked = (uint8_t)histogram->operand_count;
    action->word = (uint16_t)histogram->row_words;
    const struct ktrace_operand *operand =
        ktrace_parse_operand(state->parser, histogram, text, KTRACE_USE_NUMBER, &name, &modifier);
    if (operand != NULL) {
        parse_column(state, action->handler == KTRACE_ON_MAX ? "max" : "changed", operand, &name,
                     &modifier);
        histogram->row_words++;
    }
    return operand != NULL;
}

/* HANDLER(WHAT).ACTION(ARGUMENTS) */
static bool parse_action(struct parse_state *state, struct ktrace_span *rest)
{
    struct ktrace_histogram *histogram = state->histogram;
    struct ktrace_hist_action *action = &histogram->actions[histogram->action_count];
    static struct ktrace_span handler;
    static struct ktrace_span what;
    static struct ktrace_span name;
    static struct ktrace_span arguments;

    if (!parse_call(rest, &handler, &what) || !ktrace_take(rest, ".") ||
        !parse_call(rest, &name, &arguments) || rest->size > 0 ||
        ktrace_index_in(&handler, KTRACE_HANDLER_NAMES) < 0 ||
        histogram->action_count++ == KTRACE_MAX_ACTIONS) {
        return ktrace_refuse(state->parser,
                             "expected onmatch(EVENT), onmax($VAR) or onchange($VAR), then "
                             ".trace(...), .save(...) or .snapshot(), at most %u times",
                             KTRACE_MAX_ACTIONS);
    }
    action->handler = (uint8_t)ktrace_index_in(&handler, KTRACE_HANDLER_NAMES);
    if (action->handler == KTRACE_ON_MATCH ? !ktrace_match_event(state->parser, histogram, &what)
                                           : !parse_tracked(state, action, &what)) {
        return false;
    }
    if (ktrace_is(&name, "snapshot")) {
        action->snapshots = histogram->rule.snapshots = true;
        return arguments.size == 0 || ktrace_refuse(state->parser, "snapshot() takes no arguments");
    }
    if (ktrace_is(&name, "save")) {
        return action->handler != KTRACE_ON_MATCH
                   ? parse_arguments(state, action, &arguments)
                   : ktrace_refuse(state->parser, "save() needs onmax or onchange");
    }
    if (ktrace_is(&name, "trace")) {
        ktrace_next_item(&arguments, ",", &name);
    }
    ktrace_span_of(&what, "synthetic");
    action->synthetic = (uint16_t)ktrace_find_event(&what, &name);
    return action->synthetic != 0
               ? parse_arguments(state, action, &arguments)
               : ktrace_refuse(state->parser, "no synthetic event '%.*s'", KTRACE_SHOW(&name));
}

static bool parse_is_action(const struct ktrace_span *item)
{
    struct ktrace_span rest;
    struct ktrace_span head;

    ktrace_span_copy(&rest, item);
    return ktrace_split(&rest, "(=", &head) && rest.at[-1] == '(';
}

/* The variables come first, since any other part may name them. */
KTRACE_STEP bool parse_parts(struct parse_state *state, const struct ktrace_span *command)
{
    static struct ktrace_span name;

    KTRACE_EACH_ITEM (item, command, ":") {
        if (parse_is_action(&item)) {
            continue;
        }
        if (ktrace_index_in(&item, "nohitcount nohc") >= 0) {
            ktrace_print(state->description, "nohitcount\n");
            state->hides_hitcount = true;
            continue;
        }
        if (!ktrace_split(&item, "=", &name)) {
            return ktrace_refuse(state->parser, "'%.*s' is no part of a histogram",
                                 KTRACE_SHOW(&name));
        }
        ktrace_trim(&name);
        ktrace_trim(&item);
        const int32_t part = ktrace_index_in(&name, PARSE_PART_NAMES);
        if (part >= 0) {
            ktrace_span_copy(&state->parts[part < PARSE_PARTS    ? part
                                           : part == PARSE_PARTS ? PARSE_KEYS
                                                                 : PARSE_VALUES],
                             &item);
            continue;
        }
        /* a=x,b=y */
        for (struct ktrace_span expression;
             ktrace_split(&item, ",", &expression) || expression.size > 0;
             ktrace_split(&item, "=", &name)) {
            if (!ktrace_parse_variable(state->parser, state->histogram, &name, &expression)) {
                return false;
            }
        }
    }
    return true;
}

KTRACE_STEP bool parse_actions(struct parse_state *state, const struct ktrace_span *command)
{
    KTRACE_EACH_ITEM (item, command, ":") {
        if (parse_is_action(&item) && !parse_action(state, &item)) {
            return false;
        }
    }
    return true;
}

/* The trigger as Linux shows it: with the defaults spelled out. */
KTRACE_STEP void parse_describe_trigger(const struct parse_state *state,
                                        const struct ktrace_span *command)
{
    struct ktrace_text *description = state->description;
    struct ktrace_span name;

    ktrace_print(
        description, "trigger hist:%s%.*s%skeys=%.*s:vals=hitcount",
        state->parts[PARSE_NAME].size > 0 ? "name=" : "", KTRACE_SHOW(&state->parts[PARSE_NAME]),
        state->parts[PARSE_NAME].size > 0 ? ":" : "", KTRACE_SHOW(&state->parts[PARSE_KEYS]));
    KTRACE_EACH_ITEM (item, &state->parts[PARSE_VALUES], ",") {
        if (!parse_is_hitcount(&item, &name) || name.size > 0) {
            ktrace_print(description, ",%.*s", KTRACE_SHOW(&item));
        }
    }
    for (uint32_t actions = 0; actions < 2; actions++) {
        KTRACE_EACH_ITEM (item, command, ":") {
            const int size = (int)item.size;
            if (parse_is_action(&item) == actions) {
                ktrace_split(&item, "=", &name);
                if (ktrace_index_in(&name, PARSE_PART_NAMES) < 0) {
                    ktrace_print(description, ":%.*s", size, name.at);
                }
            }
        }
        if (actions == 0) {
            ktrace_print(description, ":sort=%.*s:size=%u", KTRACE_SHOW(&state->parts[PARSE_SORT]),
                         (unsigned)state->histogram->size);
        }
    }
    ktrace_print(description, "%s\n", command->at + command->size);
}

bool ktrace_parse_histogram(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                            const struct ktrace_span *command, struct ktrace_text *description)
{
    static struct parse_state state; /* too large for a small stack */

    ktrace_zero(&state, sizeof(state));
    state.parser = parser;
    state.histogram = histogram;
    state.description = description;
    for (size_t part = 0; part < PARSE_PARTS; part++) {
        ktrace_span_of(&state.parts[part], part == PARSE_SORT ? "hitcount" : "");
    }
    ktrace_span_of(&state.columns[state.column_count++], "hitcount");
    histogram->row_words = 1;
    if (!parse_parts(&state, command) || !parse_columns(&state, PARSE_KEYS, &histogram->keys)) {
        return false;
    }
    histogram->key_words = histogram->row_words - 1;
    if (state.parts[PARSE_CLOCK].size > 0 &&
        ktrace_index_in(&state.parts[PARSE_CLOCK], KTRACE_CLOCK_NAMES) < 0) {
        return ktrace_refuse(parser, "that clock is not supported; there are: " KTRACE_CLOCK_NAMES);
    }
    if (!parse_hitcount(&state) || !parse_columns(&state, PARSE_VALUES, &histogram->sums) ||
        !parse_sort(&state) || !parse_size(&state) || !parse_actions(&state, command)) {
        return false;
    }
    for (uint32_t i = 0; i < histogram->variable_count; i++) {
        histogram->variables[i].word = (uint16_t)histogram->row_words;
        histogram->row_words += 1U + histogram->operands[histogram->variables[i].terms.first].words;
    }
    for (uint32_t i = 0; i < histogram->reference_count; i++) {
        if (histogram->references[i].owner->key_words != histogram->key_words) {
            return ktrace_refuse(parser, "its keys differ from those of '%s'",
                                 histogram->references[i].owner->rule.text);
        }
    }
    ktrace_span_copy(&histogram->name, &state.parts[PARSE_NAME]);
    parse_describe_trigger(&state, command);
    return true;
}

#endif
