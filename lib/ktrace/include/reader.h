/*
 * Turns a trace in memory into an image. The same reader serves a live target, the boot after a
 * warm reset and a host that holds a dead machine's RAM, so this part needs no port.
 */
#ifndef KTRACE_READER_H
#define KTRACE_READER_H

#include "frame.h"
#include "internal/layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Private to the library, like the fields of struct ktrace_reader. */
struct ktrace_ring_cursor {
    struct ktrace_position next;
    uint32_t slots_left;
    uint32_t tail_moves;
};

/* Where a buffer's rings ended when a pass reached it. */
struct ktrace_buffer_ends {
    uint32_t held; /* the buffer's serial number, while it awaits KTRACE_READ_RELEASE */
    struct ktrace_position at[KTRACE_MAX_CPUS];
};

struct ktrace_walk;

struct ktrace_reader {
    struct ktrace_root *root;
    char instance[KTRACE_INSTANCE_NAME_SIZE];
    uint32_t flags;
    uint32_t step;
    uint32_t metadata_read;
    uint32_t serial; /* of the extent being read */
    uint32_t item;   /* its CPU or row */
    uint32_t newest_serial;
    bool codebook_due;
    /* The host replaces these two to read the memory of an older format. */
    uint32_t block_type;
    size_t (*cut)(struct ktrace_walk *walk, uint32_t events);
    struct ktrace_ring_cursor cursor;
    /* With settings, an instance may have a second buffer: its snapshot. */
    struct ktrace_buffer_ends ends[KTRACE_SETTINGS ? 2 : 1];
#if KTRACE_SETTINGS
    /* What it takes to count the rest of the buffer as lost, should a setting free it. */
    uint32_t cpus;
    struct ktrace_ring_info ring;
    struct ktrace_counts starts[KTRACE_MAX_CPUS];
    bool
        snapshots[KTRACE_MAX_EXTENTS]; /* which of the root's entries this pass gave as snapshots */
#endif
    const uint8_t *text; /* sent after the staged bytes, straight from the trace */
    size_t text_size;
    size_t staged_size;
    size_t sent;
    uint64_t staged[KTRACE_BLOCK_SIZE / 8 + 16];
};

/*
 * Starts a pass over one instance, or over all if `instance` is NULL or empty. `flags` are enum
 * ktrace_read_flag; CONTINUE and RELEASE need a reader that is zeroed or was used on this root.
 */
int32_t ktrace_read_begin(struct ktrace_reader *reader, struct ktrace_root *root,
                          const char *instance, uint32_t flags);

/*
 * Gives the next bytes of the image, for any `size`; fewer than `size` means that the pass is over.
 * Writers go on meanwhile. The pass ends where each instance's rings ended when it reached them.
 * If a setting frees a buffer meanwhile, the rest of its events show as lost.
 */
size_t ktrace_read(struct ktrace_reader *reader, void *data, size_t size);

/* Returns the `size` bytes at `offset` from the found root, or NULL if they are not all there. */
typedef void *ktrace_locate_fn(void *context, int64_t offset, uint64_t size);

/*
 * Checks what may be the root of a dead trace, trusting none of its bytes, and makes `copy` a root
 * to read it through. `locate` must give 8-byte aligned memory; a retaining read only reads it.
 * Returns how many extents were missing or damaged, or a negative enum ktrace_status if this is no
 * usable root. copy->header.boot_id tells the newer of two roots.
 */
int32_t ktrace_recover(struct ktrace_root *copy, ktrace_locate_fn *locate, void *context);

#ifdef __cplusplus
}
#endif

#endif
