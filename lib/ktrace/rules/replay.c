/* Passes the events of the early ring through the rules, and into the rings that replace it. */
#include "../base/bytes.h"
#include "rule.h"

#if KTRACE_SETTINGS

static void replay_record(const uint64_t *record, uint64_t block_time)
{
    size_t header_words = 0;
    const size_t words = ktrace_record_words(record, &header_words);
    const uint32_t id = (uint32_t)record[0] & KTRACE_RECORD_ID_MASK;
    struct ktrace_hit hit;

    if (id == KTRACE_RECORD_THREAD) {
        struct ktrace_thread_record thread;
        ktrace_zero(&thread, sizeof(thread));
        ktrace_copy(&thread, record + header_words, 8 * words);
        ktrace_set_thread(&thread);
        return;
    }
    const int64_t distance = (int64_t)(record[0] - (block_time << KTRACE_RECORD_TIME_SHIFT));
    ktrace_hit_init(&hit, &ktrace_state.cpus[0], id, record + header_words, (uint32_t)words);
    hit.time = block_time + (uint64_t)(distance >> KTRACE_RECORD_TIME_SHIFT);
    hit.replayed = true;
    ktrace_dispatch(&hit);
}

/* An event with two 64-bit fields, as its fast writer stores it. */
static __attribute__((noinline)) void replay_sample_event(struct ktrace_ring *ring, uint64_t value)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_reservation room;

    if (ktrace_reserve(&room, ring, KTRACE_FIRST_EVENT, 2)) {
        room.payload[0] = room.payload[1] = value;
        ktrace_publish(&room, ring);
    }
    ktrace_port_restore_interrupts(saved);
}

/* Times events in the early ring, which nobody reads now, for the tracer's share in a report. */
static void replay_measure_cost(struct ktrace_ring *ring)
{
    const uint32_t count = KTRACE_BLOCK_SIZE / 128;
    uint64_t least = UINT64_MAX;

    for (uint32_t round = 0; round < 3; round++) {
        ring->block.pointer->fill = sizeof(struct ktrace_block);
        ring->deadline = UINT64_MAX;
        const uint64_t start = ktrace_clock();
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
    const bool has_thread = cpu->thread_words > 0;
    struct ktrace_thread_record thread;

    ktrace_copy(&thread, &cpu->thread, sizeof(thread));
    /* The early ring is one-shot and was never read, so its slots are in order. */
    for (uint32_t slot = 0; slot < ring->opened; slot++) {
        const struct ktrace_block *block = ktrace_ring_slot(ring, slot);
        const uint64_t *end = (const uint64_t *)block + (block->fill & KTRACE_FILL_BYTES) / 8;
        for (const uint64_t *record = (const uint64_t *)(block + 1); record < end;) {
            size_t header_words = 0;
            replay_record(record, block->time);
            record += ktrace_record_words(record, &header_words);
            record += header_words;
        }
    }
    if (has_thread) {
        ktrace_set_thread(&thread);
    }
    /* Nobody knows which dropped events were wanted, so every instance counts them all. */
    KTRACE_EACH_BIT (index, cpu->instances & ktrace_state.on) {
        const struct ktrace_buffer *buffer = ktrace_live_buffer(index);
        if (buffer->info.groups != 0) {
            ktrace_ring_drop(ktrace_buffer_ring(buffer, 0), ring->full.low + ring->nested.low);
        }
    }
    replay_measure_cost(ring);
    ktrace_port_restore_interrupts(saved);
}

#endif
