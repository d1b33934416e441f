#include "cursor.h"

#include <stdio.h>
#include <sys/param.h>

#include "expand.h"

#define ALL_WINDOWS (8U << 20)

void cursor_start(struct cursor *cursor, struct trace *trace, const struct trace_ring *ring)
{
    const size_t read_ahead = MIN(ALL_WINDOWS / trace->rings.count, 128U << 10);

    *cursor = (struct cursor){
        .event = {.trace = trace, .buffer = ring->buffer},
        .trace = trace,
        .ring = ring,
        .window = window_on(trace->fd, 0, read_ahead),
        .position = ring->first_position,
        .has_written = ring->first_ticks != 0,
        .last_ticks = ring->first_ticks,
    };
}

void cursor_free(struct cursor *cursor)
{
    window_free(&cursor->window);
    buffer_free(&cursor->payload);
}

static bool next_chunk(struct cursor *cursor, struct chunk *chunk)
{
    const struct trace_ring *const ring = cursor->ring;
    uint32_t buffer;
    uint32_t cpu;

    for (;;) {
        if (chunk_at(&cursor->window, cursor->offset, chunk)) {
            cursor->offset = chunk->end;
            if (chunk_ring(chunk, &buffer, &cpu) && buffer == ring->buffer->id &&
                cpu == ring->cpu) {
                return true;
            }
        } else if (cursor->next_stretch < ring->stretches.count) {
            const struct stretch *const stretch = &ring->stretches.items[cursor->next_stretch++];

            cursor->offset = stretch->start;
            cursor->window.limit = stretch->end;
            cursor->position.after_damage = stretch->after_damage;
        } else {
            return false;
        }
    }
}

static bool may_hold_spans(struct cursor *cursor, const struct chunk *block)
{
    const struct stretches *const runs = &cursor->ring->span_blocks;

    while (cursor->next_span_blocks < runs->count &&
           runs->items[cursor->next_span_blocks].end <= block->offset) {
        cursor->next_span_blocks++;
    }
    return cursor->next_span_blocks < runs->count &&
           runs->items[cursor->next_span_blocks].start <= block->offset;
}

static bool next_block(struct cursor *cursor)
{
    struct chunk chunk;

    cursor->former_thread = cursor->thread;
    while (next_chunk(cursor, &chunk)) {
        position_reach(&cursor->position, &chunk, cursor->lost);
        for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
            cursor->losing |= cursor->lost[cause] != 0;
        }
        if (chunk.type == KTRACE_CHUNK_BLOCK && cursor->only_spans &&
            !may_hold_spans(cursor, &chunk)) {
            cursor->position.expected.events +=
                LOAD_MEMBER(chunk.payload, struct ktrace_block_info, events, chunk.big_endian);
        } else if (chunk.type == KTRACE_CHUNK_BLOCK) {
            cursor->block_offset = chunk.offset;
            records_start(&cursor->records, &chunk, &cursor->trace->codebook);
            return true;
        }
    }
    cursor->records.decoder.walk.at = cursor->records.decoder.walk.end;
    return false;
}

static void take_thread(struct cursor *cursor)
{
    const struct ktrace_thread_record *const record = &cursor->records.decoder.thread.record;
    struct trace_thread *const thread = &cursor->thread;

    thread->id = record->id;
    thread->process = record->process;
    memcpy(thread->name, &record->name, sizeof(record->name));
    memcpy(thread->process_name, &record->process_name, sizeof(record->process_name));
    cursor->records.decoder.thread_named = false;
}

static bool hold_next_record(struct cursor *cursor)
{
    cursor->event.opens_block = false;
    while (!records_next(&cursor->records, &cursor->held)) {
        if (!next_block(cursor)) {
            return false;
        }
        cursor->event.opens_block = true;
    }
    if (cursor->records.decoder.thread_named) {
        take_thread(cursor);
    }
    cursor->position.expected.events++;
    return true;
}

static void make_loss(struct cursor *cursor, uint64_t count, const char *cause)
{
    struct trace_event *const event = &cursor->event;
    uint8_t *const payload = cursor->loss_payload;
    const uint64_t stored = htole64(count);

    event->schema = event->trace->metadata.lost_schema;
    event->payload = payload;
    event->size = sizeof(cursor->loss_payload);
    event->big_endian = false;
    memcpy(payload, &stored, sizeof(stored));
    snprintf((char *)payload + sizeof(stored), event->size - sizeof(stored), "%s", cause);
}

/* A loss lies just after the ring's last event, or, if there was none, just before its next. */
static bool give_loss(struct cursor *cursor)
{
    struct trace_event *const event = &cursor->event;
    const struct trace *const trace = cursor->trace;

    for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
        if (cursor->lost[cause] == 0) {
            continue;
        }
        make_loss(cursor, cursor->lost[cause], loss_cause_names[cause]);
        cursor->lost[cause] = 0;
        event->ticks = cursor->has_written ? cursor->last_ticks
                       : cursor->holding   ? cursor->held.time
                                           : trace->latest_ticks;
        event->until = cursor->holding ? trace_time(trace, cursor->held.time) : UINT64_MAX;
        event->thread =
            cursor->former_thread.name[0] != '\0' ? &cursor->former_thread : &cursor->thread;
        return true;
    }
    cursor->losing = false;
    return false;
}

/*
 * Makes the payload what event.h promises. A record that is too short for its schema is shown with
 * zeros for what it lacks.
 */
static void rebuild_payload(struct cursor *cursor)
{
    struct trace_event *const event = &cursor->event;
    struct buffer *const payload = &cursor->payload;

    payload->size = 0;
    if ((!expand_payload(payload, event, &cursor->records.decoder) ||
         payload->size < event->schema->fixed_size) &&
        !cursor->had_bad_record) {
        cursor->had_bad_record = true;
        notes_damage(&cursor->trace->notes, "a %s record in the block at offset %llu is too short",
                     event->schema->name, (unsigned long long)cursor->block_offset);
    }
    const size_t size = MAX(MAX(payload->size, event->schema->fixed_size), 1);
    put_repeated(payload, '\0', roundup(size, sizeof(uint64_t)) - payload->size);
    event->payload = (const uint8_t *)payload->data;
    event->size = payload->size;
}

bool cursor_next(struct cursor *cursor)
{
    struct trace_event *const event = &cursor->event;
    const struct ktrace_record *const record = &cursor->held;
    struct ktrace_decoder *const decoder = &cursor->records.decoder;

    event->cpu = cursor->ring->cpu;
    cursor->holding = cursor->holding || hold_next_record(cursor);
    if (cursor->losing && give_loss(cursor)) {
        return true;
    }
    const struct schema *schema =
        cursor->holding ? cursor->trace->metadata.by_id[record->id] : NULL;
    if (schema == NULL) { /* also if the file changed since it was indexed */
        return false;
    }
    while (schema->older != NULL && schema->defined_at > cursor->block_offset) {
        schema = schema->older;
    }
    event->schema = schema;
    event->thread = &cursor->thread;
    event->payload = record->payload;
    event->size = record->size;
    event->ticks = record->time;
    event->big_endian = decoder->big_endian;
    event->resumed = decoder->resumed || decoder->restarted != 0;
    event->restarted = decoder->restarted;
    if (event->size < schema->ready_size) {
        rebuild_payload(cursor);
    }
    cursor->last_ticks = record->time;
    cursor->has_written = true;
    cursor->holding = false;
    decoder->resumed = false;
    decoder->restarted = 0;
    return true;
}
