/* The chart as a still picture. */
#include <sys/param.h>

#include "chart.h"
#include "common/base/words.h"

#define WIDTH 1100
#define LEFT 190
#define PLOT (WIDTH - LEFT - 14)
#define ROW 18
#define THIN_ROW 12
#define HEADING 22
#define CHARACTER 6.7 /* of an 11-pixel monospace font */

static double place(const struct section *section, uint64_t time)
{
    const uint64_t length = MAX(section->end - section->start, 1);

    return LEFT + PLOT * (double)(MIN(MAX(time, section->start), section->end) - section->start) /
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

static void put_box(struct buffer *out, const struct section *section, const struct box *box, int y,
                    int height)
{
    const double x = place(section, box->start);
    const double width = MAX(place(section, box->end) - x, 0.5);

    put_format(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"", x, y + 1,
               width, height - 2);
    if (box->style == BOX_LOST) {
        put_text(out, "#e5484d\"");
    } else {
        put_format(out, "hsl(%u,62%%,%d%%)\"", box->name->hue, width < 3 ? 52 : 72);
    }
    if (box->style == BOX_CUT) {
        put_text(out, " fill-opacity=\".35\" stroke=\"#777\" stroke-dasharray=\"3 2\"");
    }
    if (width < 3) {
        put_text(out, "/>\n");
        return;
    }
    put_text(out, "><title>");
    put_xml(out, box->name->name);
    put_text(out, ": ");
    put_duration(out, box->longest);
    put_text(out, box->style == BOX_CUT ? ", cut</title></rect>\n" : "</title></rect>\n");
    if (box->count == 1) {
        put_label(out, x + 3, y + height / 2 + 4, box->name->name, width - 5);
    }
}

static void put_axis(struct buffer *out, const struct section *section, int y)
{
    const uint64_t length = section->end - section->start;
    uint64_t step = 1;

    for (size_t i = 0; step <= length / 9; i++) {
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    }
    for (uint64_t i = section->start / step + (section->start % step != 0);
         i <= section->end / step && i != UINT64_MAX; i++) {
        const double x = place(section, i * step);

        put_format(out, "<path d=\"M%.1f %dv14\" stroke=\"#999\"/>", x, y);
        if (x < WIDTH - 80) {
            put_format(out, "<text x=\"%.1f\" y=\"%d\" fill=\"#555\">", x + 3, y + 10);
            put_duration(out, i * step);
            put_text(out, "</text>\n");
        }
    }
}

static int put_section(struct buffer *out, const struct section *section, int y)
{
    put_format(out, "<text x=\"10\" y=\"%d\" font-weight=\"bold\">%s</text>\n", y + HEADING - 6,
               section->title);
    y += HEADING;
    ARRAY_FOR (row, section->rows) {
        const int height = (*row)->thin ? THIN_ROW : ROW;

        put_format(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"#f3f4f6\"/>\n",
                   LEFT, y + 1, PLOT, height - 2);
        put_label(out, 18, y + height / 2 + 4, (*row)->label, LEFT - 20);
        ARRAY_FOR (box, (*row)->boxes) {
            put_box(out, section, box, y, height);
        }
        y += height;
    }
    return y;
}

void export_chart_svg(struct export_job *job)
{
    struct buffer body = {0};
    struct chart chart;
    int y = 30;

    chart_build(&chart, job, (struct chart_limits){.boxes = 4000, .threads = 12});
    put_text(&body, "<text x=\"10\" y=\"20\" font-size=\"13\" font-weight=\"bold\">");
    put_xml(&body, buffer_text(&chart.title));
    put_text(&body, "</text>\n");
    put_axis(&body, &chart.sections[SECTION_CPUS], y);
    for (size_t i = 0; i < SECTIONS; i++) {
        y = chart.sections[i].rows.count != 0 ? put_section(&body, &chart.sections[i], y) : y;
    }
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
