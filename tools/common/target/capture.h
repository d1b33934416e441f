/*
 * A trace on its way to a file. Passes are spooled to disk as they come, so that memory stays flat,
 * and converted at the end. Failures are reported on stderr.
 */
#ifndef TOOLS_TARGET_CAPTURE_H
#define TOOLS_TARGET_CAPTURE_H

#include "common/base/output_file.h"
#include "common/export/convert.h"
#include "pass.h"

struct capture {
    const char *path;
    const struct view *format;
    struct output_file output; /* for a regular file, not open until the end */
    bool is_regular;
    FILE *spool;
    uint64_t bytes;
    uint64_t events;
    bool deterministic;
    bool quiet; /* leave out the closing line that counts the events */
};

/* Call it before changing the target. `fallback` is the format of a path with no extension. */
enum trace_status capture_open(struct capture *capture, const char *path, const char *fallback);

struct chunk_sink capture_sink(struct capture *capture);
/* Starts another spool and returns the former, or NULL if there can be no other. */
FILE *capture_respool(struct capture *capture);
/* Forgets what was spooled. */
void capture_restart(struct capture *capture);

/* Both end the capture. The spool may hold any input of trace_convert(). */
enum trace_status capture_write(struct capture *capture);
void capture_discard(struct capture *capture);
/* Writes any passes that came, and gives the exit status of a command that went `well` or not. */
enum trace_status capture_finish(struct capture *capture, bool well);

#endif
