/*
 * What a chart draws: panels of groups of rows of boxes. A row is packed, at about five bytes a
 * box, so that a page can hold every event of a long trace.
 */
#ifndef TOOLS_EXPORT_CHART_H
#define TOOLS_EXPORT_CHART_H

#include "views.h"

#define BOX_NUMBERS 24U
#define DECIMAL_PLACE '\1' /* in a shape's fields, where a box's own number goes */
#define HEX_PLACE '\2'

/* chart_data.js has these two lists too. */
enum box_style {
    BOX_PLAIN,
    BOX_CUT,
    BOX_LOST,
    BOX_UNKNOWN,
    BOX_RUNNABLE,
    BOX_BLOCKED,
    BOX_ALARM,
};

enum row_kind {
    ROW_RUNS,
    ROW_INTERRUPTS,
    ROW_LOSSES,
    ROW_KERNEL,
    ROW_SPANS,
    ROW_HOLDS,
    ROW_LOOSE,
    ROW_MARKS,
    ROW_CALLS,
    ROW_ENTRIES,
    ROW_SAMPLES,
    ROW_COUNTER,
    ROW_FLAME,
    ROW_KINDS,
};

enum section {
    SECTION_STAGES,
    SECTION_CPUS,
    SECTION_COUNTERS,
    SECTION_THREADS,
    SECTION_ON_CPU, /* each from here on is a flame graph, with a scale of its own */
    SECTION_OFF_CPU,
    SECTION_SAMPLES,
    SECTIONS,
};

/* What search finds, and what has totals. */
struct chart_name {
    char *key; /* the category, a line feed and the title */
    const char *title;
    const char *category;
    const struct tally *tally; /* or NULL */
    const struct tally *sampled;
    uint64_t count;
    uint64_t total;
    uint64_t longest;
    uint32_t index;
    uint32_t hue;
};

/* All that boxes have in common when only their times and numbers differ. */
struct shape {
    char *key;
    const char *fields; /* within `key` */
    const struct chart_name *name;
    enum box_style style;
    uint32_t index;
    uint32_t number_count;
};

struct box {
    uint64_t start;
    uint64_t end;
    const struct shape *shape; /* of the longest, if several were merged */
    uint64_t count;
    uint64_t longest;
    uint64_t covered; /* how much of it the merged boxes fill */
    uint64_t numbers[BOX_NUMBERS];
};

/* Its boxes are in order and do not overlap. */
struct row {
    enum row_kind kind;
    uint32_t level;
    struct row *overflow; /* takes the boxes that would overlap */
    uint64_t count;
    uint64_t last_start;
    uint64_t end;
    struct box *pending;     /* may yet absorb the next */
    struct map last_numbers; /* by shape */
    struct buffer packed;
};

struct group_of_rows {
    char *title;
    enum section section;
    uint64_t rank; /* within its section */
    uint32_t index;
    ARRAY(struct row *) rows;
    struct map rows_by_key;
};

struct chart {
    struct profile profile;
    bool still;     /* for a picture: no fields, marks or arrows, and few boxes */
    uint64_t grain; /* neighbours that are shorter than this are merged */
    uint64_t start;
    uint64_t end;
    uint64_t flame_sizes[SECTIONS];
    const char *flame_units[SECTIONS]; /* NULL for nanoseconds */
    TEXT_MAP(struct chart_name) names;
    TEXT_MAP(struct shape) shapes;
    ARRAY(struct group_of_rows *) groups; /* in the order in which they are shown, once built */
    struct buffer arrows;
    uint64_t last_arrow;
    struct buffer title;
    struct buffer remarks;
    struct buffer key;
};

extern const char *const section_titles[SECTIONS];
extern const char *const row_labels[ROW_KINDS];

/* In chart.c. */
void chart_build(struct chart *chart, struct export_job *job, bool still);

/* In chart_rows.c. */
struct chart_name *chart_name(struct chart *chart, const char *category, const char *title);
struct group_of_rows *chart_group(struct chart *chart, enum section section, const char *title,
                                  uint64_t rank);
struct row *chart_row(struct group_of_rows *group, enum row_kind kind, uint32_t level);
/* `fields` is " name=value..." */
void chart_add(struct chart *chart, struct row *row, uint64_t start, uint64_t end,
               const struct chart_name *name, enum box_style style, const char *fields);
void chart_add_arrow(struct chart *chart, bool message, const struct group_of_rows *from,
                     uint64_t start, const struct group_of_rows *to, uint64_t end);
/* Packs the last boxes, and puts the groups and rows in order. */
void chart_arrange(struct chart *chart);
/* Reads the box at `*offset` of a still chart's row. `box` holds the one before, or zeros. */
void chart_unpack(const struct chart *chart, const struct row *row, size_t *offset,
                  struct box *box);
void chart_free(struct chart *chart);

#endif
