#include "chart.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/read/diagnosis.h"
#include "text_line.h"

#define STAGE_DEPTHS 3U
#define FLAME_DEPTHS 48U
#define NAME_LIMIT 20000U

enum {
    CPU_RUNNING,
    CPU_INTERRUPTS,
    CPU_LOSSES,
    CPU_ROWS
};
enum {
    THREAD_RUNNING,
    THREAD_SYSCALLS,
    THREAD_LOCKS,
    THREAD_SPANS,
    THREAD_ROWS
};

struct builder {
    struct timeline timeline;
    struct chart *chart;
    struct call_tree tree;
    struct buffer scratch;
    size_t box_limit;
    size_t boxes;
    struct row *stages[STAGE_DEPTHS];
    struct row **cpus;  /* CPU_ROWS each */
    struct map threads; /* by index: THREAD_ROWS each */
    uint64_t last_time;
};

static struct chart_name *name_for(struct chart *chart, const char *text)
{
    if (chart->names.count == NAME_LIMIT && text_map_find(&chart->names.map, text) == NULL) {
        return chart->names.items[0];
    }
    struct chart_name *const name = TEXT_MAP_ITEM(chart->names, text);
    name->hue = 25 + (uint32_t)(hash_bytes(0, text, strlen(text)) % 300); /* red is for losses */
    return name;
}

static struct row *new_row(struct chart *chart, const char *label, const char *suffix, bool thin)
{
    struct row *const row = alloc_zeroed(1, sizeof(*row));
    struct buffer text = {0};

    put_format(&text, "%s%s", label, suffix);
    row->label = text.data;
    row->thin = thin;
    ARRAY_PUSH(chart->all_rows, row);
    return row;
}

static bool absorb(struct box *last, const struct box *box, uint64_t grain)
{
    if (box->start < last->start || MAX(box->end, last->end) - last->start >= grain) {
        return false;
    }
    if (box->longest > last->longest) {
        last->longest = box->longest;
        last->name = box->name;
    }
    last->end = MAX(last->end, box->end);
    last->covered += box->covered;
    last->count += box->count;
    last->style = MAX(last->style, box->style);
    return true;
}

static void coarsen(struct builder *builder)
{
    struct chart *const chart = builder->chart;

    while (builder->boxes > builder->box_limit / 4 * 3 && chart->grain < UINT64_MAX / 2) {
        chart->grain += chart->grain / 2 + 1;
        builder->boxes = 0;
        ARRAY_FOR (row, chart->all_rows) {
            struct box *const boxes = (*row)->boxes.items;
            size_t kept = 0;

            for (size_t i = 0; i < (*row)->boxes.count; i++) {
                if (kept == 0 || !absorb(&boxes[kept - 1], &boxes[i], chart->grain)) {
                    boxes[kept++] = boxes[i];
                }
            }
            (*row)->boxes.count = kept;
            builder->boxes += kept;
        }
    }
    builder->box_limit = MAX(builder->box_limit, builder->boxes / 2 * 3);
}

static void add_box(struct builder *builder, struct row *row, uint64_t start, uint64_t end,
                    const char *name, enum box_style style)
{
    const struct box box = {start, end,  name_for(builder->chart, name), end - start, end - start,
                            1,     style};

    if (row->boxes.count == 0 ||
        !absorb(&row->boxes.items[row->boxes.count - 1], &box, builder->chart->grain)) {
        ARRAY_PUSH(row->boxes, box);
        if (++builder->boxes > builder->box_limit) {
            coarsen(builder);
        }
    }
}

static void add_thread_box(struct builder *builder, const struct thread *thread, size_t which,
                           uint64_t start, uint64_t end, const char *name, enum box_style style)
{
    struct row **const rows = map_get(&builder->threads, thread->index);

    if (rows != NULL) {
        add_box(builder, rows[which], start, end, name, style);
    }
}

static void on_begin(void *context, struct span *span, const struct trace_event *event)
{
    (void)event;
    call_tree_begin(&((struct builder *)context)->tree, span);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct builder *const builder = context;
    const enum box_style style = end->cut != NULL ? BOX_CUT : BOX_PLAIN;
    const enum span_kind kind = span->schema->kind;
    const char *const title = span_title(span, &builder->scratch);

    call_tree_end(span, end);
    if (kind == KIND_STAGE && span->depth < STAGE_DEPTHS) {
        add_box(builder, builder->stages[span->depth], span->start, end->time, title, style);
    } else if (kind == KIND_INTERRUPT && span->depth == 0) {
        add_box(builder, builder->cpus[span->cpu * CPU_ROWS + CPU_INTERRUPTS], span->start,
                end->time, title, style);
    } else if (kind == KIND_SYSCALL || kind == KIND_LOCK ||
               (kind == KIND_SPAN && span->depth == 0)) {
        add_thread_box(builder, span->thread,
                       kind == KIND_SYSCALL ? THREAD_SYSCALLS
                       : kind == KIND_LOCK  ? THREAD_LOCKS
                                            : THREAD_SPANS,
                       span->start, end->time, title, style);
    }
}

