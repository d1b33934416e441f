/*
 * What a chart draws: rows of boxes. However long the trace, the number of boxes stays bounded,
 * because neighbours that are shorter than the chart's grain are merged, and the grain grows.
 */
#ifndef TOOLS_EXPORT_CHART_H
#define TOOLS_EXPORT_CHART_H

#include "common/analysis/call_tree.h"
#include "views.h"

struct chart_name {
    char *name;
    uint32_t index;
    uint32_t hue;
    bool used;
};

enum box_style {
    BOX_PLAIN,
    BOX_CUT,
    BOX_LOST
};

struct box {
    uint64_t start;
    uint64_t end;
    struct chart_name *name; /* of the longest, if several were merged */
    uint64_t longest;
    uint64_t covered; /* how much of it they fill */
    uint32_t count;
    enum box_style style;
};

struct row {
    char *label;
    bool thin;
    ARRAY(struct box) boxes;
};

enum section_id {
    SECTION_STAGES,
    SECTION_CPUS,
    SECTION_THREADS,
    SECTION_FLAME,
    SECTIONS
};

struct section {
    const char *title;
    uint64_t start; /* the flame graph has a scale of its own */
    uint64_t end;
    ARRAY(struct row *) rows; /* only those with boxes */
};

struct chart {
    struct section sections[SECTIONS];
    struct buffer title;
    struct buffer remarks;
    TEXT_MAP(struct chart_name) names;
    ARRAY(struct row *) all_rows;
    uint64_t grain;
};

struct chart_limits {
    size_t boxes;
    size_t threads; /* the busiest are shown */
};

void chart_build(struct chart *chart, struct export_job *job, struct chart_limits limits);
void chart_free(struct chart *chart);

#endif
