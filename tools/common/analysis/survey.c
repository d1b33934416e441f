/*
 * A program's spans may overlap, end on another thread, or never end. Only their ends show that,
 * and a view must know at the begin, so a first reading of just those events marks the exceptions.
 */
#include <stdlib.h>

#include "parts.h"

#define SEARCH_LIMIT 64U

TAILQ_HEAD(begin_list, begin);

struct label {
    char *name;
    struct begin_list unclaimed;
    struct map beginners; /* by thread: those that ever begin it */
};

struct begin {
    TAILQ_ENTRY(begin) of_thread;
    TAILQ_ENTRY(begin) of_label;
    struct label *label;
    uint64_t ordinal;
    uint64_t claim; /* the ordinal of another thread's end that seems to be its own, or 0 */
    const struct begin_list *claimant;
    bool outlives; /* a span that was open before it has ended */
};

/* One kind of span in one instance. */
struct family {
    struct map threads;
    struct map idle_threads; /* by CPU */
    TEXT_MAP(struct label) labels;
};

struct survey {
    struct timeline *timeline;
    struct map families;
    ARRAY(struct begin_list *) threads;
    ARRAY(struct family *) all_families;
    uint64_t ordinal;
};

bool is_surveyed(const struct schema *schema)
{
    return (schema->role == ROLE_BEGIN || schema->role == ROLE_END) &&
           (schema->kind == KIND_SPAN || schema->kind == KIND_STAGE) &&
           schema->attributes[ATTRIBUTE_ID] == NULL;
}

static void mark(struct survey *survey, uint64_t ordinal, uint64_t value)
{
    map_put(&survey->timeline->survey, ordinal, (void *)(uintptr_t)value);
}

static void mark_loose(struct survey *survey, const struct begin *begin, uint64_t end)
{
    mark(survey, begin->ordinal, SURVEY_LOOSE);
    mark(survey, end, SURVEY_END_OF + begin->ordinal);
}

static struct family *family_of(struct survey *survey, const struct trace_event *event)
{
    const uint64_t key = (uint64_t)event->buffer->index * SPAN_KINDS + event->schema->kind;
    struct family *family = map_get(&survey->families, key);

    if (family == NULL) {
        family = alloc_zeroed(1, sizeof(*family));
        map_put(&survey->families, key, family);
        ARRAY_PUSH(survey->all_families, family);
    }
    return family;
}

static struct begin_list *open_on_thread(struct survey *survey, struct family *family,
                                         const struct trace_event *event)
{
    const bool idle = event_is_idle(event);
    struct map *const map = idle ? &family->idle_threads : &family->threads;
    const uint64_t key = idle ? event->cpu : event->thread->id;
    struct begin_list *open = map_get(map, key);

    if (open == NULL) {
        open = alloc_zeroed(1, sizeof(*open));
        TAILQ_INIT(open);
        map_put(map, key, open);
        ARRAY_PUSH(survey->threads, open);
    }
    return open;
}

static struct label *label_of(struct survey *survey, struct family *family,
                              const struct trace_event *event)
{
    const size_t known = family->labels.count;
    struct label *const label =
        TEXT_MAP_ITEM(family->labels, event_label(event, &survey->timeline->scratch));

    if (family->labels.count != known) {
        TAILQ_INIT(&label->unclaimed);
    }
    return label;
}

static void forget(struct begin_list *open, struct begin *begin)
{
    TAILQ_REMOVE(open, begin, of_thread);
    if (begin->claim == 0) {
        TAILQ_REMOVE(&begin->label->unclaimed, begin, of_label);
    }
    free(begin);
}

/* A thread's own end overrules another's claim, whose begin must have come before the trace. */
static struct begin *find_own(struct begin_list *open, const struct label *label)
{
    struct begin *begin = TAILQ_EMPTY(open) ? NULL : TAILQ_LAST(open, begin_list);
    struct begin *claimed = NULL;

    for (size_t i = 0; begin != NULL && i < SEARCH_LIMIT; i++) {
        if (label == NULL || begin->label == label) {
            if (begin->claim == 0) {
                return begin;
            }
            claimed = claimed != NULL ? claimed : begin;
        }
        begin = TAILQ_PREV(begin, begin_list, of_thread);
    }
    return claimed;
}

static void take_end(struct survey *survey, struct begin_list *open, struct label *label)
{
    struct begin *begin = find_own(open, label);

    if (begin != NULL) {
        for (struct begin *inner = begin; (inner = TAILQ_NEXT(inner, of_thread)) != NULL;) {
            inner->outlives = true;
        }
        if (begin->outlives) {
            mark_loose(survey, begin, survey->ordinal);
        }
        forget(open, begin);
    } else if (label != NULL && (begin = TAILQ_FIRST(&label->unclaimed)) != NULL) {
        TAILQ_REMOVE(&label->unclaimed, begin, of_label);
        begin->claim = survey->ordinal;
        begin->claimant = open;
    }
}

