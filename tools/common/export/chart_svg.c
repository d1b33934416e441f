/* The chart as a still picture. */
#include <inttypes.h>

#include "chart.h"
#include "common/base/words.h"

#define WIDTH 1100
#define LEFT 190
#define PLOT (WIDTH - LEFT - 14)
#define ROW 18
#define THIN_ROW 12
#define THREADS 12U
#define FLAME_DEPTH 48U
#define HEADING 22
#define CHARACTER 6.7 /* of an 11-pixel monospace font */

struct scale {
    uint64_t start;
    uint64_t end;
    const char *unit; /* NULL for nanoseconds */
};

static double place(const struct scale *scale, uint64_t time)
{
    const uint64_t length = MAX(scale->end - scale->start, 1);

    return LEFT + PLOT * (double)(MIN(MAX(time, scale->start), scale->end) - scale->start) /
                      (double)length;
}

/* Writes as much of `text` as fits, cut between whole characters. */
static void put_label(struct buffer *out, double x, int y, const char *text, double room)
{
    struct buffer part = {0};

    for (size_t characters = 0; *text != '\0'; text++) {
        characters += (*text & 0xc0) != 0x80;
        if ((double)characters * CHARACTER > room) {
            break;
        }
        put_char(&part, *text);
    }
    if (*text != '\0' && part.size >= 4) {
        while ((part.data[--part.size] & 0xc0) == 0x80) {
        }
        put_text(&part, "\xe2\x80\xa6"); /* an ellipsis */
    }
    if (part.size >= 4 || (*text == '\0' && part.size != 0)) {
        put_format(out, "<text x=\"%.1f\" y=\"%d\">", x, y);
        put_xml(out, buffer_text(&part));
        put_text(out, "</text>\n");
    }
    buffer_free(&part);
}

static void put_box(struct buffer *out, const struct scale *scale, const struct box *box, int y,
                    int height)
{
    const struct chart_name *const name = box->shape->name;
    const enum box_style style = box->shape->style;
    const double x = place(scale, box->start);
    const double width =
        MAX(place(scale, box->end) - x, style == BOX_LOST || style == BOX_ALARM ? 3 : 0.5);

    /* Merged boxes are as high as the share of the time that they fill. */
    const double filled =
        box->count > 1 && style == BOX_PLAIN
            ? MAX((height - 2) * percent_of(box->covered, box->end - box->start) / 100, 2)
            : height - 2;
    put_format(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"", x,
               y + height - 1 - filled, width, filled);
    if (style == BOX_LOST || style == BOX_ALARM || style == BOX_UNKNOWN) {
        put_text(out, style == BOX_UNKNOWN ? "url(#unknown)\"" : "#e5484d\"");
    } else {
        put_format(out, "hsl(%u,62%%,%d%%)\"", name->hue, width < 3 ? 52 : 72);
    }
    if (style == BOX_CUT) {
        put_text(out, " fill-opacity=\".35\" stroke=\"#777\" stroke-dasharray=\"3 2\"");
    }
    if (width < 3) {
        put_text(out, "/>\n");
        return;
    }
    put_text(out, "><title>");
    if (box->count > 1) {
        put_format(out, "%" PRIu64 " boxes, the longest ", box->count);
    }
    put_xml(out, name->title);
    if (scale->unit != NULL) {
        put_format(out, ": %" PRIu64 " %s", box->end - box->start, scale->unit);
    } else if (box->count == 1 && style != BOX_LOST && style != BOX_ALARM) {
        put_text(out, style == BOX_CUT ? ": at least " : ": ");
        put_duration(out, box->end - box->start);
    }
    put_text(out, "</title></rect>\n");
    if (box->count == 1 && style != BOX_UNKNOWN) {
        put_label(out, x + 3, y + height / 2 + 4, name->title, width - 5);
    }
}

