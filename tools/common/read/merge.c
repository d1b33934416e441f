#include "merge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "clock.h"
#include "common/base/progress.h"
#include "cursor.h"
#include "late.h"

#define PROGRESS_EVERY 0x10000U

/* Ties go by CPU, and then by source, where late records are last. */
#define RANK_CPU_SHIFT 32
#define RANK_LATE ((uint64_t)TRACE_CPU_LIMIT << RANK_CPU_SHIFT)
#define RANK_LOSS (UINT64_C(1) << 63) /* after another instance's copy of the event before it */

/* The next event of a ring's cursor or, past those, of a late batch. */
struct source {
    uint64_t ticks;
    uint64_t rank; /* the low 32 bits are the source's number */
};

struct merge {
    struct trace *trace;
    const struct selection *selection;
    bool selects;
    bool *schema_selected;
    bool *buffer_selected;
    struct cursor *cursors;
    struct ring_timer *timers;
    struct late_events late;
    struct source *heap;
    size_t heap_size;
    bool started;
    uint64_t events_read;
    uint32_t panic_step;
    struct trace_event panic;
    struct trace_thread panic_thread;
    struct buffer backtrace;
};

static inline struct trace_event *event_of(const struct merge *merge, struct source source)
{
    const uint32_t number = (uint32_t)source.rank;

    return (source.rank & RANK_LATE) == 0 ? &merge->cursors[number].event
                                          : &merge->late.batches.items[number].event;
}

static inline bool advance(struct merge *merge, struct source *source)
{
    const uint32_t number = (uint32_t)source->rank;
    const struct trace_event *const event = event_of(merge, *source);

    if ((source->rank & RANK_LATE) != 0) {
        if (!late_next(&merge->late.batches.items[number])) {
            return false;
        }
    } else {
        do {
            if (!cursor_next(&merge->cursors[number])) {
                return false;
            }
            ring_timer_apply(&merge->timers[number], &merge->cursors[number].event);
        } while (event_is_late(event) || (!merge->schema_selected[event->schema->index] &&
                                          event->schema->role != ROLE_LOST));
    }
    source->ticks = event->ticks;
    source->rank = (source->rank & ~RANK_LOSS) | (event->schema->role == ROLE_LOST ? RANK_LOSS : 0);
    return true;
}

static inline bool precedes(struct source a, struct source b)
{
    return a.ticks != b.ticks ? a.ticks < b.ticks : a.rank < b.rank;
}

/* Puts `source` into the heap at `place` or below. */
static inline void sift_down(struct merge *merge, size_t place, struct source source)
{
    struct source *const heap = merge->heap;
    const size_t size = merge->heap_size;

    for (size_t child; (child = 2 * place + 1) < size; place = child) {
        child += child + 1 < size && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], source)) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = source;
}

static void add_source(struct merge *merge, uint64_t rank)
{
    struct source source = {.rank = rank};

    if (advance(merge, &source)) {
        merge->heap[merge->heap_size++] = source;
    }
}

struct merge *merge_create(struct trace *trace, const struct selection *selection)
{
    struct merge *const merge = alloc_zeroed(1, sizeof(*merge));

    merge->trace = trace;
    merge->selection = selection;
    merge->selects = !selection_is_everything(selection);
    merge->schema_selected = alloc_zeroed(trace->metadata.schemas.count, sizeof(bool));
    merge->buffer_selected = alloc_zeroed(trace->buffers.count, sizeof(bool));
    ARRAY_FOR (schema, trace->metadata.schemas) {
        merge->schema_selected[(*schema)->index] = selection_has_schema(selection, *schema);
    }
    ARRAY_FOR (buffer, trace->buffers) {
        merge->buffer_selected[(*buffer)->index] = selection_has_buffer(selection, *buffer);
    }
    late_collect(&merge->late, trace);
    merge->cursors = alloc_zeroed(trace->rings.count, sizeof(*merge->cursors));
    merge->timers = alloc_zeroed(trace->rings.count, sizeof(*merge->timers));
    merge->heap =
        alloc_zeroed(trace->rings.count + merge->late.batches.count, sizeof(*merge->heap));
    for (uint32_t i = 0; i < trace->rings.count; i++) {
        const struct trace_ring *const ring = trace->rings.items[i];

        if (merge->buffer_selected[ring->buffer->index] &&
            selection_has_cpu(selection, ring->cpu)) {
            cursor_start(&merge->cursors[i], trace, ring);
            merge->cursors[i].only_spans = selection->wants != NULL && !trace->clock.repairs;
            merge->timers[i] = ring_timer_start(trace, ring);
            add_source(merge, (uint64_t)ring->cpu << RANK_CPU_SHIFT | i);
        }
    }
    for (size_t i = 0; i < merge->late.batches.count; i++) {
        add_source(merge, RANK_LATE | i);
    }
    for (size_t place = merge->heap_size / 2; place-- > 0;) {
        sift_down(merge, place, merge->heap[place]);
    }
    return merge;
}

