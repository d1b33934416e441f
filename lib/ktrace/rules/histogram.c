/* What a histogram does on each event. */
#include "histogram.h"

#include "../base/bytes.h"
#include "../core/instance.h"

#if KTRACE_TRIGGERS

#define HISTOGRAM_MAX_CHAIN 4U /* synthetic events that cause synthetic events */
#define HISTOGRAM_LOCK_TRIES 100000U
#define HISTOGRAM_INLINE static inline __attribute__((always_inline))

/* The hit's variables, and then the references. */
struct histogram_hit {
    struct ktrace_hit *hit;
    uint64_t locals[KTRACE_MAX_VARIABLES + KTRACE_MAX_REFERENCES];
};

HISTOGRAM_INLINE uint64_t *histogram_row(const struct ktrace_histogram *store, uint32_t entry)
{
    return store->rows + (size_t)((entry - 1) * store->row_words);
}

HISTOGRAM_INLINE bool histogram_row_has(const uint64_t *row, const uint64_t *key, uint32_t words)
{
    uint32_t same = 0;

    while (same < words && row[1 + same] == key[same]) {
        same++;
    }
    return same == words;
}

/* Returns the key's row, or NULL with *place at the free entry of the index where it would go. */
HISTOGRAM_INLINE uint64_t *histogram_find(const struct ktrace_histogram *store, const uint64_t *key,
                                          uint32_t words, uint32_t *place)
{
    uint32_t hash = 0;

    for (uint32_t i = 0; i < words; i++) {
        hash = (hash ^ (uint32_t)key[i] ^ (uint32_t)(key[i] >> 32)) * 0x9e3779b1U;
    }
    /* The top bits are the well mixed ones, and the largest index takes 18. */
    for (hash >>= 14;; hash++) {
        *place = hash & store->index_mask;
        const uint32_t entry = KTRACE_ACQUIRE(store->index[*place]);
        if (entry == 0 || histogram_row_has(histogram_row(store, entry), key, words)) {
            return entry != 0 ? histogram_row(store, entry) : NULL;
        }
    }
}

static __attribute__((noinline)) uint64_t *histogram_insert(struct ktrace_histogram *store,
                                                            const uint64_t *key, uint32_t cpu)
{
    const bool reserved = KTRACE_LOAD(store->entries) < store->size;
    const bool room = reserved && KTRACE_ADD(store->entries, 1) < store->size;
    uint32_t mine = room ? KTRACE_SWAP(store->spare_rows[cpu], 0) : 0;
    uint32_t place = 0;
    uint64_t *row = NULL;

    mine = room && mine == 0 ? KTRACE_ADD(store->table->rows, 1) + 1 : mine;
    mine = mine <= store->table->row_capacity ? mine : 0;
    if (mine != 0) {
        ktrace_copy(histogram_row(store, mine) + 1, key, 8 * (size_t)store->key_words);
    }
    while ((row = histogram_find(store, key, store->key_words, &place)) == NULL && mine != 0) {
        uint32_t expected = 0;
        if (KTRACE_REPLACE(store->index[place], expected, mine)) {
            return histogram_row(store, mine);
        }
    }
    if (mine != 0) {
        store->spare_rows[cpu] = mine;
    }
    if (reserved) {
        KTRACE_ADD(store->entries, UINT32_MAX);
    }
    if (row == NULL) {
        KTRACE_ADD(store->table->dropped, 1);
    }
    return row;
}

HISTOGRAM_INLINE uint64_t histogram_field(const struct ktrace_field *field, struct ktrace_hit *hit)
{
    return field->source == KTRACE_FIELD_WORD
               ? *(const uint64_t *)((uintptr_t)hit->payload + field->offset)
               : ktrace_field_value(field, hit);
}

void ktrace_simple_histogram_hit(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    struct ktrace_histogram *histogram = (struct ktrace_histogram *)rule;
    const struct ktrace_operand *operand = histogram->operands;
    uint32_t place = 0;

    if (KTRACE_LOAD(histogram->table->paused)) {
        return;
    }
    const uint64_t key = histogram_field(&operand->field, hit);
    uint64_t *row = histogram_find(histogram, &key, 1, &place);
    if (row == NULL && (row = histogram_insert(histogram, &key, hit->cpu->index)) == NULL) {
        return;
    }
    for (uint32_t i = 0; i < histogram->sums.count; i++) {
        KTRACE_ADD(row[2 + i], histogram_field(&operand[1 + i].field, hit));
    }
    KTRACE_ADD(row[0], 1);
}

