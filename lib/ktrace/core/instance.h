/* The buffers of instances. All but ktrace_take_snapshot() are for control calls. */
#ifndef KTRACE_INSTANCE_H
#define KTRACE_INSTANCE_H

#include "state.h"

/* Makes `memory` the instance's buffers[place]. */
void ktrace_attach_buffer(uint32_t index, uint32_t place, void *memory, uint32_t slots,
                          const char *name, bool from_heap);
/* No CPU may still write to it. */
void ktrace_free_buffer(struct ktrace_buffer *buffer);
/* The blocks of each of an instance's rings; 0 if it has no buffer. */
uint32_t ktrace_instance_slots(uint32_t index);
/* Makes an instance's live buffer the snapshot, and its spare live, if it has one. */
void ktrace_take_snapshot(uint32_t index);

struct ktrace_ring_counts {
    uint64_t kept;
    uint64_t overwritten;
    uint64_t dropped;
    uint64_t consumed;
    uint64_t from_boot;
};

void ktrace_count_ring(const struct ktrace_ring *ring, struct ktrace_ring_counts *counts);

#endif
