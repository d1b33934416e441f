#include "trim.h"

struct trim {
    const char *image;
    size_t size;
    bool keep_newest;
};

/* Blocks are kept in rising order of this. */
static uint64_t rank(const struct trim *trim, const struct ktrace_block_info *block)
{
    return trim->keep_newest ? ~block->time : block->time;
}

static uint64_t bytes_up_to(const struct trim *trim, uint64_t last_rank)
{
    struct chunk chunk;
    struct ktrace_block_info block;
    uint64_t bytes = 0;

    for (size_t at = 0; chunk_in(trim->image, trim->size, at, &chunk); at = chunk.end) {
        if (chunk_holds(&chunk, KTRACE_CHUNK_BLOCK, &block) && rank(trim, &block) <= last_rank) {
            bytes += chunk.length - sizeof block;
        }
    }
    return bytes;
}

static uint64_t last_rank_that_fits(const struct trim *trim, uint64_t limit)
{
    uint64_t last = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit != 0; bit >>= 1) {
        last |= bytes_up_to(trim, last | bit) <= limit ? bit : 0;
    }
    return last;
}

uint64_t trim_pass(const char *image, size_t size, uint64_t limit, bool keep_newest,
                   struct chunk_sink sink)
{
    const struct trim trim = {image, size, keep_newest};
    const uint64_t last_rank = last_rank_that_fits(&trim, limit);
    struct chunk chunk;
    struct ktrace_block_info block;
    struct ktrace_ring_info ring;
    uint64_t left_out = 0;
    uint64_t left_out_of_ring = 0;

    for (size_t at = 0; chunk_in(image, size, at, &chunk); at = chunk.end) {
        if (chunk_holds(&chunk, KTRACE_CHUNK_BLOCK, &block) && rank(&trim, &block) > last_rank) {
            left_out += block.events;
            left_out_of_ring += block.events;
        } else if (!keep_newest && left_out_of_ring > 0 &&
                   chunk_holds(&chunk, KTRACE_CHUNK_RING, &ring)) {
            /* A missing block reads as overwritten, but these found the buffer full. */
            ring.at.events -= left_out_of_ring;
            ring.at.full += left_out_of_ring;
            left_out_of_ring = 0;
            sink_new_chunk(sink, KTRACE_CHUNK_RING, &ring, sizeof ring, chunk.big_endian);
        } else {
            sink.take(sink.context, &chunk);
        }
    }
    return left_out;
}
