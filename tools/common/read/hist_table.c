#include "hist_table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/buffer.h"
#include "common/base/words.h"

static bool parse_column(struct hist_table *table, char *rest)
{
    static const char *const kinds[COLUMN_KINDS] = {"key", "value", "max", "changed", "saved"};
    static const char *const types[COLUMN_TYPES] = {"u64", "s64", "str", "stack"};
    const size_t row_words = table->row_size / sizeof(uint64_t);
    struct column column = {.kind = find_word(take_word(&rest), kinds, COLUMN_KINDS)};
    uint64_t word;
    uint64_t words;

    if (!take_number(&rest, &word) || !take_number(&rest, &words) || words == 0 ||
        word >= row_words || words > row_words - word) {
        return false;
    }
    column.word = (size_t)word;
    column.words = (size_t)words;
    column.type = find_word(take_word(&rest), types, COLUMN_TYPES) % COLUMN_TYPES;
    char *modifier = take_word(&rest);
    column.modifier = take_until(&modifier, '=');
    parse_whole_number(modifier, &column.modifier_value);
    column.name = rest;
    if (column.kind != COLUMN_KINDS) {
        ARRAY_PUSH(table->columns, column);
    }
    return true;
}

static bool parse_line(struct hist_table *table, char *rest)
{
    const char *const keyword = take_word(&rest);

    if (strcmp(keyword, "column") == 0) {
        return parse_column(table, rest);
    }
    if (strcmp(keyword, "sort") == 0) {
        const char *const name = take_word(&rest);

        ARRAY_PUSH(table->sort_keys,
                   (struct sort_key){.name = name, .descending = strcmp(rest, "descending") == 0});
    }
    table->instance = strcmp(keyword, "instance") == 0 ? rest : table->instance;
    table->event = strcmp(keyword, "event") == 0 ? rest : table->event;
    table->trigger = strcmp(keyword, "trigger") == 0 ? rest : table->trigger;
    table->hide_hitcount |= strcmp(keyword, "nohitcount") == 0;
    return true;
}

static bool parse_description(struct hist_table *table, const char *text, size_t size)
{
    struct buffer printable = {0};
    bool valid = true;

    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && text[end] != '\n') {
            end++;
        }
        put_printable(&printable, text + start, end - start);
        put_char(&printable, '\n');
    }
    put_char(&printable, '\0');
    table->text = printable.data;
    for (char *rest = table->text; *rest != '\0';) {
        valid &= parse_line(table, take_until(&rest, '\n'));
    }
    ARRAY_FOR (column, table->columns) {
        if (column->kind == COLUMN_VALUE && table->hitcount == NULL) {
            table->hitcount = column;
        }
        ARRAY_FOR (key, table->sort_keys) {
            if (key->column == NULL && strcmp(key->name, column->name) == 0) {
                key->column = column;
            }
        }
    }
    return valid && table->hitcount != NULL;
}

int hist_compare(const struct hist_table *table, const struct column *column, const uint8_t *a,
                 const uint8_t *b)
{
    const size_t offset = column->word * sizeof(uint64_t);
    const uint64_t flip = column->type == TYPE_SIGNED ? UINT64_C(1) << 63 : 0;

    if (column->type == TYPE_STRING || column->type == TYPE_STACK) {
        return memcmp(a + offset, b + offset, column->words * sizeof(uint64_t));
    }
    return COMPARE(hist_word(table, a, column->word) ^ flip,
                   hist_word(table, b, column->word) ^ flip);
}

/* The keys break ties, so that the order never depends on where the target stored a row. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct hist_table *const table = context;
    const uint8_t *const a = *(uint8_t *const *)left;
    const uint8_t *const b = *(uint8_t *const *)right;
    int order = table->sort_keys.count == 0 ? hist_compare(table, table->hitcount, a, b) : 0;

    ARRAY_FOR (key, table->sort_keys) {
        if (order == 0 && key->column != NULL) {
            order =
                hist_compare(table, key->column, key->descending ? b : a, key->descending ? a : b);
        }
    }
    ARRAY_FOR (column, table->columns) {
        if (order == 0 && column->kind == COLUMN_KEY) {
            order = hist_compare(table, column, a, b);
        }
    }
    return order;
}

static void take_rows(struct hist_table *table, const struct chunk *chunk)
{
    for (size_t at = sizeof(struct ktrace_rows_info); at + table->row_size <= chunk->length;
         at += table->row_size) {
        if (hist_word(table, chunk->payload + at, table->hitcount->word) != 0) {
            ARRAY_PUSH(table->rows, memcpy(alloc_zeroed(table->row_size, 1), chunk->payload + at,
                                           table->row_size));
        }
    }
}

bool hist_table_load(struct hist_table *table, struct trace *trace,
                     const struct trace_histogram *histogram)
{
    const size_t info_size = sizeof(struct ktrace_histogram_info);
    struct window window = window_on(trace->fd, trace->size, KTRACE_CHUNK_LIMIT);
    struct chunk chunk;

    *table = (struct hist_table){.instance = "main", .event = "", .trigger = ""};
    bool valid = chunk_at(&window, histogram->offset, &chunk) && chunk.length >= info_size;
    if (valid) {
        const bool big = table->big_endian = chunk.big_endian;

        table->row_size = sizeof(uint64_t) *
                          LOAD_MEMBER(chunk.payload, struct ktrace_histogram_info, row_words, big);
        table->paused = LOAD_MEMBER(chunk.payload, struct ktrace_histogram_info, paused, big) != 0;
        table->dropped = LOAD_MEMBER(chunk.payload, struct ktrace_histogram_info, dropped, big);
        valid = parse_description(table, (const char *)chunk.payload + info_size,
                                  chunk.length - info_size);
    }
    if (!valid) {
        notes_damage(&trace->notes, "the histogram at offset %" PRIu64 " has a bad description",
                     histogram->offset);
    }
    ARRAY_FOR (offset, histogram->row_offsets) {
        if (valid && chunk_at(&window, *offset, &chunk)) {
            take_rows(table, &chunk);
            table->cut |= chunk.length == sizeof(struct ktrace_rows_info) &&
                          LOAD_MEMBER(chunk.payload, struct ktrace_rows_info, first_row,
                                      chunk.big_endian) == KTRACE_ROWS_CUT;
        }
    }
    if (table->rows.count != 0) {
        qsort_r(table->rows.items, table->rows.count, sizeof(uint8_t *), compare_rows, table);
    }
    window_free(&window);
    return valid;
}

void hist_table_free(struct hist_table *table)
{
    ARRAY_FOR (row, table->rows) {
        free(*row);
    }
    free(table->rows.items);
    free(table->columns.items);
    free(table->sort_keys.items);
    free(table->text);
}
