#include "record.h"

#include "../base/bytes.h"
#include "../include/internal/atomics.h"

bool ktrace_walk_code(struct ktrace_walk *walk, struct ktrace_record *record)
{
    const size_t left = (size_t)(walk->end - walk->at);
    const uint32_t code = left > 0 ? *walk->at : 0;

    record->id = KTRACE_CODE_ID(code);
    record->start = walk->at;
    if (code == KTRACE_CODE_TIME || code == KTRACE_CODE_RESTART) {
        if (!ktrace_walk_payload(walk, record, walk->at + 1, 8)) {
            return false;
        }
        record->time =
            ktrace_load_32(record->payload) | (uint64_t)ktrace_load_32(record->payload + 4) << 32;
        walk->base = code == KTRACE_CODE_TIME ? record->time : walk->base;
        return true;
    }
    if (code == KTRACE_CODE_RUNNING) {
        return ktrace_walk_payload(walk, record, walk->at + 1, 1);
    }
    if (code == KTRACE_CODE_THREAD || code == KTRACE_CODE_CONSTANT) {
        return ktrace_walk_payload(walk, record, walk->at + 1, KTRACE_VARIABLE) && record->size > 0;
    }
    if (left < KTRACE_HEADER_SIZE + 2) {
        return false;
    }
    const uint8_t *const after_header = walk->at + KTRACE_HEADER_SIZE;
    record->time = walk->base + (ktrace_load_32(walk->at) >> 8);
    if (code == KTRACE_CODE_WIDE) {
        record->id = ktrace_load_16(after_header) % KTRACE_ID_LIMIT;
        return ktrace_walk_payload(walk, record, after_header + 2,
                                   record->id < walk->ids ? walk->lengths[record->id]
                                                          : KTRACE_VARIABLE);
    }
    return code >= KTRACE_CODE_SWITCH && code <= KTRACE_CODE_RETURN &&
           ktrace_walk_payload(walk, record, after_header, code == KTRACE_CODE_SWITCH ? 2 : 4);
}

size_t ktrace_cut_records(struct ktrace_walk *walk, uint32_t events)
{
    uint8_t *const start = (uint8_t *)(uintptr_t)walk->at;
    uint8_t *to = start;
    uint8_t *running = NULL; /* the RUNNING record among those kept */
    struct ktrace_record record;

    for (const uint8_t *from = start; events > 0 && ktrace_walk_next(walk, &record);
         from = walk->at) {
        const uint32_t code = *from;

        events -= ktrace_is_event(&record);
        if (code == KTRACE_CODE_THREAD || code == KTRACE_CODE_CONSTANT) {
            ktrace_copy(to, from, (size_t)(walk->at - from));
            to += walk->at - from;
        } else if ((code == KTRACE_CODE_RUNNING || code == KTRACE_CODE_SWITCH) &&
                   !KTRACE_MUTANT(CUT_LOSES_THREAD)) {
            /* Only the last one counts, and it must stay after the description that it means. */
            const uint8_t handle = code == KTRACE_CODE_RUNNING
                                       ? record.payload[0]
                                       : record.payload[0] % KTRACE_HANDLE_LIMIT;
            if (running != NULL) {
                ktrace_copy(running, running + 2, (size_t)(to - running) - 2);
                to -= 2;
            }
            running = to;
            *to++ = KTRACE_CODE_RUNNING;
            *to++ = handle;
        }
    }
    ktrace_copy(to, walk->at, (size_t)(walk->end - walk->at));
    return (size_t)(to - start) + (size_t)(walk->end - walk->at);
}
