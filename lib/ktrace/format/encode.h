/*
 * Writes records a byte at a time, so at any alignment. Each function takes where to write and the
 * end of the room, and returns where it stopped: at that end, if what it was given did not fit.
 */
#ifndef KTRACE_ENCODE_H
#define KTRACE_ENCODE_H

#include "../base/linkage.h"
#include "../include/internal/events.h"

/* The store is volatile so that no compiler merges several into an unaligned one. */
KTRACE_INLINE uint8_t *ktrace_encode_byte(uint8_t *to, const uint8_t *end, uint32_t byte)
{
    if (to < end) {
        *(volatile uint8_t *)to++ = (uint8_t)byte;
    }
    return to;
}

KTRACE_PRIVATE uint8_t *ktrace_encode_bytes(uint8_t *to, const uint8_t *end, const void *data,
                                            size_t size);
/* The low `size` bytes of a value, lowest first. */
KTRACE_PRIVATE uint8_t *ktrace_encode_number(uint8_t *to, const uint8_t *end, uint32_t value,
                                             size_t size);
/* A string in at most `room` bytes, 4 or more. One that is too long is cut, and ends in "...". */
KTRACE_PRIVATE uint8_t *ktrace_encode_string(uint8_t *to, const uint8_t *end, const char *text,
                                             size_t room);
/* The same for any kind of part but a thread. A constant's handle is already chosen. */
KTRACE_PRIVATE uint8_t *ktrace_encode_part(uint8_t *to, const uint8_t *end,
                                           const struct ktrace_part *part, size_t room);

/* Whole records. For a thread's, the caller makes sure of room for the longest. */
#define KTRACE_LONGEST_THREAD 60

KTRACE_PRIVATE uint8_t *ktrace_encode_time(uint8_t *to, const uint8_t *end, enum ktrace_code code,
                                           uint64_t time);
KTRACE_PRIVATE uint8_t *ktrace_encode_thread(uint8_t *to, uint32_t handle,
                                             const struct ktrace_thread *thread);
KTRACE_PRIVATE uint8_t *ktrace_encode_constant(uint8_t *to, const uint8_t *end, uint32_t handle,
                                               const char *text);

/* A length at `place`, for what was written after it up to `to`. A long one moves that up. */
KTRACE_PRIVATE uint8_t *ktrace_encode_length(uint8_t *to, const uint8_t *end, uint8_t *place);

#endif
