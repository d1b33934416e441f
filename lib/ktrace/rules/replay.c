/* Passes the events of the early ring through the rules, and into the rings that replace it. */
#include "../base/bytes.h"
#include "../format/decode.h"
#include "rule.h"

#if KTRACE_SETTINGS

#define REPLAY_MOST_PARTS 10U
#define REPLAY_MOST_FIXED 176U /* a thread and nine names */

/* It is static because a boot's stack is small. */
static struct {
    struct ktrace_decoder decoder;
    struct ktrace_thread subject;
    struct ktrace_part parts[REPLAY_MOST_PARTS];
    uint64_t payload[REPLAY_MOST_FIXED / 8];
} replay;

/* Finds the part that a field of this type has at `at`. Returns its end. */
static const uint8_t *replay_part(struct ktrace_hit *hit, enum ktrace_type_code type,
                                  const uint8_t *at, const uint8_t *end)
{
    struct ktrace_part *part = &replay.parts[hit->part_count++];

    if (type == KTRACE_IS_str) {
        ktrace_add_part(part, KTRACE_PART_STRING, at, 0);
        while (KTRACE_LOAD(*at) != 0) {
            at++;
        }
        return at + 1;
    }
    if (type == KTRACE_IS_bytes) {
        const uint32_t size = ktrace_load_16(at) & ~KTRACE_BYTES_CUT;
        ktrace_add_part(part, KTRACE_PART_BYTES, at + 2, size);
        return at + 2 + size;
    }
    part = ktrace_add_part(part, KTRACE_PART_PASSING_CONSTANT,
                           ktrace_decode_constant(&replay.decoder, &at, end), 0);
    if (type == KTRACE_IS_format) {
        ktrace_add_part(part, KTRACE_PART_RAW, at, (size_t)(end - at));
        hit->part_count++;
    }
    return at;
}

/* Makes a hit of a record, as the event's writer did. */
static void replay_event(const struct ktrace_record *record, struct ktrace_cpu *cpu)
{
    const struct ktrace_schema *schema = ktrace_schema_of(record->id);
    const uint32_t lead = ktrace_state.list->events[record->id - KTRACE_FIRST_EVENT].lead;
    const uint8_t *at = record->payload;
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, cpu, record->id, replay.payload, 0);
    hit.parts = replay.parts;
    hit.time = record->time;
    hit.replayed = true;
    for (const struct ktrace_field_schema *field = schema->fields; field->name != NULL; field++) {
        hit.size = (uint16_t)(hit.size + ktrace_types[field->type].size);
    }
    if (lead != 0) {
        ktrace_decode_thread(&replay.decoder, *at++, &replay.subject);
        ktrace_lead_with_thread(replay.payload, &replay.subject);
        hit.subject = &replay.subject;
        hit.lead = (uint8_t)lead;
    }
    ktrace_copy((uint8_t *)replay.payload + lead, at, hit.size - lead);
    at += hit.size - lead;
    for (const struct ktrace_field_schema *field = schema->fields; field->name != NULL; field++) {
        if (ktrace_types[field->type].size == 0) {
            at = replay_part(&hit, field->type, at, record->payload + record->size);
        }
    }
    ktrace_dispatch(&hit);
}

/* The rings of the instances that record anything. */
#define REPLAY_EACH_INSTANCE(index, cpu)                        \
    KTRACE_EACH_BIT (index, (cpu)->instances & ktrace_state.on) \
        if (ktrace_live_buffer(index)->info.groups != 0)

