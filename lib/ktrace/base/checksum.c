/*
 * One multiplication per word and no table: small enough for a microcontroller and fast enough for
 * a 32 MiB read in an emulator. Each step is a bijection, so a change within one word always shows.
 */
#include "../include/format.h"

static inline uint32_t checksum_step(uint32_t sum, uint32_t word)
{
    sum = (sum ^ word) * 0x9e3779b1U;
    return sum ^ (sum >> 15);
}

uint32_t ktrace_checksum(uint32_t seed, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    const uint8_t *const words_end = bytes + (size & ~(size_t)3);
    uint32_t sum = checksum_step(~seed, (uint32_t)size);

    for (; bytes != words_end; bytes += 4) {
        sum = checksum_step(sum, (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 |
                                     (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24);
    }
    uint32_t rest = 0;
    for (size_t left = size & 3; left > 0; left--) {
        rest = rest << 8 | bytes[left - 1];
    }
    return checksum_step(sum, rest);
}
