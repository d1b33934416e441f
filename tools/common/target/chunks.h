/* Whole chunks of an image in memory, and the sinks that take them. */
#ifndef TOOLS_TARGET_CHUNKS_H
#define TOOLS_TARGET_CHUNKS_H

#include "common/base/buffer.h"
#include "common/export/live_text.h"
#include "ktrace/include/format.h"

struct image_chunk {
    uint32_t type;
    bool swapped;      /* the payload is not in the host's byte order */
    const char *bytes; /* the header and the payload, at any alignment */
    size_t size;
};

/* Finds the chunk at *offset and moves past it. False if no whole chunk is there. */
bool image_next_chunk(const char *image, size_t size, size_t *offset, struct image_chunk *chunk);

/* Copies the structure that starts a payload, if the chunk has this type and our byte order. */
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

#endif