static uint64_t histogram_number(const struct ktrace_operand *operand, struct histogram_hit *state)
{
    uint64_t rest = 0;
    uint64_t value = operand->constant;

    if (operand->kind == KTRACE_OPERAND_FIELD) {
        value = histogram_field(&operand->field, state->hit);
    } else if (operand->kind == KTRACE_OPERAND_LOCAL) {
        value = state->locals[operand->constant];
    }
    if (operand->transform == KTRACE_AS_MICROSECONDS) {
        return ktrace_divide(value, 1000, &rest);
    }
    if (operand->transform == KTRACE_AS_BUCKET) {
        /* Negative values round down too. */
        const bool negative = operand->field.is_signed && (int64_t)value < 0;
        ktrace_divide(negative ? ~value : value, operand->constant, &rest);
        return value - (negative ? operand->constant - 1 - rest : rest);
    }
    if (operand->transform == KTRACE_AS_LOG2) {
        for (value -= value > 0; value != 0; value >>= 1) {
            __asm__("" : "+r"(rest)); /* or clang counts the bits by a call of libgcc */
            rest++;
        }
        return rest;
    }
    return value;
}

/* A string that is too long keeps both its ends, and a hash that tells it from others. */
static void histogram_store_text(char *to, size_t size, const struct ktrace_span *text)
{
    const size_t end = (size - sizeof("...#0123456789abcdef")) / 2;
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */

    if (text->size < size) {
        ktrace_copy(to, text->at, text->size);
        return;
    }
    for (size_t i = 0; i < text->size; i++) {
        hash = ktrace_multiply(hash ^ (uint8_t)text->at[i], 0x100000001b3U);
    }
    struct ktrace_text shown;
    shown.data = to, shown.size = 0, shown.capacity = size;
    ktrace_print(&shown, "%.*s...%s#%llx", (int)end, text->at, text->at + text->size - end,
                 (unsigned long long)hash);
}

/* Stores an operand as a row holds it. Returns the word after it. */
static uint64_t *histogram_store(uint64_t *to, const struct ktrace_operand *operand,
                                 struct histogram_hit *state)
{
    const struct ktrace_hit *hit = state->hit;

    ktrace_zero(to + 1, 8 * (size_t)(operand->words - 1));
    *to = 0;
    if (operand->kind == KTRACE_OPERAND_LOCAL && operand->words > 1) {
        ktrace_copy(to, (const void *)(uintptr_t)state->locals[operand->constant],
                    8 * (size_t)operand->words);
    } else if (operand->kind == KTRACE_OPERAND_FIELD &&
               operand->field.source == KTRACE_FIELD_FRAMES) {
        ktrace_copy(to, (const uint8_t *)hit->payload + operand->field.offset,
                    8 * KTRACE_STACK_WORDS);
    } else if (operand->kind == KTRACE_OPERAND_STACK) {
        uintptr_t addresses[KTRACE_STACK_WORDS];
        size_t depth =
            hit->replayed ? 0 : ktrace_state.inspector.backtrace(addresses, KTRACE_STACK_WORDS);
        while (depth-- > 0) {
            KTRACE_STORE(to[depth], addresses[depth]);
        }
    } else if (ktrace_field_is_text(&operand->field)) {
        struct ktrace_span text;
        ktrace_field_text(&operand->field, hit, &text);
        /* A name's field has no room for more than its first 15 bytes. */
        text.size = operand->words == 2 && text.size > 15 ? 15 : text.size;
        histogram_store_text((char *)to, 8 * (size_t)operand->words, &text);
    } else {
        *to = histogram_number(operand, state);
        ktrace_copy(to + 1, &ktrace_running(hit->cpu)->name, 8 * (size_t)(operand->words - 1));
    }
    return to + operand->words;
}

static uint64_t histogram_evaluate(const struct ktrace_operand *term, uint32_t count,
                                   struct histogram_hit *state)
{
    uint64_t sum = 0;
    uint64_t product = 0;
    uint64_t rest = 0;
    bool negative = false;

    for (; count > 0; count--, term++) {
        const uint64_t value = histogram_number(term, state);
        if (term->operation == '*') {
            product = ktrace_multiply(product, value);
        } else if (term->operation == '/') {
            product = value != 0 ? ktrace_divide(product, value, &rest) : UINT64_MAX;
        } else {
            sum += negative ? 0 - product : product;
            negative = term->operation == '-';
            product = value;
        }
    }
    return sum + (negative ? 0 - product : product);
}

