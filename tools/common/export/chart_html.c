/* The chart as one page: chart.html, the chart as JSON with its rows in base64, and the script. */
#include "chart.h"

__asm__(".pushsection .rodata\n"
        "chart_page: .incbin \"tools/common/export/chart.html\"\n"
        ".byte 0\n"
        "chart_script: .incbin \"tools/common/export/chart_data.js\"\n"
        ".incbin \"tools/common/export/chart_draw.js\"\n"
        ".incbin \"tools/common/export/chart_input.js\"\n"
        ".byte 0\n"
        ".popsection");
extern const char chart_page[] __attribute__((visibility("hidden")));
extern const char chart_script[] __attribute__((visibility("hidden")));

static void put_base64(struct export_job *job, const struct buffer *bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

    put_char(&job->out, '"');
    for (size_t at = 0; at < bytes->size && export_flush(job); at += 3) {
        const size_t size = MIN(bytes->size - at, 3);
        uint32_t bits = 0;

        for (size_t i = 0; i < 3; i++) {
            bits = bits << 8 | (i < size ? (uint8_t)bytes->data[at + i] : 0U);
        }
        for (size_t i = 0; i <= size; i++) {
            put_char(&job->out, digits[bits >> (18 - 6 * i) & 63]);
        }
    }
    put_char(&job->out, '"');
}

static void put_member(struct buffer *out, const char *key, uint64_t value)
{
    put_format(out, ",\"%s\":", key);
    put_decimal(out, value);
}

static void put_name(struct buffer *out, const struct chart_name *name)
{
    const struct tally *const tally = name->tally;

    put_text(out, "{\"title\":");
    put_json_text(out, name->title);
    put_text(out, ",\"category\":");
    put_json_text(out, name->category);
    put_member(out, "hue", name->hue);
    put_member(out, "count", tally != NULL ? tally->calls : name->count);
    if (tally != NULL ? tally->time.total + tally->off_cpu.total != 0 : name->total != 0) {
        put_member(out, "total", tally != NULL ? tally->time.total : name->total);
        put_member(out, "longest", tally != NULL ? tally->time.longest : name->longest);
    }
    if (tally != NULL && tally->time.total != 0) {
        put_member(out, "self", tally->time.self);
        put_member(out, "cut", tally->cut);
    }
    if (tally != NULL && tally->off_cpu.total != 0) {
        put_member(out, "offCpu", tally->off_cpu.total);
    }
    if (name->sampled != NULL) {
        put_member(out, "samples", name->sampled->time.total);
        put_member(out, "selfSamples", name->sampled->time.self);
    }
    put_char(out, '}');
}

static void put_group(struct export_job *job, const struct group_of_rows *group)
{
    struct buffer *const out = &job->out;

    put_text(out, "\n{\"title\":");
    put_json_text(out, group->title);
    put_format(out, ",\"section\":%d,\"index\":%u,\"rows\":[", group->section, group->index);
    ARRAY_FOR (row, group->rows) {
        put_format(out, "%s{\"kind\":%d,\"label\":\"%s\"", row != group->rows.items ? "," : "",
                   (*row)->kind, row_labels[(*row)->kind]);
        put_member(out, "count", (*row)->count);
        put_text(out, ",\"packed\":");
        put_base64(job, &(*row)->packed);
        put_char(out, '}');
    }
    put_text(out, "]}");
}

static void put_data(struct export_job *job, struct chart *chart)
{
    struct buffer *const out = &job->out;

    put_text(out, "{\"title\":");
    put_json_text(out, buffer_text(&chart->title));
    put_text(out, ",\"remarks\":");
    put_json_text(out, buffer_text(&chart->remarks));
    put_member(out, "start", chart->start);
    put_member(out, "end", chart->end);
    put_text(out, ",\"sections\":[");
    for (size_t i = 0; i < SECTIONS; i++) {
        put_format(out, "%s{\"title\":\"%s\",\"unit\":\"%s\"", i != 0 ? "," : "", section_titles[i],
                   chart->flame_units[i] != NULL ? chart->flame_units[i] : "ns");
        put_member(out, "size", chart->flame_sizes[i]);
        put_char(out, '}');
    }
    put_text(out, "],\n\"names\":[");
    ARRAY_FOR (name, chart->names) {
        put_text(out, name != chart->names.items ? "," : "");
        put_name(out, *name);
        export_flush(job);
    }
    put_text(out, "],\n\"shapes\":[");
    ARRAY_FOR (shape, chart->shapes) {
        put_format(out, "%s[%u,%d,", shape != chart->shapes.items ? "," : "", (*shape)->name->index,
                   (*shape)->style);
        put_json_text(out, (*shape)->fields);
        put_char(out, ']');
        export_flush(job);
    }
    put_text(out, "],\n\"arrows\":");
    put_base64(job, &chart->arrows);
    put_text(out, ",\"groups\":[");
    ARRAY_FOR (group, chart->groups) {
        put_text(out, group != chart->groups.items ? "," : "");
        put_group(job, *group);
    }
    put_text(out, "]}");
}

void export_chart_html(struct export_job *job)
{
    struct chart chart;

    chart_build(&chart, job, false);
    put_text(&job->out, chart_page);
    put_text(&job->out, "<script id=\"data\" type=\"application/json\">");
    put_data(job, &chart);
    put_format(&job->out, "</script>\n<script>\n%s</script>\n", chart_script);
    chart_free(&chart);
}
