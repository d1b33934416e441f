/*
 * A span's life. It is measured whether or not it is selected, so that its parent's self time is
 * the same either way. One that began before the window is announced to the view only once it is
 * known to reach into it.
 */
#include <stdlib.h>

#include "parts.h"

struct function_name {
    char *name;
    uint32_t uses;
};

/* Two functions may share a name. The second to be called is NAME@FILE, or else NAME#2. */
const char *timeline_symbol_name(struct timeline *timeline, const struct symbol *symbol)
{
    const char *label = map_get(&timeline->functions, (uintptr_t)symbol);

    if (label != NULL) {
        return label;
    }
    struct function_name *name = TEXT_MAP_ITEM(timeline->function_names, symbol->name);
    if (name->uses++ != 0) {
        struct buffer *const text = &timeline->scratch;

        text->size = 0;
        put_format(text, "%s@%s", symbol->name, symbol->file != NULL ? symbol->file : "");
        if (symbol->file == NULL ||
            text_map_find(&timeline->function_names.map, text->data) != NULL) {
            text->size = 0;
            put_format(text, "%s#%u", symbol->name, name->uses);
        }
        name = TEXT_MAP_ITEM(timeline->function_names, text->data);
    }
    map_put(&timeline->functions, (uintptr_t)symbol, name->name);
    return name->name;
}

const char *timeline_label(struct timeline *timeline, const struct trace_event *event,
                           struct buffer *scratch)
{
    const struct field *const label = event->schema->attributes[ATTRIBUTE_LABEL];
    const struct symbol *const symbol =
        label != NULL && label->type == FIELD_SYMBOL ? event_symbol(event, label) : NULL;

    return symbol != NULL ? timeline_symbol_name(timeline, symbol) : event_label(event, scratch);
}

static void announce(struct timeline *timeline, struct span *span, const struct trace_event *event)
{
    if (span->announced) {
        return;
    }
    if (span->shown_parent != NULL) {
        announce(timeline, span->shown_parent, &span->shown_parent->begin);
    }
    span->announced = true;
    if (timeline->view->begin != NULL) {
        timeline->view->begin(timeline->context, span, event);
    }
}

void spans_announce(struct timeline *timeline, const struct thread *thread)
{
    for (size_t lane = 0; lane < LANE_INTERRUPTS; lane++) {
        struct span *span = innermost(thread, lane);

        span = span == NULL || span->selected ? span : span->shown_parent;
        if (span != NULL) {
            announce(timeline, span, &span->begin);
        }
    }
}

static void keep_begin(struct span *span, const struct trace_event *event)
{
    span->begin = *event;
    span->begin_thread = *event->thread;
    span->begin.thread = &span->begin_thread;
    span->begin_payload.size = 0;
    put_bytes(&span->begin_payload, event->payload, event->size);
    span->begin.payload = (const uint8_t *)span->begin_payload.data;
}

static bool is_within_depth(const struct timeline *timeline, const struct span *span)
{
    return timeline->selection->depth == 0 || span->call_level <= timeline->selection->depth;
}

static void select_span(struct timeline *timeline, struct span *span, const struct thread *thread)
{
    const struct globs *const roots = &timeline->selection->roots;
    struct span *const parent = span->parent;

    span->selected = thread->selected && timeline->cpus[span->cpu].selected &&
                     timeline->schema_selected[span->schema->index] &&
                     span->start.time <= timeline->to;
    if (span->lane == LANE_CALLS) {
        span->call_level = parent != NULL && parent->call_level != 0
                               ? parent->call_level + 1
                               : roots->count == 0 || globs_match(roots, span->label);
        span->selected &= span->call_level != 0 && is_within_depth(timeline, span);
    }
    span->shown_parent = parent == NULL || parent->selected ? parent : parent->shown_parent;
    span->level = span->shown_parent != NULL ? span->shown_parent->level + 1 : 0;
    span->shown_start = MAX(span->start.time, timeline->from);
    if (span->selected && span->lane >= LANE_HOLDS) {
        struct slots *const slots = &span->thread->slots[span->lane - LANE_HOLDS];

        span->level =
            slots->free.count != 0 ? slots->free.items[--slots->free.count] : slots->count++;
    }
}

static struct span_list *list_of(struct timeline *timeline, const struct span *span)
{
    return span->lane == LANE_LOOSE ? &timeline->loose : &span->thread->lanes[span->lane];
}