/* Reads the other histograms' variables, which unsets them. False if one is not set. */
static bool histogram_resolve(const struct ktrace_histogram *histogram, const uint64_t *key,
                              struct histogram_hit *state)
{
    uint64_t *rows[KTRACE_MAX_REFERENCES];
    uint32_t place = 0;

    for (uint32_t i = 0; i < histogram->reference_count; i++) {
        const struct ktrace_reference *reference = &histogram->references[i];
        rows[i] = histogram_find(reference->owner->store, key, histogram->key_words, &place);
        if (rows[i] == NULL || (reference->word != 0 && !KTRACE_LOAD(rows[i][reference->word]))) {
            return false;
        }
    }
    for (uint32_t i = 0; i < histogram->reference_count; i++) {
        const uint32_t word = histogram->references[i].word;
        if (word != 0 && !KTRACE_SWAP(rows[i][word], 0)) {
            return false;
        }
        state->locals[KTRACE_MAX_VARIABLES + i] = histogram->references[i].words > 1
                                                      ? (uintptr_t)&rows[i][word + 1]
                                                      : KTRACE_LOAD(rows[i][word + 1]);
    }
    return true;
}

static __attribute__((noinline)) void histogram_emit(const struct ktrace_histogram *histogram,
                                                     const struct ktrace_hist_action *action,
                                                     struct histogram_hit *state)
{
    const struct ktrace_operand *arguments = histogram->operands + action->arguments.first;
    struct ktrace_cpu *cpu = state->hit->cpu;
    uint64_t payload[KTRACE_MAX_FIELDS + KTRACE_STACK_WORDS];
    uint64_t frames[KTRACE_STACK_WORDS];
    struct ktrace_part parts[KTRACE_MAX_FIELDS];
    struct ktrace_part *part = parts;
    struct ktrace_span text;
    struct ktrace_hit hit;

    if (cpu->trigger_depth == HISTOGRAM_MAX_CHAIN) {
        KTRACE_ADD(histogram->store->table->dropped, 1);
        return;
    }
    for (uint32_t i = 0; i < action->arguments.count; i++) {
        const struct ktrace_field *target = &arguments[i].target;
        if (target->source == KTRACE_FIELD_FRAMES) {
            histogram_store(frames, &arguments[i], state);
            ktrace_copy((uint8_t *)payload + target->offset, frames, sizeof(frames));
        } else if (ktrace_field_is_text(target) && arguments[i].kind == KTRACE_OPERAND_LOCAL) {
            part =
                ktrace_add_part(part, KTRACE_PART_STRING,
                                (const char *)(uintptr_t)state->locals[arguments[i].constant], 0);
        } else if (ktrace_field_is_text(target)) {
            ktrace_field_text(&arguments[i].field, state->hit, &text);
            part = ktrace_add_part(part, KTRACE_PART_STRING, text.at, 0);
        } else {
            ktrace_store_number((uint8_t *)payload + target->offset, target->size,
                                histogram_number(&arguments[i], state));
        }
    }
    ktrace_hit_init(&hit, cpu, action->synthetic, payload, action->fixed_size);
    hit.parts = parts;
    hit.part_count = (uint8_t)(part - parts);
    hit.replayed = state->hit->replayed;
    hit.time = hit.replayed ? state->hit->time : 0;
    cpu->trigger_depth++;
    ktrace_dispatch(&hit);
    cpu->trigger_depth--;
}

/* Stores the value if it is a new maximum or a change, and says whether it was. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the atomic operation writes it */
static bool histogram_replace(const struct ktrace_hist_action *action, uint64_t *tracked,
                              uint64_t value)
{
    uint64_t former = KTRACE_LOAD(*tracked);

    do {
        if (action->handler == KTRACE_ON_MAX ? value <= former : value == former) {
            return false;
        }
    } while (!KTRACE_REPLACE(*tracked, former, value));
    return true;
}

static bool histogram_track(const struct ktrace_histogram *histogram,
                            struct ktrace_hist_action *action, uint64_t *tracked,
                            struct histogram_hit *state)
{
    const uint64_t value = histogram_number(&histogram->operands[action->tracked], state);

