#include "merge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "cursor.h"
#include "late.h"
#include "progress.h"

#define PROGRESS_EVERY 0x10000U

struct source {
    uint64_t ticks;
    bool is_loss;  /* it follows another instance's copy of the event before it */
    uint32_t rank; /* breaks ties: by CPU, then by ring, with late records last */
    struct trace_event *event;
    struct cursor *cursor; /* or else */
    struct late_batch *batch;
};

struct merge {
    struct trace *trace;
    const struct selection *selection;
    bool selects;
    bool *schema_selected;
    bool *buffer_selected;
    struct cursor *cursors;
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

static bool advance(struct source *source)
{
    if (source->cursor == NULL) {
        if (!late_next(source->batch)) {
            return false;
        }
    } else {
        do {
            if (!cursor_next(source->cursor)) {
                return false;
            }
        } while (event_is_late(source->event));
    }
    source->ticks = source->event->ticks;
    source->is_loss = source->event->schema->role == ROLE_LOST;
    return true;
}

static bool precedes(const struct source *a, const struct source *b)
{
    return a->ticks != b->ticks       ? a->ticks < b->ticks
           : a->is_loss != b->is_loss ? b->is_loss
                                      : a->rank < b->rank;
}

static void sift_down(struct merge *merge, size_t place)
{
    struct source *const heap = merge->heap;

    for (size_t child; (child = 2 * place + 1) < merge->heap_size; place = child) {
        child += child + 1 < merge->heap_size && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[place])) {
            break;
        }
        const struct source parent = heap[place];
        heap[place] = heap[child];
        heap[child] = parent;
    }
}

static void add_source(struct merge *merge, struct source source)
{
    if (advance(&source)) {
        merge->heap[merge->heap_size++] = source;
    }
}

struct merge *merge_create(struct trace *trace, const struct selection *selection)
{
    struct merge *const merge = alloc_zeroed(1, sizeof(*merge));
    uint32_t late_rank = TRACE_CPU_LIMIT * TRACE_RING_LIMIT;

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
    merge->heap =
        alloc_zeroed(trace->rings.count + merge->late.batches.count, sizeof(*merge->heap));
    for (uint32_t i = 0; i < trace->rings.count; i++) {
        const struct trace_ring *const ring = trace->rings.items[i];
        struct cursor *const cursor = &merge->cursors[i];

        if (merge->buffer_selected[ring->buffer->index] &&
            selection_has_cpu(selection, ring->cpu)) {
            cursor_start(cursor, trace, ring);
            add_source(merge, (struct source){.rank = ring->cpu * TRACE_RING_LIMIT + i,
                                              .event = &cursor->event,
                                              .cursor = cursor});
        }
    }
    ARRAY_FOR (batch, merge->late.batches) {
        add_source(merge,
                   (struct source){.rank = late_rank++, .event = &batch->event, .batch = batch});
    }
    for (size_t place = merge->heap_size / 2; place-- > 0;) {
        sift_down(merge, place);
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
    free(merge->heap);
    free(merge->schema_selected);
    free(merge->buffer_selected);
    free(merge);
}

uint64_t merge_incomplete_until(const struct merge *merge, const struct trace_buffer *buffer)
{
    uint64_t until = 0;

    for (size_t i = 0; i < merge->heap_size; i++) {
        const struct trace_event *const event = merge->heap[i].event;

        if (event->buffer == buffer && event->schema->role == ROLE_LOST) {
            until = MAX(until, event->until);
        }
    }
    return until;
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
        if (!advance(&merge->heap[0])) {
            merge->heap[0] = merge->heap[--merge->heap_size];
        }
        sift_down(merge, 0);
    }
    merge->started = true;
    if (++merge->events_read % PROGRESS_EVERY == 0) {
        progress_show("reading", merge->events_read, trace_kept(merge->trace));
    }
    return merge->heap_size != 0 ? merge->heap[0].event : next_panic_event(merge);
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
