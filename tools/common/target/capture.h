/*
 * A trace on its way to a file. Passes are spooled to disk as they come, so that memory stays flat,
 * and converted at the end. Failures are reported on stderr.
 */
#ifndef TOOLS_TARGET_CAPTURE_H
#define TOOLS_TARGET_CAPTURE_H

#include "common/base/output_file.h"
#include "common/export/convert.h"
#include "fetch.h"

struct capture {
    const char *path;
    const struct view *format;
    struct output_file output; /* for a regular file, not open until the end */
    bool is_regular;

    /* The caller may set these. */
    bool deterministic;
    bool quiet;         /* leave out the closing line that counts the events */
    bool even_if_empty; /* a failure with no event still replaces an earlier file */
    /* The target will not keep these events, so the spool has a name, and outlasts a failure. */
    bool only_copy;

    int spool; /* -1 until the first chunks are written */
    struct buffer spool_path;
    struct buffer header;
    struct buffer pending;
    uint64_t bytes; /* these two include what is pending */
    uint64_t events;
    bool full;        /* the disk took no more */
    uint64_t unsaved; /* events that came after that */
};

/* Call it before changing the target. `fallback` is the format of a path with no extension. */
enum trace_status capture_open(struct capture *capture, const char *path, const char *fallback);

struct chunk_sink capture_sink(struct capture *capture);
/* Adds a line of metadata after the passes so far, if there were any. */
void capture_describe(struct capture *capture, const char *keyword, const char *text);

/* Returns true if all that has come is in the spool. */
bool capture_flush(struct capture *capture);
/* Forgets what was spooled. A mapping of the spool stays valid. */
void capture_restart(struct capture *capture);

/*
 * Flushes, and has the target free what is now safe. If the disk is full, it says what became of
 * the rest.
 */
bool capture_release(struct capture *capture, struct fetch *fetch);

/* Writes any passes that came, and gives the exit status of a command that went `well` or not. */
enum trace_status capture_finish(struct capture *capture, bool well);

#endif
