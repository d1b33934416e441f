/*
 * Fetches passes of the image (docs/image-format.md) from a target, a whole chunk at a time. The
 * sink gets each event once, however many passes it takes.
 */
#ifndef TOOLS_TARGET_FETCH_H
#define TOOLS_TARGET_FETCH_H

#include "common/export/live_text.h"
#include "resume.h"
#include "target.h"

/* The flags of a pass in the middle of a stream. */
#define PASS_STREAMING (KTRACE_READ_CONSUME | KTRACE_READ_NO_HISTOGRAMS)

/* Set the first three fields, and zero the rest. */
struct fetch {
    struct target *target;
    const char *instance; /* NULL for all, which cannot be consumed */
    struct chunk_sink sink;
    struct reached reached;
    bool has_metadata;
    bool holding; /* the target still keeps what the last pass consumed */
};

void fetch_end(struct fetch *fetch);

/*
 * `flags` are enum ktrace_read_flag. Returns a status, and leaves reporting it to the caller. A
 * pass that a fault cuts short is still given its end chunk.
 */
int32_t fetch_pass(struct fetch *fetch, uint32_t flags);

/*
 * Has the target free what the last pass consumed. Call it once that is safe on the host; until
 * then, another reader would get it again. A target without the fact `holds` has freed it already.
 */
int32_t fetch_release(struct fetch *fetch);

/* Notes where the rings start, so that what anyone takes from them from now on counts as lost. */
int32_t fetch_note_start(struct fetch *fetch);

/* A pass from a served guest's memory, with no help from the guest. */
int32_t fetch_recovered(struct fetch *fetch, uint32_t flags);

/*
 * After a fault, fetches what the dead boot left: from memory after a panic, a hang or a power-off,
 * and the previous trace after a reset. A failure is reported.
 */
bool fetch_salvage(struct fetch *fetch);

/* One pass that frees nothing. A failure is reported. */
bool fetch_once(struct target *target, const char *instance, uint32_t flags,
                struct chunk_sink sink);

/* After each pass, write_live_text() gives its lines, and warns of any damage. */
struct chunk_sink sink_to_live_text(struct live_text *live);
void write_live_text(struct live_text *live);

/* Returns 0 after reporting a failure. */
uint32_t target_cpus(struct target *target);

#endif
