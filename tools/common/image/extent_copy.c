#include "extent_copy.h"

#include <sys/mman.h>

/* A ring's numbers jump at its head and after its pinned blocks, and one may be mid-reuse. */
#define SOUND_JUMPS 4U

static struct ktrace_block *block_in(struct ktrace_ring *ring, uint32_t slot)
{
    return (struct ktrace_block *)((uint8_t *)ring + ring->blocks +
                                   (uint64_t)slot * ring->block_size);
}

static bool is_block(const struct ktrace_ring *ring, const struct ktrace_block *block)
{
    const uint32_t used = block->fill & KTRACE_FILL_BYTES;
    return block->sequence != 0 && used >= sizeof *block && used <= ring->block_size;
}

/* Where the head block is missing, the newest one that is there takes its place. */
static void mend_head(struct ktrace_ring *ring)
{
    uint32_t newest = 0;

    for (uint32_t slot = 0; slot < ring->opened; slot++) {
        const struct ktrace_block *const block = block_in(ring, slot);

        if (is_block(ring, block) && block->sequence > newest) {
            newest = block->sequence;
            ring->head = slot;
        }
    }
    if (newest == 0) {
        *block_in(ring, ring->head) = (struct ktrace_block){.fill = sizeof(struct ktrace_block),
                                                            .sequence = ring->tail.sequence,
                                                            .at = ring->tail.at};
    }
}

static void swap_ring(struct ktrace_ring *ring)
{
    swap_fields(ring, "884444444444"
                      "8"
                      "8884444"
                      "884444"
                      "844");
    /* To start in mid-block the reader would walk records, which are not in its byte order. */
    ring->tail.at.events -= ring->tail.fill / KTRACE_FILL_EVENT;
    ring->tail.fill = sizeof(struct ktrace_block);
}

/* `room` is the size of the copy from the ring on. */
static void check_ring(struct extent_copy *copy, struct ktrace_ring *ring, uint64_t room, bool swap)
{
    uint64_t jumps = 0;

    if (swap) {
        swap_ring(ring);
    }
    if (ring->blocks > room || ring->blocks % 8 != 0 || ring->blocks < sizeof *ring ||
        ring->block_size < 256 || ring->block_size % 8 != 0 || ring->head >= ring->opened ||
        (uint64_t)ring->opened * ring->block_size > room - ring->blocks) {
        copy->strays += UINT32_MAX;
        return;
    }
    for (uint32_t slot = 0, expected = 0; slot < ring->opened; slot++) {
        struct ktrace_block *const block = block_in(ring, slot);

        if ((uint8_t *)(block + 1) > copy->bytes + copy->size - copy->missing) {
            break;
        }
        swap_fields(block, swap ? "448888" : "");
        /* The slot after the head may have been caught with its number wiped for reuse. */
        copy->strays += !is_block(ring, block) && (block->fill == 0 || block->sequence != 0);
        jumps += slot > 0 && block->sequence != expected;
        expected = block->sequence + 1;
    }
    copy->strays += jumps > SOUND_JUMPS ? jumps - SOUND_JUMPS : 0;
    if (copy->missing > 0 && !is_block(ring, block_in(ring, ring->head))) {
        mend_head(ring);
    }
}

static void check(struct extent_copy *copy, bool swap)
{
    struct ktrace_buffer *const buffer = (struct ktrace_buffer *)copy->bytes;

    swap_fields(copy->bytes, swap ? "4444" : "");
    void *const rest = &buffer->extent + 1;
    if (buffer->extent.kind == KTRACE_EXTENT_METADATA) {
        swap_fields(rest, swap ? "4444" : "");
        const uint64_t codebook = ((const struct ktrace_metadata *)copy->bytes)->codebook;
        if (swap && codebook != 0 && codebook + sizeof(struct ktrace_codebook) <= copy->size) {
            swap_fields(copy->bytes + codebook, "8224");
        }
    } else if (buffer->extent.kind == KTRACE_EXTENT_HISTOGRAM) {
        swap_fields(rest, swap ? "n8444444" : "");
    } else {
        swap_fields(rest, swap ? "n44448444" : "");
        uint64_t at = sizeof *buffer;
        for (uint32_t cpu = 0; cpu < buffer->cpus && cpu < KTRACE_MAX_CPUS &&
                               at + sizeof(struct ktrace_ring) <= copy->size;
             cpu++, at += sizeof(struct ktrace_ring)) {
            check_ring(copy, (struct ktrace_ring *)(copy->bytes + at), copy->size - at, swap);
        }
    }
}

struct extent_copy extent_copy_read(const struct memory *memory, const struct segment *pieces,
                                    size_t count, bool swap)
{
    const uint64_t size = pieces[count - 1].place + pieces[count - 1].size;
    /* Zeroed pages that cost nothing until written, and at least one, which any header fits. */
    struct extent_copy copy = {.bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
                                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
                               .size = size,
                               .missing = size};

    if (copy.bytes == MAP_FAILED) {
        return (struct extent_copy){0};
    }
    for (const struct segment *piece = pieces; piece < pieces + count; piece++) {
        copy.missing -= memory_read(memory, piece->address, copy.bytes + piece->place, piece->size);
    }
    check(&copy, swap);
    return copy;
}

void extent_copy_free(struct extent_copy *copy)
{
    if (copy->bytes != NULL) {
        munmap(copy->bytes, copy->size);
    }
    *copy = (struct extent_copy){0};
}
