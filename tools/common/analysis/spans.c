/* Which end belongs to which begin, and when a span that has no end is cut. */
#include "parts.h"

#define SEARCH_LIMIT 1024U /* an end with no begin must not cost a walk of the whole stack */
#define NO_DEPTH UINT64_MAX

static enum lane lane_of(const struct schema *schema)
{
    static const enum lane lanes[SPAN_KINDS] = {[KIND_SPAN] = LANE_SPANS,
                                                [KIND_INTERRUPT] = LANE_INTERRUPTS,
                                                [KIND_CALL] = LANE_CALLS,
                                                [KIND_HOLD] = LANE_HOLDS,
                                                [KIND_REQUEST] = LANE_LOOSE};

    return schema->kind == KIND_SPAN && schema->attributes[ATTRIBUTE_ID] != NULL
               ? LANE_LOOSE
               : lanes[schema->kind];
}

static struct thread *holder_of(struct timeline *timeline, struct thread *thread,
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

/* What tells two spans of a kind apart. An interrupt's first field is taken to be its number. */
static const struct field *id_field(const struct schema *schema)
{
    const bool numbered = schema->kind == KIND_INTERRUPT && schema->fields.count != 0 &&
                          schema->fields.items[0].type <= FIELD_HEX;

    return schema->attributes[ATTRIBUTE_ID] != NULL ? schema->attributes[ATTRIBUTE_ID]
           : numbered                               ? &schema->fields.items[0]
                                                    : NULL;
}

static bool has_other_id(const struct span *span, const struct trace_event *event)
{
    const struct field *const begun = id_field(span->schema);
    const struct field *const field = id_field(event->schema);

    return begun != NULL && field != NULL &&
           (field == event->schema->attributes[ATTRIBUTE_ID] ||
            strcmp(begun->name, field->name) == 0) &&
           event_number(event, field) != span->id;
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
    return strcmp(span->label, timeline_label(timeline, event, &timeline->scratch)) == 0;
}

static struct span *older(const struct span *span)
{
    return TAILQ_PREV(span, span_list, link);
}

/* Searches from `span` outwards for the one that the event could end. */
static struct span *find_open(struct timeline *timeline, struct span *span,
                              const struct trace_event *event)
{
    const uint64_t depth = recorded_depth(event);

    for (size_t i = 0; span != NULL && i < SEARCH_LIMIT; i++, span = older(span)) {
        const bool other_depth = span->buffer == event->buffer && depth != NO_DEPTH &&
                                 span->recorded_depth != NO_DEPTH && span->recorded_depth != depth;

        if (span->schema->kind == event->schema->kind && !other_depth &&
            !has_other_id(span, event) && has_label_of(timeline, span, event)) {
            return span;
        }
    }
    return NULL;
}

struct span *thread_open_span(const struct thread *thread, enum span_kind kind)
{
    struct span *span = innermost(thread, LANE_KERNEL);

    for (size_t i = 0; span != NULL && span->schema->kind != kind; i++) {
        span = i < SEARCH_LIMIT ? span->parent : NULL;
    }
    return span;
}

/* It ended at some time after its last child did, which is all that is known. */
static void cut_unmatched(struct timeline *timeline, struct span *span)
{
    timeline->missing_ends[span->schema->kind]++;
    span_close(timeline, span, span->certain, NULL, CUT_UNMATCHED);
}

static void cut_children(struct timeline *timeline, const struct span *span)
{
    for (struct span *top;
         span->lane < LANE_HOLDS && (top = innermost(span->thread, span->lane)) != span;) {
        cut_unmatched(timeline, top);
    }
}

static void cut_with_children(struct timeline *timeline, struct span *span)
{
    if (span != NULL) {
        cut_children(timeline, span);
        cut_unmatched(timeline, span);
    }
}

void spans_cut_all(struct timeline *timeline, struct span_list *open, struct moment end,
                   const char *why)
{
    while (!TAILQ_EMPTY(open)) {
        struct span *const span = TAILQ_LAST(open, span_list);

        if (!timeline_sees_ends(timeline, span->schema->kind)) {
            cut_unmatched(timeline, span);
        } else {
            span_close(timeline, span, end, NULL, why);
        }
    }
}

void spans_doubt(struct timeline *timeline, struct span_list *open, uint64_t instances,
                 struct moment certain, bool stopped)
{
    struct span *outermost = NULL;
    struct span *span;

    TAILQ_FOREACH (span, open, link) {
        span->instances &= ~instances;
        outermost = outermost == NULL && span->instances == 0 ? span : outermost;
    }
    for (span = outermost != NULL ? TAILQ_LAST(open, span_list) : NULL; span != NULL;) {
        struct span *const next = span != outermost ? older(span) : NULL;
        /* Until an end of its kind was last seen, its own end would have been recorded too. */
        const bool too_late = (stopped && timeline->last_end[span->schema->kind] < certain.time) ||
                              !timeline_sees_ends(timeline, span->schema->kind);

        if (span->lane < LANE_HOLDS || span->instances == 0) {
            if (span->lock != NULL) {
                lock_set_owner(span->lock, NULL, certain.time);
            }
            span_close(timeline, span, too_late ? span->certain : certain, NULL, CUT_BY_LOSS);
        }
        span = next;
    }
}

void spans_leave_interrupts(struct timeline *timeline, uint32_t cpu)
{
    cut_with_children(timeline, TAILQ_FIRST(&timeline->cpus[cpu].idle->lanes[LANE_INTERRUPTS]));
}

/* A handler may switch threads before its exit, but one that is open at the next switch has none.
 */
void spans_switch(struct timeline *timeline, uint32_t cpu)
{
    struct span *span;

    TAILQ_FOREACH (span, &timeline->cpus[cpu].idle->lanes[LANE_INTERRUPTS], link) {
        if (span->switches++ != 0) {
            cut_with_children(timeline, span);
            return;
        }
    }
}

/* The outermost open span that this begin shows to have ended, or NULL. */
static struct span *superseded(struct timeline *timeline, struct thread *holder,
                               const struct trace_event *event)
{
    const enum span_kind kind = event->schema->kind;
    const uint64_t depth = recorded_depth(event);
    struct span *const top = innermost(holder, lane_of(event->schema));
    struct span *found = NULL;

    if (top == NULL || kind == KIND_HOLD) {
        return NULL;
    }
    if (depth != NO_DEPTH) {
        for (struct span *span = top; span != NULL; span = span->parent) {
            if (span->schema->kind == kind && span->buffer == event->buffer) {
                if (span->recorded_depth < depth || span->recorded_depth == NO_DEPTH) {
                    break;
                }
                found = span;
            }
        }
        return found;
    }
    if (kind == KIND_SYSCALL || kind == KIND_LOCK) {
        return thread_open_span(holder, kind);
    }
    if (kind == KIND_INTERRUPT || kind == KIND_TIMER) {
        const bool named =
            id_field(event->schema) != NULL || event->schema->attributes[ATTRIBUTE_LABEL] != NULL;

        return named ? find_open(timeline, top, event) : NULL;
    }
    found = top->unended ? find_open(timeline, top, event) : NULL;
    for (const struct span *span = top; found != NULL && span != found->parent;
         span = span->parent) {
        found = span->unended ? found : NULL;
    }
    return found;
}

static void end_span(struct timeline *timeline, struct span *span, const struct trace_event *event)
{
    cut_children(timeline, span);
    span_close(timeline, span, moment_at(timeline, span->thread, event->time), event, NULL);
}

static uint64_t survey_mark(const struct timeline *timeline, const struct trace_event *event)
{
    return timeline->survey.count != 0 && is_surveyed(event->schema)
               ? (uintptr_t)map_get(&timeline->survey, timeline->surveyed)
               : SURVEY_NESTED;
}

static void begin_loose(struct timeline *timeline, struct thread *thread,
                        const struct trace_event *event, struct map *index, uint64_t id)
{
    cut_with_children(timeline, map_get(index, id));
    struct span *const span = span_open(timeline, thread, LANE_LOOSE, event);
    span->id = id;
    span->index = index;
    span->recorded_depth = NO_DEPTH;
    map_put(index, id, span);
}

/* Returns false if the event only goes on with a wait that is open, as after a spurious wake-up. */
static bool take_lock(struct timeline *timeline, struct thread *thread,
                      const struct trace_event *event, struct lock *lock)
{
    struct span *const wait = thread_open_span(thread, KIND_LOCK);
    const bool waiting = wait != NULL && wait->lock == lock;

    if (event->schema->kind == KIND_LOCK) {
        return !waiting || event->schema->attributes[ATTRIBUTE_ID] == NULL ||
               !(timeline->has_ends[KIND_LOCK] || timeline->has_begins[KIND_HOLD]);
    }
    if (waiting) {
        end_span(timeline, wait, event);
    }
    /* Where releases may be left out, the next hold is the sign of one. Else the lock is shared. */
    if (lock->owner != NULL && (!timeline->has_ends[KIND_HOLD] || timeline->filtered)) {
        cut_with_children(timeline, find_open(timeline, innermost(lock->owner, LANE_HOLDS), event));
    }
    lock_set_owner(lock, thread, event->time);
    return true;
}

void spans_begin(struct timeline *timeline, struct thread *thread, const struct trace_event *event)
{
    const enum span_kind kind = event->schema->kind;
    const enum lane lane = lane_of(event->schema);
    const uint64_t mark = survey_mark(timeline, event);
    struct thread *const holder = holder_of(timeline, thread, event);
    struct lock *const lock =
        kind == KIND_LOCK || kind == KIND_HOLD ? lock_of(timeline, event) : NULL;

    holder->kinds_seen |= 1U << kind;
    /* A syscall may itself come as an interrupt, but not in the middle of a handler's own work. */
    const struct span *const handler =
        kind == KIND_SYSCALL ? innermost(timeline->cpus[event->cpu].idle, LANE_INTERRUPTS) : NULL;
    if (handler != NULL && handler->start.time < thread->last.time) {
        spans_leave_interrupts(timeline, event->cpu);
    }
    if (lane == LANE_LOOSE) {
        begin_loose(timeline, thread, event, &timeline->by_id[kind],
                    event_attribute(event, ATTRIBUTE_ID));
        return;
    }
    if (mark == SURVEY_LOOSE) {
        begin_loose(timeline, thread, event, &timeline->by_begin, timeline->surveyed);
        return;
    }
    if (lock != NULL && !take_lock(timeline, thread, event, lock)) {
        return;
    }
    cut_with_children(timeline, superseded(timeline, holder, event));
    const struct span *const top = innermost(holder, lane);
    if (top != NULL && top->depth + 1 == DEPTH_LIMIT) {
        timeline->too_deep++;
        spans_cut_all(timeline, &holder->lanes[lane], top->certain, CUT_UNMATCHED);
    }
    struct span *const span = span_open(timeline, thread, lane, event);
    span->id = event_number(event, id_field(event->schema));
    span->recorded_depth = recorded_depth(event);
    span->unended = mark == SURVEY_UNENDED;
    span->lock = lock;
    if (kind == KIND_LOCK) {
        lock_add_waiter(timeline, span, event);
    }
}

static struct span *find_begin(struct timeline *timeline, struct thread *holder,
                               const struct trace_event *event)
{
    const enum lane lane = lane_of(event->schema);
    const uint64_t mark = survey_mark(timeline, event);

    if (lane == LANE_LOOSE) {
        return map_get(&timeline->by_id[event->schema->kind], event_attribute(event, ATTRIBUTE_ID));
    }
    if (mark > SURVEY_END_OF) {
        return map_get(&timeline->by_begin, mark - SURVEY_END_OF);
    }
    struct span *const span = find_open(timeline, innermost(holder, lane), event);
    if (span == NULL && lane == LANE_HOLDS) {
        const struct thread *const owner = lock_of(timeline, event)->owner;

        return owner != NULL ? find_open(timeline, innermost(owner, lane), event) : NULL;
    }
    return span;
}

/* If its begin lies in a gap, the span was open from the end of that gap at least. */
static void bound_unmatched(struct timeline *timeline, struct thread *holder, struct point *point)
{
    const struct trace_event *const event = point->event;
    const enum span_kind kind = event->schema->kind;
    const enum lane lane = lane_of(event->schema);
    const bool nests = kind == KIND_SPAN || kind == KIND_STAGE;

    point->bounded = holder->complete_since != 0 && holder->complete_since <= event->time &&
                     !timeline->filtered && timeline->has_begins[kind] && kind != KIND_CALL &&
                     lane < LANE_HOLDS && event->schema->attributes[ATTRIBUTE_LABEL] != NULL &&
                     innermost(holder, lane) == NULL &&
                     (nests || (holder->kinds_seen >> kind & 1) == 0) &&
                     timeline_overlaps(timeline, holder->complete_since, event->time);
    if (point->bounded) {
        point->total =
            timeline_clip(timeline, event->time) - timeline_clip(timeline, holder->complete_since);
        point->self = point->total - MIN(point->total, holder->outer_time[lane]);
        holder->outer_time[lane] = point->total;
    }
}

void spans_end(struct timeline *timeline, struct point *point)
{
    const struct trace_event *const event = point->event;
    const enum span_kind kind = event->schema->kind;
    struct thread *const holder = holder_of(timeline, point->thread, event);
    struct span *span = find_begin(timeline, holder, event);

    /* Its true end may lie in a gap on another CPU, and this be the end of a later one. */
    if (span != NULL && span->lane == LANE_LOOSE &&
        (span->instances & ~instances_losing_since(timeline, span->start.time)) == 0) {
        span_close(timeline, span, span->start, NULL, CUT_BY_LOSS);
        span = NULL;
    }
    /* An instance that missed the begin may be seeing the end of a later span. */
    point->unmatched = span == NULL || (span->instances & instance_bit(event->buffer)) == 0;
    if (point->unmatched) {
        bound_unmatched(timeline, holder, point);
    } else {
        struct lock *const lock = span->lock;
        struct thread *const thread = span->thread;
        const struct span *const outer =
            kind == KIND_HOLD ? find_open(timeline, older(span), event) : NULL;

        end_span(timeline, span, event);
        if (kind == KIND_HOLD && lock->owner == thread && outer == NULL) {
            lock_set_owner(lock, NULL, event->time);
        } else if (kind == KIND_LOCK && event->schema->attributes[ATTRIBUTE_RESULT] != NULL &&
                   event_attribute(event, ATTRIBUTE_RESULT) == 0) {
            lock_set_owner(lock, thread, event->time);
        }
    }
    holder->kinds_seen |= 1U << kind;
    timeline->last_end[kind] = event->time;
}

void spans_confirm(struct timeline *timeline, struct thread *thread,
                   const struct trace_event *event)
{
    struct span *span = find_begin(timeline, holder_of(timeline, thread, event), event);

    if (survey_mark(timeline, event) == SURVEY_LOOSE && !TAILQ_EMPTY(&timeline->loose)) {
        span = find_open(timeline, TAILQ_LAST(&timeline->loose, span_list), event);
    }
    if (span != NULL) {
        span->instances |= instance_bit(event->buffer);
    }
}