static void take_event(struct survey *survey, const struct trace_event *event)
{
    struct family *const family = family_of(survey, event);
    struct begin_list *const open = open_on_thread(survey, family, event);

    survey->ordinal++;
    if (event->schema->role == ROLE_END) {
        take_end(survey, open,
                 event->schema->attributes[ATTRIBUTE_LABEL] != NULL
                     ? label_of(survey, family, event)
                     : NULL);
        return;
    }
    struct begin *const begin = alloc_zeroed(1, sizeof(*begin));
    begin->label = label_of(survey, family, event);
    begin->ordinal = survey->ordinal;
    map_put(&begin->label->beginners, (uintptr_t)open, open);
    TAILQ_INSERT_TAIL(open, begin, of_thread);
    TAILQ_INSERT_TAIL(&begin->label->unclaimed, begin, of_label);
}

/* Nothing pairs across a loss, and a span that is open at one may have ended in it. */
static void settle(struct survey *survey, bool at_end)
{
    ARRAY_FOR (open, survey->threads) {
        for (struct begin *begin = TAILQ_FIRST(*open), *next; begin != NULL; begin = next) {
            next = TAILQ_NEXT(begin, of_thread);
            /* A thread that begins such spans itself is more likely to be ending one of its own. */
            if (begin->claim != 0 &&
                map_get(&begin->label->beginners, (uintptr_t)begin->claimant) == NULL) {
                mark_loose(survey, begin, begin->claim);
            } else if (at_end && begin->claim == 0) {
                mark(survey, begin->ordinal, SURVEY_UNENDED);
            }
            free(begin);
        }
        free(*open);
    }
    ARRAY_FOR (family, survey->all_families) {
        ARRAY_FOR (label, (*family)->labels) {
            map_clear(&(*label)->beginners, NULL);
        }
        text_map_clear(&(*family)->labels.map);
        map_clear(&(*family)->threads, NULL);
        map_clear(&(*family)->idle_threads, NULL);
    }
    map_clear(&survey->families, free);
    survey->threads.count = survey->all_families.count = 0;
}

static uint64_t count_events(const struct trace *trace, bool (*wants)(const struct schema *))
{
    uint64_t count = 0;

    ARRAY_FOR (schema, trace->metadata.schemas) {
        count += wants(*schema) ? trace->id_counts[(*schema)->id] : 0;
    }
    return count;
}

void survey_spans(struct timeline *timeline)
{
    struct selection selection = timeline->instances_only;
    struct survey survey = {.timeline = timeline};
    const uint64_t count = count_events(timeline->trace, is_surveyed);
    const struct trace_event *event;

    if (count == 0) {
        return;
    }
    selection.wants = is_surveyed;
    struct merge *const merge = merge_create(timeline->trace, &selection);
    while (survey.ordinal < count && (event = merge_next(merge)) != NULL) {
        if (event->schema->role == ROLE_LOST) {
            settle(&survey, false);
        } else {
            take_event(&survey, event);
        }
    }
    merge_destroy(merge);
    settle(&survey, true);
    free(survey.threads.items);
    free(survey.all_families.items);
}

static bool is_probe(const struct schema *schema)
{
    return schema->role == ROLE_PROBE_ENTRY || schema->role == ROLE_PROBE_RETURN;
}

void pair_probes(struct trace *trace)
{
    const struct selection selection = {.wants = is_probe};
    struct map first[2] = {0}; /* the first entry probe and return probe of each function */
    const struct trace_event *event;

    if (!trace_has(trace, &selection, ROLE_PROBE_ENTRY, 0) ||
        !trace_has(trace, &selection, ROLE_PROBE_RETURN, 0)) {
        return;
    }
    struct merge *const merge = merge_create(trace, &selection);
    while ((event = merge_next(merge)) != NULL) {
        const uint64_t function = event_attribute(event, ATTRIBUTE_LABEL);
        const bool returns = event->schema->role == ROLE_PROBE_RETURN;

        if (is_probe(event->schema) && map_get(&first[returns], function) == NULL) {
            map_put(&first[returns], function, trace->metadata.schemas.items[event->schema->index]);
            if (map_get(&first[!returns], function) != NULL) {
                ((struct schema *)map_get(&first[0], function))->role = ROLE_BEGIN;
                ((struct schema *)map_get(&first[1], function))->role = ROLE_END;
            }
        }
    }
    merge_destroy(merge);
    map_clear(&first[0], NULL);
    map_clear(&first[1], NULL);
}