struct span *span_open(struct timeline *timeline, struct thread *thread, enum lane lane,
                       const struct trace_event *event)
{
    struct thread *const holder =
        lane == LANE_INTERRUPTS ? timeline->cpus[event->cpu].idle : thread;
    struct span *const parent = lane < LANE_HOLDS ? innermost(holder, lane) : NULL;
    struct span *span = TAILQ_FIRST(&timeline->spare_spans);

    if (span != NULL) {
        TAILQ_REMOVE(&timeline->spare_spans, span, link);
    } else {
        span = alloc_zeroed(1, sizeof(*span));
    }
    span->schema = event->schema;
    span->thread = holder;
    span->parent = parent;
    span->label = timeline_label(timeline, event, &span->own_label);
    span->label_value = event_attribute(event, ATTRIBUTE_LABEL);
    span->id = event_attribute(event, ATTRIBUTE_ID);
    span->number = ++timeline->spans;
    span->start = span->certain = moment_at(timeline, holder, event->time);
    span->child_time = span->child_off_cpu = 0;
    span->instances = instance_bit(event->buffer);
    span->buffer = event->buffer;
    span->index = NULL;
    span->lock = NULL;
    span->lane = lane;
    span->cpu = event->cpu;
    span->depth = parent != NULL ? parent->depth + 1 : 0;
    span->call_level = span->switches = 0;
    span->unended = span->announced = false;
    span->view = NULL;
    struct span_list *const list = list_of(timeline, span);
    TAILQ_INSERT_TAIL(list, span, link);

    select_span(timeline, span, thread);
    if (span->selected && (event->time < timeline->from || timeline->view->keeps_begins)) {
        keep_begin(span, event);
    }
    if (span->selected && event->time >= timeline->from) {
        announce(timeline, span, event);
    }
    return span;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
    return whole - MIN(whole, part);
}

static void show_end(struct timeline *timeline, struct span *span, uint64_t time,
                     struct span_end *end)
{
    if (span->lane >= LANE_HOLDS) {
        ARRAY_PUSH(span->thread->slots[span->lane - LANE_HOLDS].free, span->level);
    }
    if (!span->announced && time <= timeline->from) {
        return;
    }
    announce(timeline, span, &span->begin);
    if (time > timeline->to) {
        end->event = NULL;
        end->cut = NULL;
    }
    if (timeline->view->end != NULL) {
        timeline->view->end(timeline->context, span, end);
    }
}

void span_close(struct timeline *timeline, struct span *span, struct moment at,
                const struct trace_event *event, const char *cut)
{
    at = at.time >= span->certain.time ? at : span->certain;
    struct span_end end = {.time = timeline_clip(timeline, at.time), .event = event, .cut = cut};
    struct span *const parent = span->parent;

    end.total = end.time - timeline_clip(timeline, span->start.time);
    end.self = less(end.total, span->child_time);
    end.off_cpu = MIN(less(at.off_cpu, span->start.off_cpu), end.total);
    end.self_off_cpu = MIN(less(end.off_cpu, span->child_off_cpu), end.self);
    if (span->lane == LANE_INTERRUPTS) {
        timeline->cpus[span->cpu].interrupt_time += end.self;
        timeline->cpus[span->cpu].interrupts_cut +=
            cut != NULL && at.time <= timeline->to && at.time >= timeline->from;
    }
    if (parent == NULL) {
        span->thread->outer_time[span->lane] += end.total;
    } else {
        parent->certain = at;
        parent->child_time += is_within_depth(timeline, span) ? end.total : 0;
        parent->child_off_cpu += is_within_depth(timeline, span) ? end.off_cpu : 0;
    }
    if (span->selected) {
        show_end(timeline, span, at.time, &end);
    }
    if (span->index != NULL) {
        map_remove(span->index, span->id);
    }
    if (span->lock != NULL && span->schema->kind == KIND_LOCK && --span->lock->waiters == 0) {
        span->lock->owners.count = 0;
    }
    struct span_list *const list = list_of(timeline, span);
    TAILQ_REMOVE(list, span, link);
    TAILQ_INSERT_HEAD(&timeline->spare_spans, span, link);
}

void spans_free(struct timeline *timeline)
{
    for (struct span *span = TAILQ_FIRST(&timeline->spare_spans), *next; span != NULL;
         span = next) {
        next = TAILQ_NEXT(span, link);
        buffer_free(&span->own_label);
        buffer_free(&span->begin_payload);
        free(span);
    }
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        map_clear(&timeline->by_id[kind], NULL);
    }
    map_clear(&timeline->by_begin, NULL);
    map_clear(&timeline->survey, NULL);
    map_clear(&timeline->functions, NULL);
    text_map_clear(&timeline->function_names.map);
}

const char *kind_title(enum span_kind kind, const char *label, struct buffer *scratch)
{
    static const char *const prefixes[SPAN_KINDS] = {[KIND_INTERRUPT] = "IRQ (",
                                                     [KIND_LOCK] = "lock wait (",
                                                     [KIND_HOLD] = "holding (",
                                                     [KIND_TIMER] = "timer ("};

    if (prefixes[kind] == NULL) {
        return label;
    }
    scratch->size = 0;
    put_text(scratch, prefixes[kind]);
    put_text(scratch, label);
    put_char(scratch, ')');
    return buffer_text(scratch);
}

const char *span_title(const struct span *span, struct buffer *scratch)
{
    return kind_title(span->schema->kind, span->label, scratch);
}

const char *point_title(const struct point *point, struct buffer *scratch)
{
    const struct schema *const schema = point->event->schema;

    if (!point_is_labelled(point)) {
        return schema->role == ROLE_LOST || point->event->buffer == NULL ? schema->name
                                                                         : schema->short_name;
    }
    return event_label(point->event, scratch);
}