static void put_axis(struct buffer *out, const struct scale *scale, int y)
{
    const uint64_t length = scale->end - scale->start;
    uint64_t step = 1;

    for (size_t i = 0; step <= length / 9; i++) {
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    }
    for (uint64_t i = scale->start / step + (scale->start % step != 0);
         i <= scale->end / step && i != UINT64_MAX; i++) {
        const double x = place(scale, i * step);

        put_format(out, "<path d=\"M%.1f %dv14\" stroke=\"#999\"/>", x, y);
        if (x < WIDTH - 80) {
            put_format(out, "<text x=\"%.1f\" y=\"%d\" fill=\"#555\">", x + 3, y + 10);
            put_duration(out, i * step);
            put_text(out, "</text>\n");
        }
    }
}

static int put_group(struct buffer *out, const struct chart *chart,
                     const struct group_of_rows *group, int y)
{
    const bool flame = group->section >= SECTION_ON_CPU;
    const struct scale scale = {flame ? 0 : chart->start,
                                flame ? chart->flame_sizes[group->section] : chart->end,
                                chart->flame_units[group->section]};

    for (size_t i = 0; i < MIN(group->rows.count, FLAME_DEPTH); i++) {
        const struct row *const row = group->rows.items[i];
        const int height = group->section == SECTION_CPUS && i != 0 ? THIN_ROW : ROW;
        struct box box = {0};

        put_format(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f3f4f6\"/>\n",
                   LEFT, y + 1, PLOT, height - 2);
        if (i == 0 || group->rows.items[i - 1]->kind != row->kind) {
            put_label(out, i == 0 ? 18 : 30, y + height / 2 + 4,
                      i == 0 ? group->title : row_labels[row->kind], LEFT - 32);
        }
        for (size_t offset = 0; offset < row->packed.size;) {
            chart_unpack(chart, row, &offset, &box);
            put_box(out, &scale, &box, y, height);
        }
        y += height;
    }
    return y;
}

static int put_groups(struct buffer *out, struct chart *chart, int y)
{
    enum section section = SECTIONS;
    size_t threads = 0;

    ARRAY_FOR (item, chart->groups) {
        const struct group_of_rows *const group = *item;

        if (group->rows.count == 0 || (group->section == SECTION_THREADS && threads++ >= THREADS)) {
            continue;
        }
        if (section != group->section) {
            section = group->section;
            put_format(out, "<text x=\"10\" y=\"%d\" font-weight=\"bold\">%s</text>\n",
                       y + HEADING - 6, section_titles[section]);
            y += HEADING;
        }
        y = put_group(out, chart, group, y);
    }
    if (threads > THREADS) {
        put_format(&chart->remarks,
                   "the %u busiest of %zu threads have rows; --thread picks others\n", THREADS,
                   threads);
    }
    return y;
}

void export_chart_svg(struct export_job *job)
{
    struct buffer body = {0};
    struct chart chart;
    int y = 30;

    chart_build(&chart, job, true);
    put_text(&body,
             "<pattern id=\"unknown\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
             "<path d=\"M0 6l6-6\" stroke=\"#bbb\"/></pattern>\n"
             "<text x=\"10\" y=\"20\" font-size=\"13\" font-weight=\"bold\">");
    put_xml(&body, buffer_text(&chart.title));
    put_text(&body, "</text>\n");
    put_axis(&body, &(struct scale){chart.start, chart.end, NULL}, y);
    y = put_groups(&body, &chart, y);
    put_char(&chart.remarks, '\0');
    for (char *rest = chart.remarks.data; *rest != '\0';) {
        y += ROW;
        put_label(&body, 10, y, take_until(&rest, '\n'), WIDTH - 20);
    }
    put_format(&job->out,
               "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
               "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"11\">\n"
               "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n%s</svg>\n",
               WIDTH, y + 10, WIDTH, y + 10, buffer_text(&body));
    buffer_free(&body);
    chart_free(&chart);
}