static const char *thread_title(struct builder *builder, const struct thread *thread)
{
    builder->scratch.size = 0;
    put_text(&builder->scratch, thread->name);
    if (thread->tid != 0) {
        put_char(&builder->scratch, '-');
        put_decimal(&builder->scratch, thread->id);
    }
    return buffer_text(&builder->scratch);
}

static void on_handover(void *context, const struct handover *handover)
{
    struct builder *const builder = context;
    const struct thread *const thread = handover->previous;

    if (thread->tid != 0 && !thread->unknown) {
        const char *const title = thread_title(builder, thread);

        add_box(builder, builder->cpus[handover->cpu * CPU_ROWS + CPU_RUNNING], handover->since,
                handover->time, title, BOX_PLAIN);
        add_thread_box(builder, thread, THREAD_RUNNING, handover->since, handover->time, title,
                       BOX_PLAIN);
    }
}

static void on_point(void *context, const struct point *point)
{
    struct builder *const builder = context;
    const struct trace_event *const event = point->event;

    if (event->schema->role == ROLE_LOST) {
        builder->scratch.size = 0;
        put_field(&builder->scratch, event, &event->schema->fields.items[0]);
        put_text(&builder->scratch, " events lost");
        add_box(builder, builder->cpus[event->cpu * CPU_ROWS + CPU_LOSSES], event->time,
                MAX(event->time, MIN(event->until, builder->last_time)),
                buffer_text(&builder->scratch), BOX_LOST);
    }
}

static void show_row(struct section *section, struct row *row)
{
    if (row->boxes.count != 0) {
        ARRAY_PUSH(section->rows, row);
    }
}

struct ranked_thread {
    const struct thread *thread;
    uint64_t running;
};

static int by_activity(const void *left, const void *right)
{
    const struct ranked_thread *const a = left;
    const struct ranked_thread *const b = right;

    return a->running != b->running ? COMPARE(b->running, a->running)
                                    : COMPARE(a->thread->index, b->thread->index);
}

/* A first reading finds the busiest threads, so that only those get rows. */
static void choose_threads(struct builder *builder, struct export_job *job, size_t limit)
{
    static const char *const suffixes[THREAD_ROWS] = {"", " syscalls", " lock waits", " spans"};
    ARRAY(struct ranked_thread) ranked = {0};
    struct profile profile;

    export_profile(job, &profile);
    ARRAY_FOR (thread, profile.timeline.threads.all) {
        const struct thread_profile *const sums = (*thread)->view;

        if (!(*thread)->unknown && ((*thread)->tid != 0 || !job->trace->has_threads)) {
            ARRAY_PUSH(ranked, (struct ranked_thread){*thread, sums != NULL ? sums->running : 0});
        }
    }
    ARRAY_SORT(ranked, by_activity);
    for (size_t i = 0; i < MIN(limit, ranked.count); i++) {
        struct row **const rows = alloc_zeroed(THREAD_ROWS, sizeof(struct row *));

        for (size_t row = 0; row < THREAD_ROWS; row++) {
            rows[row] = new_row(builder->chart, thread_title(builder, ranked.items[i].thread),
                                suffixes[row], false);
        }
        map_put(&builder->threads, ranked.items[i].thread->index, rows);
    }
    if (ranked.count > limit) {
        put_format(&builder->chart->remarks,
                   "the %zu busiest of %zu threads have rows; --thread picks others\n", limit,
                   ranked.count);
    }
    builder->last_time = profile.timeline.last_time;
    free(ranked.items);
    profile_free(&profile);
}

