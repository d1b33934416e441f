/* A histogram's life: its table, and pausing and clearing it. */
#include "histogram_parse.h"

#if KTRACE_TRIGGERS

#define SETUP_ORDER_NAMES "pause continue cont clear"

/* In the order of SETUP_ORDER_NAMES. */
enum setup_order {
    SETUP_NO_ORDER = -1,
    SETUP_PAUSE,
    SETUP_CLEAR = 3,
};

/* A rule that acts once, in the commit, and is then dropped. */
struct setup_once {
    struct ktrace_rule rule;
    struct ktrace_histogram *store;
    int32_t order;
};

static void setup_carry_out(struct ktrace_rule *rule)
{
    const struct setup_once *once = (struct setup_once *)rule;
    struct ktrace_histogram *store = once->store;
    struct ktrace_table *table = store->table;
    uint32_t paused = once->order == SETUP_PAUSE;

    if (once->order == SETUP_CLEAR) {
        paused = KTRACE_SWAP(table->paused, 1);
        ktrace_synchronize();
        /* Listed anew, so that a read that is under way sees the table go. */
        ktrace_unlist_extent(&table->extent);
        ktrace_zero(store->rows, store->table_size - ((uintptr_t)store->rows - (uintptr_t)table));
        ktrace_zero(store->spare_rows, sizeof(store->spare_rows));
        store->entries = table->rows = 0;
        table->dropped = 0;
        for (size_t i = 0; i < store->action_count; i++) {
            store->actions[i].overall = 0;
        }
        ktrace_list_extent(&table->extent, KTRACE_EXTENT_HISTOGRAM, store->table_size);
    }
    KTRACE_RELEASE(table->paused, paused);
    rule->dying = true;
}

static void setup_list_table(struct ktrace_rule *rule)
{
    const struct ktrace_histogram *histogram = (struct ktrace_histogram *)rule;

    ktrace_list_extent(&histogram->table->extent, KTRACE_EXTENT_HISTOGRAM, histogram->table_size);
}

static void setup_free_table(struct ktrace_rule *rule)
{
    const struct ktrace_histogram *histogram = (struct ktrace_histogram *)rule;

    ktrace_unlist_extent(&histogram->table->extent);
    ktrace_free(histogram->table, histogram->table_size);
}

static bool setup_make_table(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                             const struct ktrace_text *description)
{
    const uint32_t capacity = histogram->size + ktrace_state.cpu_count;
    const size_t text_size = (description->size + 7) / 8 * 8;
    const size_t rows_size = 8 * (size_t)(capacity * histogram->row_words);
    uint32_t tables = 0;

    /* One that is being replaced is listed until the commit ends. */
    for (const struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        tables += rule->destroy == setup_free_table;
    }
    if (tables >= KTRACE_MAX_HISTOGRAMS) {
        return ktrace_refuse(parser, "there are already %u histograms",
                             (unsigned)KTRACE_MAX_HISTOGRAMS);
    }
    if (!ktrace_text_fits(description) || 8 * histogram->row_words > KTRACE_BLOCK_SIZE) {
        return ktrace_refuse(parser, "its description or one row is larger than a block");
    }
    histogram->index_mask = 2 * histogram->size - 1;
    histogram->table_size = sizeof(struct ktrace_table) + text_size + rows_size +
                            2 * (size_t)histogram->size * sizeof(uint32_t);
    if (histogram->table_size > ktrace_largest_allocation()) {
        return ktrace_refuse(parser, "there is not enough memory for its table");
    }
    struct ktrace_table *table = histogram->table =
        ktrace_allocate_or_refuse(parser, histogram->table_size);
    if (table == NULL) {
        return false;
    }
    ktrace_copy(table->instance, parser->draft->names[parser->index], sizeof(table->instance));
    ktrace_copy(table + 1, description->data, description->size);
    table->text_size = (uint32_t)text_size;
    table->row_words = histogram->row_words;
    table->row_capacity = capacity;
    histogram->rows = (uint64_t *)(table + 1) + text_size / 8;
    histogram->index = (uint32_t *)(histogram->rows + rows_size / 8);
    histogram->store = histogram;
    histogram->rule.start = setup_list_table;
    histogram->rule.destroy = setup_free_table;
    return true;
}

/* Histograms of one name fill the first one's table. */
KTRACE_STEP bool setup_find_table(struct ktrace_parser *parser, struct ktrace_histogram *histogram,
                                  const struct ktrace_text *description)
{
    KTRACE_EACH_RULE (rule) {
        struct ktrace_histogram *other = ktrace_as_histogram(rule);
        if (other == NULL || histogram->name.size == 0 ||
            !ktrace_same(&other->name, &histogram->name)) {
            continue;
        }
        histogram->store = other;
        return other->row_words == histogram->row_words &&
                       other->key_words == histogram->key_words &&
                       other->sums.count == histogram->sums.count
                   ? ktrace_need_rule(parser, &histogram->rule, rule)
                   : ktrace_refuse(parser, "its columns differ from those of '%s'", rule->text);
    }
    return setup_make_table(parser, histogram, description);
}

static bool setup_is_simple(const struct ktrace_histogram *histogram)
{
    bool simple = histogram->store == histogram && histogram->key_words == 1 &&
                  histogram->variable_count + histogram->action_count == 0;

    for (uint32_t i = 0; i < histogram->operand_count; i++) {
        simple = simple && histogram->operands[i].kind == KTRACE_OPERAND_FIELD &&
                 histogram->operands[i].transform == KTRACE_AS_IS;
    }
    return simple;
}

