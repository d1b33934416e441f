/* The views that only ktrace-dump has. */
#ifndef KTRACE_DUMP_VIEWS_H
#define KTRACE_DUMP_VIEWS_H

#include "common/export/export.h"

void view_info(struct export_job *job);
void view_info_json(struct export_job *job);
void view_report(struct export_job *job);
void view_report_json(struct export_job *job);
void view_funcs(struct export_job *job);
void view_funcs_json(struct export_job *job);
void view_hist(struct export_job *job);
void view_chart_html(struct export_job *job);
void view_chart_svg(struct export_job *job);

/* Writes to `after`'s output. False if something grew by more than `limit`, which may be NULL. */
bool view_diff(struct export_job *before, struct export_job *after, bool all,
               const double *limit_percent);

#endif
