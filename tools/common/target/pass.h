/* Reads passes of the image (docs/image-format.md) from a target, a whole chunk at a time. */
#ifndef TOOLS_TARGET_PASS_H
#define TOOLS_TARGET_PASS_H

#include "common/export/live_text.h"
#include "ktrace/format.h"
#include "target.h"

/* The flags of a pass in the middle of a stream. */
#define PASS_STREAMING (KTRACE_READ_CONSUME | KTRACE_READ_CONTINUE | KTRACE_READ_NO_HISTOGRAMS)

struct image_chunk {
    uint32_t type;
    bool swapped;      /* the payload is not in the host's byte order */
    const char *bytes; /* the header and the payload, at any alignment */
    size_t size;
};

/* Finds the chunk at *offset and moves past it. False if no whole chunk is there. */
bool image_next_chunk(const char *image, size_t size, size_t *offset, struct image_chunk *chunk);

/* Copies the structure that a payload starts with, if the chunk has this type and our byte order.
 */
bool image_chunk_holds(const struct image_chunk *chunk, uint32_t type, void *info, size_t size);

struct chunk_sink {
    void (*take)(void *context, const struct image_chunk *chunk);
    void *context;
};

struct chunk_sink sink_to_buffer(struct buffer *buffer);
/* After each pass, write_live_text() gives its lines, and warns of any damage. */
struct chunk_sink sink_to_live_text(struct live_text *live);
void write_live_text(struct live_text *live);
void sink_make_chunk(struct chunk_sink sink, uint32_t type, const void *payload, size_t size);

/*
 * Reads one instance, or all for NULL. `flags` are enum ktrace_read_flag. Returns a status, and
 * leaves reporting it to the caller. A pass that a fault cuts short is still given its end chunk.
 */
int32_t target_read_pass(struct target *target, const char *instance, uint32_t flags,
                         struct chunk_sink sink);

/* The same from a served guest's memory, with no help from the guest. */
int32_t target_recover_pass(struct target *target, const char *instance, struct chunk_sink sink);

/*
 * After a fault, reads what the dead boot left: from memory after a panic or a hang, and the
 * previous trace after a reset. A failure is reported.
 */
bool target_salvage_pass(struct target *target, const char *instance, struct chunk_sink sink);

/* Returns 0 after reporting a failure. */
uint32_t target_cpus(struct target *target);

#endif