/* Paths too narrow to be seen at any zoom are left out; their time stays in their callers. */
static void add_flame_graph(struct builder *builder, size_t box_limit)
{
    struct section *const section = &builder->chart->sections[SECTION_FLAME];
    struct row *rows[FLAME_DEPTHS];
    uint64_t least = 1;

    section->end = call_tree_lay_out(&builder->tree);
    for (size_t count = SIZE_MAX; count > box_limit && least != 0;
         least *= count > box_limit ? 2 : 1) {
        count = 0;
        ARRAY_FOR (node, builder->tree.nodes) {
            count += (*node)->total >= least;
        }
    }
    for (size_t depth = 0; depth < FLAME_DEPTHS; depth++) {
        rows[depth] = new_row(builder->chart, depth == 0 ? "thread" : "", "", false);
    }
    ARRAY_FOR (item, builder->tree.nodes) {
        const struct call_node *const node = *item;

        if (node->total >= least && node->depth <= FLAME_DEPTHS) {
            ARRAY_PUSH(rows[node->depth - 1]->boxes,
                       (struct box){node->offset, node->offset + node->total,
                                    name_for(builder->chart, node->name), node->total, node->total,
                                    1, BOX_PLAIN});
        }
    }
    for (size_t depth = 0; depth < FLAME_DEPTHS; depth++) {
        show_row(section, rows[depth]);
    }
}

static void make_rows(struct builder *builder, uint32_t cpus)
{
    static const char *const suffixes[CPU_ROWS] = {"", " interrupts", " losses"};

    for (size_t depth = 0; depth < STAGE_DEPTHS; depth++) {
        builder->stages[depth] = new_row(builder->chart, depth == 0 ? "stages" : "", "", false);
    }
    builder->cpus = alloc_zeroed(cpus * CPU_ROWS, sizeof(struct row *));
    for (uint32_t i = 0; i < cpus * CPU_ROWS; i++) {
        builder->scratch.size = 0;
        put_format(&builder->scratch, "CPU %u", i / CPU_ROWS);
        builder->cpus[i] = new_row(builder->chart, builder->scratch.data, suffixes[i % CPU_ROWS],
                                   i % CPU_ROWS != CPU_RUNNING);
    }
}

static void arrange(struct builder *builder, uint32_t cpus)
{
    static const char *const titles[SECTIONS] = {"Init stages", "CPUs", "Threads",
                                                 "Flame graph: time in each call path"};
    struct section *const sections = builder->chart->sections;

    for (size_t i = 0; i < SECTIONS; i++) {
        sections[i].title = titles[i];
        sections[i].start = i != SECTION_FLAME ? builder->timeline.first_time : 0;
        sections[i].end = builder->timeline.last_time;
    }
    for (size_t depth = 0; depth < STAGE_DEPTHS; depth++) {
        show_row(&sections[SECTION_STAGES], builder->stages[depth]);
    }
    for (uint32_t i = 0; i < cpus * CPU_ROWS; i++) {
        if (builder->cpus[i]->boxes.count != 0 || i % CPU_ROWS == CPU_RUNNING) {
            ARRAY_PUSH(sections[SECTION_CPUS].rows, builder->cpus[i]);
        }
    }
    ARRAY_FOR (thread, builder->timeline.threads.all) {
        struct row **const rows = map_get(&builder->threads, (*thread)->index);

        for (size_t row = 0; rows != NULL && row < THREAD_ROWS; row++) {
            show_row(&sections[SECTION_THREADS], rows[row]);
        }
    }
}

void chart_build(struct chart *chart, struct export_job *job, struct chart_limits limits)
{
    static const struct timeline_view view = {on_begin, on_end, on_handover, on_point};
    const struct trace *const trace = job->trace;
    const uint32_t cpus = MAX(trace->cpus, 1);
    struct builder builder = {.chart = chart, .box_limit = limits.boxes};

    *chart = (struct chart){0};
    name_for(chart, "(other)");
    choose_threads(&builder, job, limits.threads);
    make_rows(&builder, cpus);
    export_timeline(job, &builder.timeline, &view, &builder);
    arrange(&builder, cpus);
    add_flame_graph(&builder, limits.boxes / 4);
    put_timeline_summary(&chart->title, &builder.timeline);
    if (chart->grain != 0) {
        put_text(&chart->remarks, "slices within ");
        put_duration(&chart->remarks, chart->grain);
        put_text(&chart->remarks, " are merged; --from and --to chart a part in full\n");
    }
    put_diagnosis(&chart->remarks, trace);
    timeline_free(&builder.timeline);
    call_tree_free(&builder.tree);
    map_clear(&builder.threads, free);
    buffer_free(&builder.scratch);
    free(builder.cpus);
}

void chart_free(struct chart *chart)
{
    ARRAY_FOR (row, chart->all_rows) {
        free((*row)->boxes.items);
        free((*row)->label);
        free(*row);
    }
    for (size_t i = 0; i < SECTIONS; i++) {
        free(chart->sections[i].rows.items);
    }
    text_map_clear(&chart->names.map);
    free(chart->all_rows.items);
    buffer_free(&chart->title);
    buffer_free(&chart->remarks);
}
