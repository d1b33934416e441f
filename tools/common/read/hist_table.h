/* A histogram from an image: its description, and its used rows in the order that it asks for. */
#ifndef TOOLS_READ_HIST_TABLE_H
#define TOOLS_READ_HIST_TABLE_H

#include "common/read/trace.h"

enum column_kind {
    COLUMN_KEY,
    COLUMN_VALUE,
    COLUMN_MAX,
    COLUMN_CHANGED,
    COLUMN_SAVED,
    COLUMN_KINDS
};
enum column_type {
    TYPE_UNSIGNED,
    TYPE_SIGNED,
    TYPE_STRING,
    TYPE_STACK,
    COLUMN_TYPES
};

struct column {
    enum column_kind kind;
    enum column_type type;
    size_t word;
    size_t words;
    const char *modifier; /* without its value */
    uint64_t modifier_value;
    const char *name;
};

struct sort_key {
    const char *name;
    const struct column *column;
    bool descending;
};

struct hist_table {
    char *text; /* which the strings point into */
    const char *instance;
    const char *event;
    const char *trigger;
    bool paused;
    bool cut; /* it was cleared or removed while it was being read */
    bool hide_hitcount;
    bool big_endian;
    uint64_t dropped;
    size_t row_size;
    ARRAY(struct column) columns;
    ARRAY(struct sort_key) sort_keys;
    const struct column *hitcount;
    ARRAY(uint8_t *) rows;
};

/* False, with the damage noted in `trace`, if the description is unusable. Free it either way. */
bool hist_table_load(struct hist_table *table, struct trace *trace,
                     const struct trace_histogram *histogram);
void hist_table_free(struct hist_table *table);

int hist_compare(const struct hist_table *table, const struct column *column, const uint8_t *a,
                 const uint8_t *b);

static inline uint64_t hist_word(const struct hist_table *table, const uint8_t *row, size_t word)
{
    return load_word(row + word * sizeof(uint64_t), table->big_endian);
}

#endif