    /* As in Linux, a snapshot is for the greatest or latest value of all rows. */
    if (!histogram_replace(action, tracked, value) ||
        (action->snapshots && !histogram_replace(action, &action->overall, value))) {
        return false;
    }
    if (action->synthetic != 0 || action->arguments.count == 0) {
        return true;
    }
    /* Keeps two CPUs' saved fields from mixing. It gives up in time, as an NMI must. */
    for (uint32_t tries = 0; KTRACE_SWAP(tracked[1], 1) != 0 && tries < HISTOGRAM_LOCK_TRIES;) {
        tries++;
    }
    uint64_t *to = tracked + 2;
    for (uint32_t i = 0; i < action->arguments.count && (i > 0 || KTRACE_LOAD(*tracked) == value);
         i++) {
        to = histogram_store(to, &histogram->operands[action->arguments.first + i], state);
    }
    KTRACE_SWAP(tracked[1], 0);
    return true;
}

static void histogram_act(struct ktrace_histogram *histogram, uint64_t *row,
                          struct histogram_hit *state)
{
    for (uint32_t i = 0; i < histogram->action_count; i++) {
        struct ktrace_hist_action *action = &histogram->actions[i];
        if (action->handler != KTRACE_ON_MATCH &&
            !histogram_track(histogram, action, row + action->word, state)) {
            continue;
        }
        if (action->synthetic != 0) {
            histogram_emit(histogram, action, state);
        }
        if (action->snapshots && KTRACE_ACQUIRE(ktrace_state.buffered) & histogram->rule.instance) {
            ktrace_take_snapshot(ktrace_instance_index(histogram->rule.instance));
        }
    }
}

/* Not inlined, so that the key is off the stack before any synthetic event. */
static __attribute__((noinline)) uint64_t *histogram_row_of_hit(struct ktrace_histogram *histogram,
                                                                struct histogram_hit *state)
{
    uint64_t key[KTRACE_MAX_KEYS * KTRACE_STACK_WORDS];
    uint64_t *to = key;
    uint32_t place = 0;

    ktrace_zero(key, 8 * (size_t)histogram->key_words);
    for (uint32_t i = 0; i < histogram->keys.count; i++) {
        to = histogram_store(to, &histogram->operands[histogram->keys.first + i], state);
    }
    if (!histogram_resolve(histogram, key, state)) {
        return NULL;
    }
    uint64_t *row = histogram_find(histogram->store, key, histogram->key_words, &place);
    return row != NULL ? row : histogram_insert(histogram->store, key, state->hit->cpu->index);
}

void ktrace_histogram_hit(struct ktrace_rule *rule, struct ktrace_hit *hit)
{
    struct ktrace_histogram *histogram = (struct ktrace_histogram *)rule;
    struct histogram_hit state;

    if (KTRACE_LOAD(histogram->store->table->paused)) {
        return;
    }
    /* Every use of common_timestamp sees one time: that of the event's record, if it has one. */
    hit->time = hit->time != 0 ? hit->time : ktrace_clock();
    state.hit = hit;
    uint64_t *row = histogram_row_of_hit(histogram, &state);
    if (row == NULL) {
        return;
    }
    for (uint32_t i = 0; i < histogram->variable_count; i++) {
        const struct ktrace_variable *variable = &histogram->variables[i];
        const struct ktrace_operand *first = histogram->operands + variable->terms.first;
        uint64_t *value = row + variable->word + 1;
        if (first->words > 1) {
            histogram_store(value, first, &state);
            state.locals[i] = (uintptr_t)value;
        } else {
            state.locals[i] = histogram_evaluate(first, variable->terms.count, &state);
            KTRACE_STORE(*value, state.locals[i]);
        }
        KTRACE_SWAP(row[variable->word], 1);
    }
    for (uint32_t i = 0; i < histogram->sums.count; i++) {
        KTRACE_ADD(row[1 + histogram->key_words + i],
                   histogram_number(&histogram->operands[histogram->sums.first + i], &state));
    }
    KTRACE_ADD(row[0], 1);
    histogram_act(histogram, row, &state);
}

void ktrace_pause_histograms(uint32_t event, ktrace_instances instance, bool paused)
{
    for (struct ktrace_rule *rule = KTRACE_ACQUIRE(ktrace_state.events[event].after); rule != NULL;
         rule = KTRACE_ACQUIRE(rule->next)) {
        if (rule->instance == instance && ktrace_as_histogram(rule) != NULL) {
            KTRACE_STORE(ktrace_as_histogram(rule)->store->table->paused, paused);
        }
    }
}

#endif
