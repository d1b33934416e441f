#include "instance.h"

#include "../base/bytes.h"
#include "../base/heap.h"

#if KTRACE_SETTINGS

void ktrace_attach_buffer(uint32_t index, uint32_t place, void *memory, uint32_t slots,
                          const char *name, bool from_heap)
{
    struct ktrace_instance *instance = &ktrace_state.instances[index];
    struct ktrace_buffer *buffer = ktrace_buffer_init(memory, slots, name);

    for (uint32_t cpu = 0; cpu < buffer->cpus; cpu++) {
        ktrace_buffer_ring(buffer, cpu)->bit = (uint16_t)(1U << index);
    }
    buffer->from_heap = from_heap;
    buffer->info.flags = place != (instance->live & 1) ? KTRACE_BUFFER_SNAPSHOT : 0;
    if (index == 0) {
        ktrace_pin_buffer(buffer);
    }
    ktrace_list_extent(&buffer->extent, KTRACE_EXTENT_BUFFER, (size_t)buffer->size);
    KTRACE_RELEASE(instance->buffers[place], buffer);
}

void ktrace_free_buffer(struct ktrace_buffer *buffer)
{
    ktrace_unlist_extent(&buffer->extent);
    buffer->extent.magic = 0;
    ktrace_free(buffer->from_heap ? buffer : NULL, (size_t)buffer->size);
}

uint32_t ktrace_instance_slots(uint32_t index)
{
    const struct ktrace_buffer *buffer = ktrace_live_buffer(index);

    return buffer != NULL ? ktrace_buffer_ring(buffer, 0)->slots : 0;
}

void ktrace_take_snapshot(uint32_t index)
{
    struct ktrace_instance *instance = &ktrace_state.instances[index];
    struct ktrace_buffer *full = ktrace_live_buffer(index);
    const uint32_t other = KTRACE_LOAD(instance->buffers[0]) == full;
    struct ktrace_buffer *spare = KTRACE_ACQUIRE(instance->buffers[other]);

    if (full != NULL && spare != NULL) {
        for (uint32_t cpu = 0; cpu < spare->cpus; cpu++) {
            ktrace_ring_forget_thread(ktrace_buffer_ring(spare, cpu));
        }
        KTRACE_RELEASE(instance->live, other);
        ktrace_point_to_live_rings(index);
        ktrace_change_bits(&spare->info.flags, KTRACE_BUFFER_SNAPSHOT | KTRACE_BUFFER_ON,
                           KTRACE_LOAD(full->info.flags) & KTRACE_BUFFER_ON);
        ktrace_change_bits(&full->info.flags, KTRACE_BUFFER_SNAPSHOT, KTRACE_BUFFER_SNAPSHOT);
    }
}

void ktrace_count_ring(const struct ktrace_ring *ring, struct ktrace_ring_counts *counts)
{
    const struct ktrace_counts *tail = &ring->tail.at;
    struct ktrace_ring_cursor cursor;
    struct ktrace_position end;
    struct ktrace_block_info block;
    struct ktrace_ring_piece piece;

    ktrace_zero(counts, sizeof(*counts));
    ktrace_ring_end(ring, &end);
    ktrace_ring_seek(ring, &cursor, &end);
    while (ktrace_ring_read(ring, &cursor, &end, &block, &piece, NULL)) {
        counts->kept += block.events;
        if (block.at.events < ring->boot_events) {
            const uint64_t left = ring->boot_events - block.at.events;
            counts->from_boot += left < block.events ? left : block.events;
        }
    }
    counts->overwritten = end.at.events - tail->events - counts->kept;
    counts->dropped = end.at.full - tail->full + end.at.nested - tail->nested;
    counts->consumed = ktrace_counts_total(tail) - ring->rewound;
}

bool ktrace_backlog(void)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint32_t cpu = ktrace_port_cpu();
    bool found = false;

    KTRACE_EACH_BIT (index, KTRACE_ACQUIRE(ktrace_state.cpus[cpu].instances)) {
        const struct ktrace_ring *ring = KTRACE_LOAD(ktrace_state.cpus[cpu].rings[index]);
        const uint32_t blocks = ring->block->sequence - KTRACE_LOAD(ring->tail.sequence);
        /* A ring that nobody has ever drained is full on purpose, as is a flight recorder's. */
        found = found || (KTRACE_LOAD(ring->drained) && blocks > ring->slots / 8);
    }
    ktrace_port_restore_interrupts(saved);
    return found;
}

#endif
