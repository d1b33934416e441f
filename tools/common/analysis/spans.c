#include "spans.h"

#include <stdlib.h>
#include <sys/param.h>

#define DEPTH_LIMIT 500U /* Perfetto drops what is deeper than 512 */
#define NO_DEPTH UINT64_MAX

static struct thread *owner(struct timeline *timeline, struct thread *thread,
                            const struct trace_event *event)
{
    return event->schema->kind == KIND_INTERRUPT ? timeline->cpus[event->cpu].idle : thread;
}

static uint64_t recorded_depth(const struct trace_event *event)
{
    return event->schema->attributes[ATTRIBUTE_DEPTH] != NULL
               ? event_attribute(event, ATTRIBUTE_DEPTH)
               : NO_DEPTH;
}

static void close_top(struct timeline *timeline, struct span_stack *stack, struct span_end end)
{
    struct span *const span = &stack->items[stack->count - 1];

    end.time = MAX(end.time, span->start + span->child_time);
    if (timeline->view->end != NULL) {
        timeline->view->end(timeline->context, span, &end);
    }
    if (--stack->count != 0) {
        span[-1].child_time += end.time - span->start;
    }
    span->thread->too_deep[span_lane(span->schema)] = 0;
    free(span->owned_label);
}

static inline void cut_down_to(struct timeline *timeline, struct span_stack *stack, size_t count,
                               uint64_t time, const char *why)
{
    while (stack->count > count) {
        close_top(timeline, stack, (struct span_end){.time = time, .cut = why});
    }
}

void spans_cut_all(struct timeline *timeline, struct span_stack *stack, uint64_t time,
                   const char *why)
{
    cut_down_to(timeline, stack, 0, time, why);
    free(stack->items);
    *stack = (struct span_stack){0};
}

void spans_doubt(struct timeline *timeline, struct span_stack *stack, uint64_t instances,
                 uint64_t time)
{
    for (size_t i = 0; i < stack->count; i++) {
        stack->items[i].instances &= ~instances;
        if (stack->items[i].instances == 0) {
            cut_down_to(timeline, stack, i, time, CUT_BY_LOSS);
        }
    }
}

/* Syscalls and lock waits never nest in their own kind, and calls say how deep they are. */
static size_t first_superseded(const struct span_stack *stack, const struct trace_event *event,
                               uint64_t depth)
{
    const enum span_kind kind = event->schema->kind;
    size_t first = stack->count;

    if (kind != KIND_SYSCALL && kind != KIND_LOCK && depth == NO_DEPTH) {
        return first;
    }
    for (size_t i = stack->count; i-- > 0;) {
        const struct span *const span = &stack->items[i];

        if (span->schema->kind != kind) {
            continue;
        }
        if (depth == NO_DEPTH) {
            return i;
        }
        if (span->buffer == event->buffer) {
            if (span->recorded_depth < depth || span->recorded_depth == NO_DEPTH) {
                break;
            }
            first = i;
        }
    }
    return first;
}

bool spans_begin(struct timeline *timeline, struct thread *thread, const struct trace_event *event)
{
    const enum lane lane = span_lane(event->schema);
    struct thread *const holder = owner(timeline, thread, event);
    struct span_stack *const stack = &holder->lanes[lane];
    const uint64_t depth = recorded_depth(event);

    cut_down_to(timeline, stack, first_superseded(stack, event, depth),
                MIN(thread->last_time, event->time), CUT_UNMATCHED);
    if (stack->count == DEPTH_LIMIT) {
        holder->too_deep[lane]++;
        return false;
    }
    const char *const label = event_label(event, &timeline->scratch);
    char *const owned =
        label == timeline->scratch.data ? alloc_text(label, timeline->scratch.size) : NULL;
    ARRAY_PUSH(*stack, (struct span){
                           .schema = event->schema,
                           .thread = holder,
                           .label = owned != NULL ? owned : label,
                           .owned_label = owned,
                           .label_value = event_attribute(event, ATTRIBUTE_LABEL),
                           .number = ++timeline->spans,
                           .start = event->time,
                           .child_time = 0,
                           .instances = instance_bit(event->buffer),
                           .recorded_depth = depth,
                           .buffer = event->buffer,
                           .cpu = event->cpu,
                           .depth = (uint32_t)stack->count,
                           .view = NULL,
                       });
    if (event->schema->kind == KIND_STAGE) {
        timeline->stage_owner = holder;
    }
    if (timeline->view->begin != NULL) {
        timeline->view->begin(timeline->context, &stack->items[stack->count - 1], event);
    }
    return true;
}

