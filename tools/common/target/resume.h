/*
 * Joins each pass to those before it. A pass may overlap them: a target sends again what it was not
 * told to free, and a dead one's memory holds even what it had freed. So this notes how far each
 * ring has come, and passes on only what is new.
 */
#ifndef TOOLS_TARGET_RESUME_H
#define TOOLS_TARGET_RESUME_H

#include "common/base/alloc.h"
#include "common/image/records.h"

struct ring_reached {
    struct ktrace_ring_info ring; /* `at` is the place reached */
    bool unannounced;             /* the sink has not had a chunk of this ring yet */
};

struct reached {
    uint32_t boot_id;
    struct codebook codebook;
    ARRAY(struct ring_reached) rings;
};

struct resumed_pass {
    struct reached *reached;
    struct chunk_sink sink;
    bool has_freed; /* it was read with KTRACE_READ_FREED */
    bool had_rings;
    struct ktrace_counts from; /* in the open ring */
};

struct chunk_sink resume_sink(struct resumed_pass *pass);

/* Notes where the rings of a pass start, and passes nothing on. */
struct chunk_sink resume_start_sink(struct reached *reached);

/* Whether a ring whose start was noted has been in no pass since. */
bool resume_misses_a_ring(const struct reached *reached);

#endif
