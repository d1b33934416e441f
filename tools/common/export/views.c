#include "views.h"

#include <strings.h>

#include "common/base/report.h"

#define SELECTS (TAKES_GROUP | TAKES_EVENT | TAKES_CPU | TAKES_THREAD | TAKES_INSTANCE | TAKES_TIME)
#define USUAL (SELECTS | TAKES_CLOCK | TAKES_ELF)
#define TIMED (USUAL | TAKES_ROOT)
#define BY_RING (TAKES_CPU | TAKES_INSTANCE | TAKES_CLOCK | TAKES_ELF)

/* A command's first row is its default. */
const struct view views[] = {
    {"", "text", "txt text log", export_text, USUAL | TAKES_NS, "ftrace's lines"},
    {"", "jsonl", "jsonl ndjson", export_jsonl, USUAL, "a JSON object for each event"},
    {"", "pftrace", "pftrace perfetto-trace perfetto", export_pftrace, TIMED | IS_BINARY,
     "for Perfetto"},
    {"", "fxt", "fxt", export_fxt, TIMED | IS_BINARY, "the Fuchsia Trace Format"},
    {"", "dat", "dat", export_dat, USUAL | IS_BINARY, "for trace-cmd and KernelShark"},
    {"", "graph", "graph", export_graph, TIMED, "ftrace's call tree"},
    {"", "ktracedump", "ktracedump", export_ktracedump, USUAL | TAKES_ALL, "ktracer's columns"},
    {"", "sql", "sql", export_sql, TIMED, "a script for sqlite3"},
    {"", "folded", "folded", export_folded, TIMED | TAKES_OFF_CPU, "stacks for flame graph tools"},
    {"", "ktrace", "ktrace", export_native, IS_BINARY, "the image itself, whole"},
    {"info", "text", "", export_info, BY_RING, "the target, and what each ring kept and lost"},
    {"info", "json", "", export_info_json, BY_RING, NULL},
    {"report", "text", "", export_report, TIMED | TAKES_ALL,
     "where the time went, or why it is stuck, on one screen"},
    {"report", "json", "", export_report_json, TIMED | TAKES_ALL, NULL},
    {"threads", "text", "", export_threads, USUAL | TAKES_ALL,
     "each thread's states, what it waited on and who woke it"},
    {"threads", "json", "", export_threads_json, USUAL | TAKES_ALL, NULL},
    {"chart", "html", "html htm", export_chart_html, TIMED, "a timeline: -o FILE.html or FILE.svg"},
    {"chart", "svg", "svg", export_chart_svg, TIMED, NULL},
    {"diff", "text", "", export_diff,
     SELECTS | TAKES_ROOT | TAKES_CLOCK | TAKES_ALL | TAKES_BASELINE,
     "what changed between two traces"},
    {"funcs", "text", "", export_funcs, TIMED | TAKES_OFF_CPU, "each function's calls and time"},
    {"funcs", "json", "", export_funcs_json, TIMED | TAKES_OFF_CPU, NULL},
    {"hist", "text", "", export_hist, TAKES_EVENT | TAKES_INSTANCE | TAKES_CLOCK | TAKES_ELF,
     "the histograms that triggers made"},
    {0},
};

static bool has_word(const char *list, const char *word)
{
    for (size_t size; (size = strcspn(list, " ")) != 0; list += size + (list[size] == ' ')) {
        if (strlen(word) == size && strncasecmp(list, word, size) == 0) {
            return true;
        }
    }
    return false;
}

static const struct view *find(const char *command, const char *word, bool by_extension)
{
    struct buffer choices = {0};

    for (const struct view *view = views; view->command != NULL; view++) {
        if (strcmp(view->command, command) != 0) {
            continue;
        }
        if (has_word(by_extension ? view->extensions : view->format, word)) {
            buffer_free(&choices);
            return view;
        }
        put_format(&choices, " %s%s", by_extension ? "." : "", view->format);
    }
    report(by_extension ? "no format has the extension '.%s'; the choices are%s"
                        : "there is no format '%s'; the choices are%s",
           word, buffer_text(&choices));
    buffer_free(&choices);
    return NULL;
}

const struct view *view_of_command(const char *command)
{
    const struct view *view = views;

    while (view->command != NULL && strcmp(view->command, command) != 0) {
        view++;
    }
    return view->command != NULL ? view : NULL;
}

const struct view *view_named(const char *command, const char *format)
{
    return find(command, format, false);
}

const struct view *view_for_path(const struct view *fallback, const char *path)
{
    const char *const dot = strrchr(path, '.');

    return dot == NULL || strchr(dot, '/') != NULL || *fallback->extensions == '\0'
               ? fallback
               : find(fallback->command, dot + 1, true);
}