/* Whether two descriptions are the same but for their tables' sizes. */
static bool setup_same_description(const char *one, const char *other, size_t other_size)
{
    struct ktrace_span first;
    struct ktrace_span second;
    uint64_t size = 0;

    ktrace_span_of(&first, one);
    ktrace_span_set(&second, other, other_size);
    second.size = ktrace_find(&second, '\0');
    while (first.size > 0 && second.size > 0 && first.at[0] == second.at[0]) {
        if (ktrace_take(&first, ":size=")) {
            ktrace_take(&second, ":size=");
            ktrace_take_number(&first, 10, &size);
            ktrace_take_number(&second, 10, &size);
        } else {
            ktrace_span_skip(&first, 1);
            ktrace_span_skip(&second, 1);
        }
    }
    return first.size + second.size == 0;
}

/* As in Linux, pause, continue and clear find their histogram however it was spelt. */
KTRACE_STEP struct ktrace_rule *setup_find_same(const struct ktrace_text *description)
{
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) {
        const struct ktrace_histogram *other = ktrace_as_histogram(rule);
        if (other != NULL && other->store == other && !(rule->fresh && rule->dying) &&
            setup_same_description(description->data, (const char *)(other->table + 1),
                                   other->table->text_size)) {
            rule->dying = false;
            return rule;
        }
    }
    return NULL;
}

/* The histogram that is being added. */
static struct {
    struct ktrace_histogram *histogram;
    struct ktrace_text description;
    struct ktrace_span command;
    size_t condition;
    int32_t order;
} setup;

/* Copies the trigger without pause, continue or clear, and notes which of them it had. */
KTRACE_STEP void setup_take_order(const struct ktrace_span *text, struct ktrace_span *trigger)
{
    static char characters[KTRACE_MAX_VALUE + 2];
    KTRACE_TEXT_IN(plain, characters);

    setup.order = SETUP_NO_ORDER;
    ktrace_split_condition(text, &setup.command);
    KTRACE_EACH_ITEM (item, &setup.command, ":") {
        if (ktrace_index_in(&item, SETUP_ORDER_NAMES) >= 0) {
            setup.order = ktrace_index_in(&item, SETUP_ORDER_NAMES);
        } else {
            ktrace_print(&plain, "%s%.*s", plain.size > 0 ? ":" : "", KTRACE_SHOW(&item));
        }
    }
    ktrace_print(&plain, "%.*s", (int)(text->size - setup.command.size),
                 text->at + setup.command.size);
    ktrace_span_of(trigger, characters);
}

static void setup_give_order(struct ktrace_parser *parser, struct ktrace_rule *rule)
{
    struct setup_once *once = setup.order == SETUP_NO_ORDER
                                  ? NULL
                                  : ktrace_add_rule(parser, KTRACE_RULE_TRIGGER, rule->event,
                                                    sizeof(*once), &parser->value);

    if (once != NULL) {
        once->store = ktrace_as_histogram(rule)->store;
        once->order = setup.order;
        once->rule.needs[0] = rule;
        once->rule.start = setup_carry_out;
        once->rule.dying = false;
    }
}

/* True if there is a new histogram to parse. */
KTRACE_STEP bool setup_begin(struct ktrace_parser *parser, uint32_t event)
{
    static char characters[KTRACE_BLOCK_SIZE];
    struct ktrace_span text;

    if (parser->value.size > KTRACE_MAX_VALUE) {
        return ktrace_refuse(parser, "the value is longer than %u characters", KTRACE_MAX_VALUE);
    }
    setup_take_order(&parser->value, &text);
    struct ktrace_rule *old = ktrace_revive_trigger(parser, event, &text);
    if (old != NULL) {
        setup_give_order(parser, old);
        return false;
    }
    setup.histogram =
        ktrace_add_rule(parser, KTRACE_RULE_TRIGGER, event, sizeof(*setup.histogram), &text);
    if (setup.histogram == NULL) {
        return false;
    }
    /* The histogram keeps pointers into the rule's own copy. */
    text.at = setup.histogram->rule.text;
    setup.condition = ktrace_split_condition(&text, &setup.command);
    ktrace_take(&setup.command, "hist:");
    setup.description.data = characters;
    setup.description.size = 0;
    setup.description.capacity = sizeof(characters);
    ktrace_print(&setup.description, "instance %s\nevent %s\n", parser->draft->names[parser->index],
                 ktrace_event_schema(event)->path);
    return true;
}

KTRACE_STEP void setup_finish(struct ktrace_parser *parser)
{
    struct ktrace_histogram *histogram = setup.histogram;
    struct ktrace_rule *rule = &histogram->rule;
    struct ktrace_rule *same =
        setup.order != SETUP_NO_ORDER ? setup_find_same(&setup.description) : NULL;

    if (same != NULL) {
        setup_give_order(parser, same);
    } else if (setup.order > SETUP_PAUSE) {
        ktrace_refuse(parser, "the event has no such histogram to continue or clear");
    } else if (setup_find_table(parser, histogram, &setup.description)) {
        if (histogram->store == histogram) {
            histogram->table->paused = setup.order == SETUP_PAUSE;
        }
        for (uint32_t i = 0; i < histogram->action_count; i++) {
            rule->targets[i] = histogram->actions[i].synthetic;
        }
        rule->fire =
            setup_is_simple(histogram) ? ktrace_simple_histogram_hit : ktrace_histogram_hit;
        rule->list = &ktrace_state.events[rule->event].after;
        rule->dying = false;
        setup_give_order(parser, rule);
    }
}

void ktrace_add_histogram(struct ktrace_parser *parser, uint32_t event)
{
    if (setup_begin(parser, event) &&
        ktrace_parse_histogram(parser, setup.histogram, &setup.command, &setup.description) &&
        (setup.condition == 0 ||
         ktrace_compile_filter(parser, &setup.histogram->rule, setup.condition, false) ==
             KTRACE_FILTER_COMPILED)) {
        setup_finish(parser);
    }
}

#endif