static bool has_label_of(struct timeline *timeline, const struct span *span,
                         const struct trace_event *event)
{
    const struct field *const begun = span->schema->attributes[ATTRIBUTE_LABEL];
    const struct field *const ended = event->schema->attributes[ATTRIBUTE_LABEL];

    if (begun == NULL || ended == NULL) {
        return true;
    }
    /* Nearly always, this saves looking the name up. */
    if (ended->type <= FIELD_SYMBOL && ended->type == begun->type && ended->names == begun->names &&
        event_number(event, ended) == span->label_value) {
        return true;
    }
    return strcmp(span->label, event_label(event, &timeline->scratch)) == 0;
}

static struct span *find_open(struct timeline *timeline, const struct span_stack *stack,
                              const struct trace_event *event)
{
    const uint64_t depth = recorded_depth(event);

    for (size_t i = stack->count; i-- > 0;) {
        struct span *const span = &stack->items[i];
        const bool other_depth = span->buffer == event->buffer && depth != NO_DEPTH &&
                                 span->recorded_depth != NO_DEPTH && span->recorded_depth != depth;

        if (span->schema->kind == event->schema->kind && !other_depth &&
            has_label_of(timeline, span, event)) {
            return span;
        }
    }
    return NULL;
}

bool spans_end(struct timeline *timeline, struct thread *thread, const struct trace_event *event)
{
    const enum lane lane = span_lane(event->schema);
    struct thread *const holder = owner(timeline, thread, event);
    struct span_stack *stack = &holder->lanes[lane];

    if (holder->too_deep[lane] != 0) {
        holder->too_deep[lane]--;
        return false;
    }
    const struct span *span = find_open(timeline, stack, event);
    /* The stage that sets up threads ends as another thread than it began. */
    if (span == NULL && event->schema->kind == KIND_STAGE && timeline->stage_owner != NULL) {
        stack = &timeline->stage_owner->lanes[lane];
        span = find_open(timeline, stack, event);
    }
    /* An instance that missed the begin may be seeing the end of a later span. */
    if (span == NULL || (span->instances & instance_bit(event->buffer)) == 0) {
        return false;
    }
    cut_down_to(timeline, stack, span->depth + 1, event->time, CUT_UNMATCHED);
    close_top(timeline, stack, (struct span_end){.time = event->time, .event = event});
    return true;
}

void spans_confirm(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event)
{
    struct span *const span = find_open(
        timeline, &owner(timeline, thread, event)->lanes[span_lane(event->schema)], event);

    if (span != NULL) {
        span->instances |= instance_bit(event->buffer);
    }
}

const char *span_title(const struct span *span, struct buffer *scratch)
{
    const enum span_kind kind = span->schema->kind;

    if (kind != KIND_INTERRUPT && kind != KIND_LOCK) {
        return span->label;
    }
    scratch->size = 0;
    put_text(scratch, kind == KIND_LOCK ? "lock wait (" : "IRQ (");
    put_text(scratch, span->label);
    put_char(scratch, ')');
    return buffer_text(scratch);
}

const char *point_title(const struct point *point, struct buffer *scratch)
{
    const struct schema *const schema = point->event->schema;

    if (point->unmatched) {
        return schema->short_name;
    }
    if (schema->role == ROLE_LOST || point->event->buffer == NULL) {
        return schema->name;
    }
    return event_label(point->event, scratch);
}
