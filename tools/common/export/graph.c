/* ftrace's function_graph layout. A call's line waits until it is known whether it has callees. */
#include <stdlib.h>

#include "text_line.h"
#include "views.h"

#define DURATION_WIDTH 14U

struct graph_cpu {
    const struct thread *thread; /* of the last line */
    uint64_t waiting;            /* the number of the span whose line waits, or 0 */
    uint32_t depth;
    struct buffer call; /* "name(arguments)" */
};

struct graph {
    struct timeline timeline;
    struct buffer *out;
    struct graph_cpu *cpus;
    int cpu_width;
};

static void start_line(struct graph *graph, uint32_t cpu, const char *duration, uint32_t depth)
{
    put_padded(graph->out, cpu, (size_t)graph->cpu_width, ' ');
    put_text(graph->out, ") ");
    const size_t start = graph->out->size;
    put_text(graph->out, duration);
    put_blanks_to(graph->out, start + DURATION_WIDTH);
    put_char(graph->out, '|');
    put_repeated(graph->out, ' ', 2 + 2 * (size_t)depth);
}

static void release(struct graph *graph, uint32_t index)
{
    struct graph_cpu *const cpu = &graph->cpus[index];

    if (cpu->waiting != 0) {
        start_line(graph, index, "", cpu->depth);
        put_bytes(graph->out, cpu->call.data, cpu->call.size);
        put_text(graph->out, " {\n");
        cpu->waiting = 0;
    }
}

/* Makes way for a line of `thread`, whose `marks` hold the CPU of its last line. */
static void arrive(struct graph *graph, uint32_t index, struct thread *thread)
{
    struct graph_cpu *const cpu = &graph->cpus[index];

    release(graph, thread->marks);
    release(graph, index);
    thread->marks = index;
    if (cpu->thread != NULL && cpu->thread != thread) {
        static const char rule[] = " ------------------------------------------\n";

        put_format(graph->out, "%s%*u)  %s-", rule, graph->cpu_width, index,
                   cpu->thread->tid != 0 ? cpu->thread->name : "<idle>");
        put_id(graph->out, cpu->thread->id);
        put_format(graph->out, "  =>  %s-", thread->tid != 0 ? thread->name : "<idle>");
        put_id(graph->out, thread->id);
        put_format(graph->out, "\n%s\n", rule);
    }
    cpu->thread = thread;
}

static bool is_detail(const struct schema *schema, const struct field *field)
{
    return field != schema->attributes[ATTRIBUTE_LABEL] &&
           field != schema->attributes[ATTRIBUTE_DEPTH];
}

static uint32_t open_calls(const struct thread *thread)
{
    const struct span *call = innermost(thread, LANE_CALLS);

    call = call == NULL || call->selected ? call : call->shown_parent;
    return call != NULL ? call->level + 1 : 0;
}

static void put_comment(struct graph *graph, struct thread *thread, const struct trace_event *event)
{
    arrive(graph, event->cpu, thread);
    start_line(graph, event->cpu, "", open_calls(thread));
    put_text(graph->out, "/* ");
    put_event_body(graph->out, event);
    put_text(graph->out, " */\n");
}

static void put_other_span(struct graph *graph, const struct trace_event *event, const char *arrow)
{
    struct thread *const thread = graph->timeline.cpus[event->cpu].current;

    if (event->schema->kind == KIND_INTERRUPT) {
        arrive(graph, event->cpu, thread);
        start_line(graph, event->cpu, arrow, 0);
        graph->out->size -= 2;
        put_char(graph->out, '\n');
    }
    put_comment(graph, thread, event);
}

static void on_begin(void *context, struct span *span, const struct trace_event *event)
{
    struct graph *const graph = context;
    struct graph_cpu *const cpu = &graph->cpus[event->cpu];
    struct buffer *const call = &cpu->call;
    const char *separator = "";

    if (span->schema->kind != KIND_CALL) {
        if (span->start.time == span->shown_start) {
            put_other_span(graph, event, "  ==========>");
        }
        return;
    }
    arrive(graph, event->cpu, span->thread);
    call->size = 0;
    put_text(call, span->label);
    put_char(call, '(');
    ARRAY_FOR (field, event->schema->shown) {
        if (is_detail(event->schema, *field)) {
            put_format(call, "%s%s=", separator, (*field)->name);
            put_field(call, event, *field);
            separator = ", ";
        }
    }
    put_char(call, ')');
    cpu->waiting = span->number;
    cpu->depth = span->level;
}

