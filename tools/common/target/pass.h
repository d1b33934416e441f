/* Reads passes of the image (docs/image-format.md) from a target, a whole chunk at a time. */
#ifndef TOOLS_TARGET_PASS_H
#define TOOLS_TARGET_PASS_H

#include "common/export/live_text.h"
#include "target.h"

/* The flags of a pass in the middle of a stream. */
#define PASS_STREAMING (KTRACE_READ_CONSUME | KTRACE_READ_CONTINUE | KTRACE_READ_NO_HISTOGRAMS)

/*
 * Reads one instance, or all for NULL. `flags` are enum ktrace_read_flag. Returns a status, and
 * leaves reporting it to the caller. A pass that a fault cuts short is still given its end chunk.
 */
int32_t target_read_pass(struct target *target, const char *instance, uint32_t flags,
                         struct chunk_sink sink);

/* The same from a served guest's memory, with no help from the guest. */
int32_t target_recover_pass(struct target *target, const char *instance, uint32_t flags,
                            struct chunk_sink sink);

/*
 * After a fault, reads what the dead boot left: from memory after a panic or a hang, and the
 * previous trace after a reset. A stream goes on from the last event that it received. A failure is
 * reported.
 */
bool target_salvage_pass(struct target *target, const char *instance, struct chunk_sink sink);

/* After each pass, write_live_text() gives its lines, and warns of any damage. */
struct chunk_sink sink_to_live_text(struct live_text *live);
void write_live_text(struct live_text *live);

/* Returns 0 after reporting a failure. */
uint32_t target_cpus(struct target *target);

#endif
