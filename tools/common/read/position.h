/* Follows a ring's counts from chunk to chunk. Whatever they skip is a loss at that place. */
#ifndef TOOLS_READ_POSITION_H
#define TOOLS_READ_POSITION_H

#include "common/image/chunk.h"

enum loss_cause {
    LOSS_OVERWRITTEN,
    LOSS_DAMAGED,
    LOSS_FULL,
    LOSS_NESTED,
    LOSS_CONSUMED,
    LOSS_CAUSES,
};

extern const char *const loss_cause_names[LOSS_CAUSES];

struct ring_position {
    struct ktrace_counts expected;
    bool known;
    bool after_damage; /* bytes were skipped since the ring's last chunk */
};

/* The buffer's id and the CPU of a ring or block chunk. False for any other, or one too short. */
bool chunk_ring(const struct chunk *chunk, uint32_t *buffer, uint32_t *cpu);
bool chunk_opens_ring(const struct chunk *chunk);

/*
 * Moves to the start of a ring or block chunk and adds to `lost`; the caller then counts each event
 * into expected.events. Returns false if the counts went backwards.
 */
bool position_reach(struct ring_position *position, const struct chunk *chunk,
                    uint64_t lost[LOSS_CAUSES]);

#endif
