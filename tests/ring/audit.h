/*
 * Decodes an image, and checks each event against the place that the
 * image gives it. An event that is torn, stale, repeated, mistimed, another thread's, or after a
 * miscounted loss therefore fails the proof.
 */
#ifndef TESTS_RING_AUDIT_H
#define TESTS_RING_AUDIT_H

#include "rig.h"

#define AUDIT_MAX_EVENTS (RIG_MAX_SLOTS * KTRACE_BLOCK_SIZE / 4)

struct audit_ring {
    struct ktrace_counts begin;
    struct ktrace_counts end;
    uint64_t consumed;
    bool half_written;
    size_t count;
    uint64_t numbers[AUDIT_MAX_EVENTS];
    uint64_t restarts[AUDIT_MAX_EVENTS]; /* when tracing came back on before each, or 0 */
};

struct audit_image {
    size_t size;
    _Alignas(8) uint8_t bytes[RIG_CPUS * (RIG_MAX_SLOTS + 4) * (KTRACE_BLOCK_SIZE + 64) + 2048];
};

struct audit {
    struct audit_ring rings[RIG_CPUS];
};

extern uint64_t audit_nested; /* the number of an event that interrupted another */

/* One pass, `piece` bytes at a time. */
void audit_read(struct audit_image *image, struct ktrace_root *root, uint32_t flags, size_t piece);
void audit_decode(struct audit *audit, const struct audit_image *image);

/* Both, on the live trace. The result lasts until the next call. */
const struct audit *audit_pass(uint32_t flags);

uint64_t audit_overwritten(const struct audit_ring *ring);

#endif