void merge_destroy(struct merge *merge)
{
    progress_clear();
    for (size_t i = 0; i < merge->trace->rings.count; i++) {
        cursor_free(&merge->cursors[i]);
    }
    late_free(&merge->late);
    buffer_free(&merge->backtrace);
    free(merge->cursors);
    free(merge->timers);
    free(merge->heap);
    free(merge->schema_selected);
    free(merge->buffer_selected);
    free(merge);
}

uint64_t merge_incomplete_until(const struct merge *merge, const struct trace_buffer *buffer)
{
    uint64_t until = 0;

    for (size_t i = 0; i < merge->heap_size; i++) {
        const struct trace_event *const event = event_of(merge, merge->heap[i]);

        if (event->buffer == buffer && event->schema->role == ROLE_LOST) {
            until = MAX(until, event->until);
        }
    }
    return until;
}

bool merge_has_tie(const struct merge *merge, uint32_t cpu)
{
    for (size_t i = 1; i < merge->heap_size; i++) {
        if (merge->heap[i].ticks == merge->heap[0].ticks &&
            event_of(merge, merge->heap[i])->cpu == cpu) {
            return true;
        }
    }
    return false;
}

static void start_panic(struct merge *merge)
{
    const struct trace *const trace = merge->trace;
    const struct panic *const panic = &trace->metadata.panic;

    merge->panic_thread.id = panic->thread;
    for (size_t i = 0; i < trace->rings.count; i++) {
        const struct cursor *const cursor = &merge->cursors[i];

        if (cursor->thread.id == panic->thread && cursor->thread.name[0] != '\0' &&
            (cursor->ring->cpu == panic->cpu || merge->panic_thread.name[0] == '\0')) {
            merge->panic_thread = cursor->thread;
        }
    }
    merge->panic = (struct trace_event){
        .trace = trace,
        .schema = trace->metadata.panic_schema,
        .thread = &merge->panic_thread,
        .payload = (const uint8_t *)panic->message,
        .size = strlen(panic->message),
        .ticks = MAX(panic->ticks, trace->latest_ticks), /* other CPUs stop a little later */
        .cpu = panic->cpu < trace->cpus ? (uint32_t)panic->cpu : 0,
    };
}

static struct trace_event *next_panic_event(struct merge *merge)
{
    const struct metadata *const metadata = &merge->trace->metadata;
    const uint32_t step = merge->panic_step++;

    if (metadata->panic.message != NULL && step == 0) {
        start_panic(merge);
        return &merge->panic;
    }
    if (metadata->panic.message == NULL || step != 1 || metadata->panic.backtrace.count == 0) {
        return NULL;
    }
    ARRAY_FOR (address, metadata->panic.backtrace) {
        const uint64_t word = htole64(*address);

        put_bytes(&merge->backtrace, &word, sizeof(word));
    }
    merge->panic.schema = metadata->backtrace_schema;
    merge->panic.payload = (const uint8_t *)merge->backtrace.data;
    merge->panic.size = merge->backtrace.size;
    return &merge->panic;
}

static struct trace_event *next_event(struct merge *merge)
{
    if (merge->started && merge->heap_size != 0) {
        struct source source = merge->heap[0];

        if (!advance(merge, &source)) {
            source = merge->heap[--merge->heap_size];
        }
        sift_down(merge, 0, source);
    }
    merge->started = true;
    if (++merge->events_read % PROGRESS_EVERY == 0) {
        progress_show("reading", merge->events_read, trace_kept(merge->trace));
    }
    return merge->heap_size != 0 ? event_of(merge, merge->heap[0]) : next_panic_event(merge);
}

static bool is_selected(const struct merge *merge, const struct trace_event *event)
{
    const struct selection *const selection = merge->selection;

    if (selection->has_end && event->time > selection->to) {
        return false;
    }
    if (event->schema->role == ROLE_LOST) {
        return event->until >= selection->from;
    }
    return event->time >= selection->from && merge->schema_selected[event->schema->index] &&
           (event->buffer == NULL || merge->buffer_selected[event->buffer->index]) &&
           selection_has_cpu(selection, event->cpu) &&
           selection_has_thread(selection, event->thread);
}

const struct trace_event *merge_next(struct merge *merge)
{
    struct trace_event *event;

    while ((event = next_event(merge)) != NULL) {
        event->time = trace_time(merge->trace, event->ticks);
        if (!merge->selects || is_selected(merge, event)) {
            break;
        }
    }
    return event;
}
