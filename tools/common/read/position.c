#include "position.h"

const char *const loss_cause_names[LOSS_CAUSES] = {"overwritten", "damaged", "full", "nested",
                                                   "consumed"};

_Static_assert(offsetof(struct ktrace_ring_info, buffer) ==
                       offsetof(struct ktrace_block_info, buffer) &&
                   offsetof(struct ktrace_ring_info, cpu) ==
                       offsetof(struct ktrace_block_info, cpu),
               "ring and block chunks name their ring alike");

bool chunk_ring(const struct chunk *chunk, uint32_t *buffer, uint32_t *cpu)
{
    const uint8_t *const info = chunk->payload;

    if (!(chunk->type == KTRACE_CHUNK_RING && chunk->length >= sizeof(struct ktrace_ring_info)) &&
        !(chunk->type == KTRACE_CHUNK_BLOCK && chunk->length >= sizeof(struct ktrace_block_info))) {
        return false;
    }
    *buffer = (uint32_t)LOAD_MEMBER(info, struct ktrace_block_info, buffer, chunk->big_endian);
    *cpu = (uint32_t)LOAD_MEMBER(info, struct ktrace_block_info, cpu, chunk->big_endian);
    return true;
}

bool chunk_opens_ring(const struct chunk *chunk)
{
    return chunk->type == KTRACE_CHUNK_RING &&
           (LOAD_MEMBER(chunk->payload, struct ktrace_ring_info, flags, chunk->big_endian) &
            KTRACE_RING_END) == 0;
}

static bool advance(uint64_t *expected, uint64_t found, uint64_t *lost)
{
    const bool forwards = found >= *expected;

    if (forwards) {
        *lost += found - *expected;
    }
    *expected = found;
    return forwards;
}

bool position_reach(struct ring_position *position, const struct chunk *chunk,
                    uint64_t lost[LOSS_CAUSES])
{
    const uint8_t *const counts = chunk->payload + (chunk->type == KTRACE_CHUNK_RING
                                                        ? offsetof(struct ktrace_ring_info, at)
                                                        : offsetof(struct ktrace_block_info, at));
    const struct ktrace_counts at = {
        .events = LOAD_MEMBER(counts, struct ktrace_counts, events, chunk->big_endian),
        .full = LOAD_MEMBER(counts, struct ktrace_counts, full, chunk->big_endian),
        .nested = LOAD_MEMBER(counts, struct ktrace_counts, nested, chunk->big_endian),
    };
    const bool opens = chunk_opens_ring(chunk);
    const bool after_damage =
        position->after_damage ||
        (opens && LOAD_MEMBER(chunk->payload, struct ktrace_ring_info, flags, chunk->big_endian) &
                      KTRACE_RING_AFTER_DAMAGE);
    const enum loss_cause missing = after_damage ? LOSS_DAMAGED
                                    : opens      ? LOSS_CONSUMED
                                                 : LOSS_OVERWRITTEN;
    const bool taken = missing == LOSS_CONSUMED;
    struct ktrace_counts *const expected = &position->expected;

    if (!position->known) {
        *expected = at;
    }
    position->known = true;
    position->after_damage = false;
    const bool events = advance(&expected->events, at.events, &lost[missing]);
    const bool full = advance(&expected->full, at.full, &lost[taken ? missing : LOSS_FULL]);
    const bool nested = advance(&expected->nested, at.nested, &lost[taken ? missing : LOSS_NESTED]);
    return events && full && nested;
}