static void replay_block(struct ktrace_cpu *cpu, const struct ktrace_ring_piece *piece)
{
    struct ktrace_decoder *decoder = &replay.decoder;
    struct ktrace_record record;

    decoder->walk.at = (const uint8_t *)(piece->block + 1);
    decoder->walk.end = decoder->walk.at + piece->size;
    decoder->walk.base = piece->block->time;
    ktrace_decode_block(decoder);
    for (uint32_t count = 0; ktrace_decode_next(decoder, &record); count++) {
        cpu->thread = decoder->has_thread ? &decoder->thread : NULL;
        REPLAY_EACH_INSTANCE(index, cpu)
        {
            if (decoder->thread_named) {
                ktrace_ring_forget_thread(cpu->rings[index]);
            }
            if (decoder->restarted != 0 && count >= piece->skipped) {
                ktrace_ring_restart(cpu->rings[index], decoder->restarted);
            }
        }
        decoder->thread_named = false;
        decoder->restarted = 0;
        if (count >= piece->skipped && record.id >= KTRACE_FIRST_EVENT &&
            record.id < ktrace_state.codebook->ids) {
            replay_event(&record, cpu);
        }
    }
}

/* Nobody knows which lost events were wanted, so every instance counts them all. */
static void replay_losses(struct ktrace_cpu *cpu, struct ktrace_counts *reached,
                          const struct ktrace_counts *at, uint64_t now)
{
    struct ktrace_counts lost;

    lost.events = at->events - reached->events;
    lost.full = at->full - reached->full;
    lost.nested = at->nested - reached->nested;
    REPLAY_EACH_INSTANCE(index, cpu)
    {
        ktrace_ring_add_losses(cpu->rings[index], &lost, now);
    }
    ktrace_copy(reached, at, sizeof(*reached));
}

/* An event with two 64-bit fields, as its own writer stores it. */
static __attribute__((noinline)) void replay_sample_event(struct ktrace_ring *ring, uint64_t value)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_reservation room;

    if (ktrace_reserve(&room, ring, KTRACE_FIRST_EVENT, 16)) {
        ktrace_at(room.payload)->wide = ktrace_at(room.payload + 8)->wide = value;
        ktrace_publish(&room, ring);
    }
    ktrace_port_restore_interrupts(saved);
}

/* Times events in the early ring, which nobody reads now, for the tracer's share in a report. */
static void replay_measure_cost(struct ktrace_ring *ring)
{
    const uint32_t count = KTRACE_BLOCK_SIZE / 128;
    uint64_t least = UINT64_MAX;

    ring->window = KTRACE_TIME_SPAN;
    for (uint32_t round = 0; round < 3; round++) {
        ring->block->fill = sizeof(struct ktrace_block);
        const uint64_t start = ring->base = ktrace_clock();
        for (uint32_t i = 0; i < count; i++) {
            replay_sample_event(ring, i);
        }
        const uint64_t ticks = ktrace_clock() - start;
        least = ticks < least ? ticks : least;
    }
    ktrace_describe("event_cost %llu %u", (unsigned long long)least, (unsigned)count);
}

void ktrace_replay(struct ktrace_buffer *early)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_ring *ring = ktrace_buffer_ring(early, 0);
    struct ktrace_cpu *cpu = &ktrace_state.cpus[0];
    struct ktrace_thread *const running = cpu->thread;
    struct ktrace_ring_cursor cursor;
    struct ktrace_position end;
    struct ktrace_counts reached;
    struct ktrace_block_info info;
    struct ktrace_ring_piece piece;

    replay.decoder.codebook = ktrace_state.codebook;
    replay.decoder.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    replay.decoder.walk.lengths = (const uint8_t *)(ktrace_state.codebook + 1);
    replay.decoder.walk.ids = ktrace_state.codebook->ids;
    ktrace_ring_end(ring, &end);
    ktrace_ring_seek(ring, &cursor, &end);
    ktrace_copy(&reached, &cursor.next.at, sizeof(reached));
    while (ktrace_ring_read(ring, &cursor, &end, &info, &piece, NULL)) {
        replay_losses(cpu, &reached, &info.at, info.time);
        replay_block(cpu, &piece);
        reached.events += info.events;
    }
    replay_losses(cpu, &reached, &end.at, ktrace_clock());
    cpu->thread = running;
    KTRACE_EACH_BIT (index, cpu->instances) {
        ktrace_ring_forget_thread(cpu->rings[index]);
    }
    if (!ktrace_aligned_only) {
        replay_measure_cost(ring);
    }
    ktrace_port_restore_interrupts(saved);
}

#endif
