/*
 * Writes a stream's passes to a log so that each rotated file is a trace by itself: it starts with
 * the metadata, and its rings start where the former file's ended, so no loss falls between two.
 */
#ifndef FDRD_NATIVE_LOG_H
#define FDRD_NATIVE_LOG_H

#include "common/target/fetch.h"
#include "log.h"

struct native_log {
    struct log *log;
    struct buffer header;
    struct buffer metadata; /* all of this boot's chunks */
    size_t metadata_in_file;
    struct buffer histogram; /* its chunks so far, which go in one file together */
    uint64_t lost;
    bool in_pass; /* the file has a header that awaits its end */
    bool cramped; /* even a new file has no room for a block, so nothing more is written */
    bool big_endian;
    bool in_ring;
    struct ktrace_ring_info ring;         /* the open one, at the place reached */
    ARRAY(struct ktrace_ring_info) ended; /* where each ring ended last */
};

struct chunk_sink native_log_sink(struct native_log *native);

/* Forgets the boot. A file holds one boot, so the next pass starts a new one. */
void native_log_reset(struct native_log *native);

#endif
