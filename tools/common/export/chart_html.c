/* The chart as one page: chart.html, with the boxes as JSON where its marker stands. */
#include "chart.h"

#define MARKER "CHART_DATA"

__asm__(".pushsection .rodata\n"
        "chart_page: .incbin \"tools/common/export/chart.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char chart_page[] __attribute__((visibility("hidden")));

/* A box is its distance from the last start, length, name, count and style, and percent empty. */
static void put_row(struct buffer *out, const struct row *row, uint64_t origin)
{
    put_text(out, "{\"label\":");
    put_json_text(out, row->label);
    put_format(out, ",\"thin\":%d,\"boxes\":[", row->thin);
    ARRAY_FOR (box, row->boxes) {
        const uint64_t length = box->end - box->start;

        put_text(out, box != row->boxes.items ? "," : "");
        put_signed(out, (int64_t)(box->start - origin));
        origin = box->start;
        const uint64_t numbers[] = {
            length, box->name->index, (uint64_t)(box->count - 1) * 3 + box->style,
            box->covered < length
                ? (uint64_t)(100.0 * (double)(length - box->covered) / (double)length)
                : 0};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            put_char(out, ',');
            put_decimal(out, numbers[i]);
        }
    }
    put_text(out, "]}\n");
}

static void put_names(struct buffer *out, const struct chart *chart)
{
    uint32_t count = 0;

    put_text(out, ",\"names\":[");
    ARRAY_FOR (row, chart->all_rows) {
        ARRAY_FOR (box, (*row)->boxes) {
            if (!box->name->used) {
                box->name->used = true;
                box->name->index = count++;
                put_text(out, count > 1 ? ",[" : "[");
                put_json_text(out, box->name->name);
                put_format(out, ",%u]", box->name->hue);
            }
        }
    }
    put_text(out, "]\n");
}

void export_chart_html(struct export_job *job)
{
    const char *const marker = strstr(chart_page, MARKER);
    struct buffer *const out = &job->out;
    struct chart chart;

    chart_build(&chart, job, (struct chart_limits){.boxes = 50000, .threads = 100});
    put_bytes(out, chart_page, (size_t)(marker - chart_page));
    put_text(out, "{\"title\":");
    put_json_text(out, buffer_text(&chart.title));
    put_text(out, ",\"remarks\":");
    put_json_text(out, buffer_text(&chart.remarks));
    put_names(out, &chart);
    put_text(out, ",\"sections\":[");
    for (size_t i = 0; i < SECTIONS; i++) {
        const struct section *const section = &chart.sections[i];

        put_format(out, "%s{\"title\":\"%s\",\"flame\":%d,\"start\":", i != 0 ? "," : "",
                   section->title, i == SECTION_FLAME);
        put_decimal(out, section->start);
        put_text(out, ",\"end\":");
        put_decimal(out, section->end);
        put_text(out, ",\"rows\":[");
        ARRAY_FOR (row, section->rows) {
            put_text(out, row != section->rows.items ? "," : "");
            put_row(out, *row, section->start);
        }
        put_text(out, "]}");
    }
    put_text(out, "]}");
    put_text(out, marker + strlen(MARKER));
    chart_free(&chart);
}
