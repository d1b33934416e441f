/* Histograms in Linux's layout, with bars where a key is a range. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/report.h"
#include "common/read/hist_table.h"
#include "views.h"

#define BAR_WIDTH 40U
#define GRAPH_WIDTH 20U

struct column_sums {
    uint64_t total;
    uint64_t most;
};

struct printer {
    struct trace *trace;
    const struct hist_table *table;
    struct buffer *out;
    struct column_sums *sums; /* by column */
};

static bool has_modifier(const struct column *column, const char *modifier)
{
    return strcmp(column->modifier, modifier) == 0;
}

static bool is_range(const struct column *column)
{
    return column->kind == COLUMN_KEY &&
           (has_modifier(column, "log2") || has_modifier(column, "buckets"));
}

static void put_string(struct buffer *out, const uint8_t *row, size_t word, size_t words,
                       size_t width)
{
    const char *const text = (const char *)row + word * sizeof(uint64_t);
    const size_t start = out->size;

    put_printable(out, text, strnlen(text, words * sizeof(uint64_t)));
    put_blanks_to(out, start + width);
}

static void put_symbol(struct buffer *out, const struct symbol *symbol, uint64_t address,
                       bool with_offset)
{
    if (symbol == NULL) {
        put_hex(out, address);
    } else if (with_offset) {
        put_format(out, "%s+0x%" PRIx64 "/0x%" PRIx64, symbol->name, address - symbol->address,
                   symbol->size);
    } else {
        put_text(out, symbol->name);
    }
}

static void put_stack(const struct printer *printer, const struct column *column,
                      const uint8_t *row)
{
    put_char(printer->out, '\n');
    for (size_t i = 0; i < column->words; i++) {
        const uint64_t address = hist_word(printer->table, row, column->word + i);

        if (address == 0) {
            break;
        }
        put_repeated(printer->out, ' ', 9);
        put_symbol(printer->out, find_caller(printer->trace, address), address, true);
        put_char(printer->out, '\n');
    }
}

static void put_bar(struct buffer *out, uint64_t value, uint64_t most, size_t width, char mark)
{
    const size_t start = out->size;

    if (most != 0 && value != 0) {
        put_repeated(out, mark, MAX((size_t)((double)value / (double)most * (double)width), 1));
    }
    put_blanks_to(out, start + width);
}

static void put_cell(const struct printer *printer, const struct column *column, const uint8_t *row)
{
    const struct column_sums *const sums = &printer->sums[column - printer->table->columns.items];
    const uint64_t value = hist_word(printer->table, row, column->word);
    const bool with_offset = has_modifier(column, "sym-offset");
    struct buffer *const out = printer->out;

    if (has_modifier(column, "execname") && column->words > 1) {
        put_string(out, row, column->word + 1, column->words - 1, 16);
        put_format(out, "[%10" PRIu64 "]", value);
    } else if (column->type == TYPE_STRING) {
        put_string(out, row, column->word, column->words, 50);
    } else if (column->type == TYPE_STACK) {
        put_stack(printer, column, row);
    } else if (has_modifier(column, "hex")) {
        put_format(out, "%*" PRIx64, column->kind == COLUMN_KEY ? 0 : 10, value);
    } else if (with_offset || has_modifier(column, "sym")) {
        put_format(out, "[%" PRIx64 "] ", value);
        const size_t start = out->size;
        put_symbol(out, symbols_find(&printer->trace->metadata.symbols, value), value, with_offset);
        put_blanks_to(out, start + (with_offset ? 55 : 45));
    } else if (has_modifier(column, "syscall")) {
        const char *const name =
            map_get(metadata_name_table(&printer->trace->metadata, "syscall"), value);

        put_format(out, "%-30s[%3" PRIu64 "]", name != NULL ? name : "unknown_syscall", value);
    } else if (has_modifier(column, "log2")) {
        put_format(out, "~ 2^%-2" PRIu64, value);
    } else if (has_modifier(column, "buckets")) {
        put_format(out, "~ %" PRIu64 "-%" PRIu64, value, value + column->modifier_value - 1);
    } else if (has_modifier(column, "percent")) {
        put_format(out, "%6.2f",
                   sums->total != 0 ? 100.0 * (double)value / (double)sums->total : 0);
    } else if (has_modifier(column, "graph")) {
        put_bar(out, value, sums->most, GRAPH_WIDTH, '#');
    } else if (column->type == TYPE_SIGNED) {
        put_format(out, "%10" PRId64, (int64_t)value);
    } else {
        put_padded(out, value, 10, ' ');
    }
}

static void put_named_cell(const struct printer *printer, const struct column *column,
                           const uint8_t *row)
{
    put_format(printer->out, "%s%s: ", column->name, has_modifier(column, "percent") ? " (%)" : "");
    put_cell(printer, column, row);
}

