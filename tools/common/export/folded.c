/* Flame graph input: a line per call path with its self time or, with no exits, its calls. */
#include "common/analysis/call_tree.h"
#include "views.h"

struct folded {
    struct timeline timeline;
    struct call_tree tree;
    struct buffer scratch;
    bool counts_entries;
};

static void on_begin(void *context, struct span *span, const struct trace_event *event)
{
    (void)event;
    call_tree_begin(&((struct folded *)context)->tree, span);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    (void)context;
    call_tree_end(span, end);
}

static void on_point(void *context, const struct point *point)
{
    struct folded *const folded = context;
    const struct trace_event *const event = point->event;
    const struct field *const caller = event->schema->attributes[ATTRIBUTE_CALLER];

    if (!folded->counts_entries || event->schema->role != ROLE_FUNCTION) {
        return;
    }
    struct call_node *node = call_tree_child(&folded->tree, NULL, point->thread->name);
    if (caller != NULL) {
        folded->scratch.size = 0;
        put_field(&folded->scratch, event, caller);
        node = call_tree_child(&folded->tree, node, buffer_text(&folded->scratch));
    }
    call_tree_child(&folded->tree, node, event_label(event, &folded->scratch))->self++;
}

static void put_path(struct buffer *out, const struct call_node *node)
{
    if (node->parent != NULL) {
        put_path(out, node->parent);
        put_char(out, ';');
    }
    for (const char *at = node->name; *at != '\0'; at++) {
        put_char(out, (char)(*at != ';' ? *at : ':'));
    }
}

void export_folded(struct export_job *job)
{
    static const struct timeline_view view = {on_begin, on_end, NULL, on_point};
    struct folded folded = {
        .counts_entries = !trace_has(job->trace, job->selection, ROLE_BEGIN, KIND_CALL),
    };

    export_timeline(job, &folded.timeline, &view, &folded);
    ARRAY_FOR (node, folded.tree.nodes) {
        if ((*node)->self != 0 && export_flush(job)) {
            put_path(&job->out, *node);
            put_char(&job->out, ' ');
            put_decimal(&job->out, (*node)->self);
            put_char(&job->out, '\n');
        }
    }
    explain_missing_calls(job);
    timeline_free(&folded.timeline);
    call_tree_free(&folded.tree);
    buffer_free(&folded.scratch);
}
