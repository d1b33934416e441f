/*
 * A target frees records as it reads them, so one that dies may have freed what it never sent.
 * This notes how far a stream has come, and joins a KTRACE_READ_FREED pass to it at that place.
 */
#ifndef TOOLS_TARGET_RESUME_H
#define TOOLS_TARGET_RESUME_H

#include "common/base/alloc.h"
#include "common/image/chunk.h"

struct ring_reached {
    uint32_t buffer;
    uint16_t cpu;
    struct ktrace_counts at;
};

struct stream_reached {
    uint32_t boot_id;
    ARRAY(struct ring_reached) rings;
};

struct resumed_pass {
    struct stream_reached *reached;
    struct chunk_sink sink;
    struct ktrace_counts from; /* in the open ring */
};

void resume_note(struct stream_reached *reached, const struct chunk *chunk);

/* Passes on what the stream has not had. */
struct chunk_sink resume_sink(struct resumed_pass *pass);

#endif