static void put_keys(const struct printer *printer, const uint8_t *row)
{
    const char *separator = "{ ";

    ARRAY_FOR (column, printer->table->columns) {
        if (column->kind == COLUMN_KEY) {
            put_text(printer->out, separator);
            put_named_cell(printer, column, row);
            separator = ", ";
        }
    }
    put_text(printer->out, separator[0] == '{' ? "{ }" : " }");
}

static void put_row(const struct printer *printer, const uint8_t *row)
{
    const struct hist_table *const table = printer->table;
    struct buffer *const out = printer->out;
    bool tracked = false;

    put_keys(printer, row);
    ARRAY_FOR (column, table->columns) {
        if (column->kind == COLUMN_VALUE && (column != table->hitcount || !table->hide_hitcount)) {
            put_text(out, column == table->hitcount ? " " : "  ");
            put_named_cell(printer, column, row);
        }
    }
    ARRAY_FOR (column, table->columns) {
        if (column->kind == COLUMN_MAX || column->kind == COLUMN_CHANGED) {
            put_text(out, column->kind == COLUMN_MAX ? "\n\tmax: " : "\n\tchanged: ");
            put_cell(printer, column, row);
            tracked = true;
        } else if (column->kind == COLUMN_SAVED) {
            put_text(out, "  ");
            put_named_cell(printer, column, row);
        }
    }
    put_text(out, tracked ? "\n\n" : "\n");
}

static int by_range(const void *left, const void *right, void *context)
{
    const struct printer *const printer = context;
    const uint8_t *const a = *(uint8_t *const *)left;
    const uint8_t *const b = *(uint8_t *const *)right;
    int order = 0;

    for (int ranges = 0; ranges < 2; ranges++) {
        ARRAY_FOR (column, printer->table->columns) {
            if (order == 0 && column->kind == COLUMN_KEY && is_range(column) == ranges) {
                order = hist_compare(printer->table, column, a, b);
            }
        }
    }
    return order;
}

/* The bars come after Linux's text, in the order of the ranges. */
static void put_bars(struct printer *printer, struct export_job *job)
{
    const struct hist_table *const table = printer->table;
    const uint64_t most = printer->sums[table->hitcount - table->columns.items].most;
    struct buffer *const out = printer->out;

    qsort_r(table->rows.items, table->rows.count, sizeof(uint8_t *), by_range, printer);
    put_text(out, "\n");
    ARRAY_FOR (row, table->rows) {
        const uint64_t hits = hist_word(table, *row, table->hitcount->word);

        put_text(out, "    |");
        put_bar(out, hits, most, BAR_WIDTH, '#');
        put_format(out, "| %10" PRIu64, hits);
        ARRAY_FOR (column, table->columns) {
            if (column->kind == COLUMN_KEY) {
                put_text(out, "  ");
                put_named_cell(printer, column, *row);
            }
        }
        put_char(out, '\n');
        export_flush(job);
    }
}

static void put_table(struct export_job *job, const struct hist_table *table)
{
    struct printer printer = {job->trace, table, &job->out,
                              alloc_zeroed(table->columns.count, sizeof(*printer.sums))};
    bool has_range = false;

    for (size_t i = 0; i < table->columns.count; i++) {
        has_range |= is_range(&table->columns.items[i]);
        ARRAY_FOR (row, table->rows) {
            const uint64_t value = hist_word(table, *row, table->columns.items[i].word);

            printer.sums[i].total += value;
            printer.sums[i].most = MAX(printer.sums[i].most, value);
        }
    }
    put_format(&job->out,
               "%s# event histogram\n#\n# event: %s, instance: %s\n"
               "# trigger info: %s [%s]\n#\n\n",
               job->events++ != 0 ? "\n\n" : "", table->event, table->instance, table->trigger,
               table->cut      ? "not whole: cleared or removed while it was read"
               : table->paused ? "paused"
                               : "active");
    ARRAY_FOR (row, table->rows) {
        put_row(&printer, *row);
        export_flush(job);
    }
    put_format(&job->out,
               "\nTotals:\n    Hits: %" PRIu64 "\n    Entries: %zu\n    Dropped: %" PRIu64 "\n",
               printer.sums[table->hitcount - table->columns.items].total, table->rows.count,
               table->dropped);
    if (has_range && table->rows.count != 0) {
        put_bars(&printer, job);
    }
    free(printer.sums);
}

void export_hist(struct export_job *job)
{
    ARRAY_FOR (histogram, job->trace->histograms) {
        struct hist_table table;

        if (hist_table_load(&table, job->trace, *histogram) &&
            selection_has_instance(job->selection, table.instance) &&
            selection_has_event(job->selection, table.event)) {
            put_table(job, &table);
        }
        hist_table_free(&table);
    }
    if (job->trace->histograms.count == 0) {
        report("%s: there are no histograms; a `hist` trigger on an event makes one",
               job->trace->name);
    }
}