/* Microseconds in at most 7 digits, after ftrace's mark for how long that is. */
static void format_duration(struct buffer *text, uint64_t nanoseconds)
{
    static const char marks[] = " +!#*@$";
    const uint64_t whole = nanoseconds / 1000;
    uint64_t fraction = nanoseconds % 1000;
    size_t decimals = 3;
    size_t mark = 0;

    for (uint64_t limit = 10000; marks[mark + 1] != '\0' && nanoseconds > limit; limit *= 10) {
        mark++;
    }
    for (uint64_t limit = 10000; decimals > 0 && whole >= limit; limit *= 10) {
        fraction /= 10;
        decimals--;
    }
    text->size = 0;
    put_char(text, marks[mark]);
    put_char(text, ' ');
    put_decimal(text, whole);
    if (decimals != 0) {
        put_char(text, '.');
        put_padded(text, fraction, decimals, '0');
    }
    put_text(text, " us");
}

static void put_results(struct buffer *out, const struct trace_event *event, const char *name)
{
    ARRAY_FOR (field, event->schema->shown) {
        if (is_detail(event->schema, *field)) {
            const int64_t value = (int64_t)event_number(event, *field);

            put_format(out, " /* %s%s= ", name, *name != '\0' ? " " : "");
            if (value < 0 && value > -4096) {
                put_signed(out, value);
            } else {
                put_field(out, event, *field);
            }
            put_text(out, " */");
        }
    }
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct graph *const graph = context;
    struct buffer *const duration = &graph->timeline.scratch;
    const uint32_t index = end->event != NULL ? end->event->cpu : span->thread->marks;
    struct graph_cpu *const cpu = &graph->cpus[index];
    const bool leaf = cpu->waiting == span->number;

    if (span->schema->kind != KIND_CALL) {
        if (end->event != NULL) {
            put_other_span(graph, end->event, "  <==========");
        }
        return;
    }
    if (end->event == NULL) {
        arrive(graph, index, span->thread);
        start_line(graph, index, "", span->level);
        put_format(graph->out, "} /* %s: %s%s */\n", span->label,
                   end->cut != NULL ? "cut, " : "goes on", end->cut != NULL ? end->cut : "");
        return;
    }
    if (leaf) {
        cpu->waiting = 0;
    }
    arrive(graph, index, span->thread);
    format_duration(duration, end->total);
    start_line(graph, index, buffer_text(duration), span->level);
    if (leaf) {
        put_bytes(graph->out, cpu->call.data, cpu->call.size);
    }
    put_char(graph->out, leaf ? ';' : '}');
    put_results(graph->out, end->event, leaf ? "" : span->label);
    put_char(graph->out, '\n');
}

static void on_point(void *context, const struct point *point)
{
    struct graph *const graph = context;
    const struct trace_event *const event = point->event;
    struct text_style style = {0};

    if (event->schema->role == ROLE_LOST) {
        release(graph, event->cpu);
        put_event_line(graph->out, &style, event);
    } else if (event->schema->role == ROLE_END && event->schema->kind == KIND_CALL) {
        if (graph->timeline.selection->roots.count != 0) {
            return;
        }
        arrive(graph, event->cpu, point->thread);
        start_line(graph, event->cpu, "", open_calls(point->thread));
        put_format(graph->out, "} /* %s */\n", event_label(event, &graph->timeline.scratch));
    } else {
        put_comment(graph, point->thread, event);
    }
}

void export_graph(struct export_job *job)
{
    static const struct timeline_view view = {
        .begin = on_begin, .end = on_end, .point = on_point, .nests_points = true};
    const uint32_t cpus = job->trace->cpus;
    struct graph graph = {
        .out = &job->out,
        .cpus = alloc_zeroed(cpus, sizeof(*graph.cpus)),
        .cpu_width = cpus > 10 ? 3 : 2,
    };

    put_text(&job->out, "# tracer: function_graph\n#\n"
                        "# CPU  DURATION                  FUNCTION CALLS\n"
                        "# |     |   |                     |   |   |   |\n");
    export_timeline(job, &graph.timeline, &view, &graph);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        buffer_free(&graph.cpus[cpu].call);
    }
    explain_missing_calls(job);
    timeline_free(&graph.timeline);
    free(graph.cpus);
}
