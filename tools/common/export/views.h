/* The table of all that can be made of a trace. A new view is a file, and a row in views.c. */
#ifndef TOOLS_EXPORT_VIEWS_H
#define TOOLS_EXPORT_VIEWS_H

#include "export.h"

enum view_trait {
    TAKES_GROUP = 1U << 0,
    TAKES_EVENT = 1U << 1,
    TAKES_CPU = 1U << 2,
    TAKES_THREAD = 1U << 3,
    TAKES_INSTANCE = 1U << 4,
    TAKES_TIME = 1U << 5,
    TAKES_CLOCK = 1U << 6,
    TAKES_ELF = 1U << 7,
    TAKES_NS = 1U << 8,
    TAKES_ALL = 1U << 9,
    TAKES_BASELINE = 1U << 10,
    TAKES_ROOT = 1U << 11,
    TAKES_OFF_CPU = 1U << 12,
    IS_BINARY = 1U << 13,
};

struct view {
    const char *command; /* empty for a plain conversion */
    const char *format;
    const char *extensions; /* separated by blanks */
    export_fn *write;
    uint32_t traits;
    const char *help; /* or NULL */
};

/* Ends with a row of zeros. */
extern const struct view views[];

/* The command's default view, or NULL if there is no such command. */
const struct view *view_of_command(const char *command);

/* These two ignore letter case. If there is no such view, they list the choices and return NULL. */
const struct view *view_named(const char *command, const char *format);
/* The view of `fallback`'s command that has the path's extension, if the path has one. */
const struct view *view_for_path(const struct view *fallback, const char *path);

export_fn export_text, export_jsonl, export_pftrace, export_fxt, export_dat, export_graph,
    export_ktracedump, export_sql, export_folded, export_native, export_info, export_info_json,
    export_report, export_report_json, export_chart_html, export_chart_svg, export_diff,
    export_funcs, export_funcs_json, export_hist, export_threads, export_threads_json;

#endif
