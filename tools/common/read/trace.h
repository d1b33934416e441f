/*
 * A trace is read in two steps. Indexing checks every chunk once, takes in the metadata, counts
 * what each ring kept and lost, and notes where its chunks lie. A merge (merge.h) then reads the
 * rings side by side in time order, as often as needed. Neither keeps records in memory.
 */
#ifndef TOOLS_READ_TRACE_H
#define TOOLS_READ_TRACE_H

#include "common/image/notes.h"
#include "common/image/records.h"
#include "metadata.h"
#include "position.h"

#define TRACE_CPU_LIMIT 1024U
#define TRACE_RING_LIMIT 16384U
#define NANOSECONDS UINT64_C(1000000000)

/* One instance's buffer. */
struct trace_buffer {
    size_t index;
    uint32_t id;
    char *name; /* printable */
    uint32_t mode;
    uint32_t flags;
    uint32_t groups;
    uint32_t tracer;
    uint64_t kept;
};

/* Sound chunks, not all of them this ring's. */
struct stretch {
    uint64_t start;
    uint64_t end;
    bool after_damage;
};

struct stretches {
    struct stretch *items;
    size_t count;
    size_t capacity;
};

struct trace_thread {
    uint64_t id;
    uint64_t process; /* 0 for none */
    char name[17];    /* as recorded: any bytes. Empty if the target has no threads */
    char process_name[17];
};

/* Readings before and after a step back, or a step forward that may be a false wrap. */
struct clock_jump {
    uint64_t before;
    uint64_t after;
    uint64_t shift; /* to add to the readings from then on */
};

/* What clock.c notes of one ring's readings. */
struct ring_clock {
    ARRAY(struct clock_jump) jumps;
    bool started;
    bool steady;
    uint64_t first;
    uint64_t highest; /* since the last jump */
    uint64_t last_gap;
    bool periodic;
    bool behind; /* the last reading, `behind_at`, was well below `highest` */
    uint64_t behind_at;
    uint64_t same_ticks; /* events in a row with one time */
    size_t first_jump;   /* these two are as they were before this part of a stream */
    uint64_t first_highest;
};

struct trace_clock {
    uint64_t zero;
    uint64_t before_wrap; /* ticks from the first instruction to `zero` */
    bool repairs;
    ARRAY(uint64_t) cpu_shifts; /* empty if none has one */
    bool cpus_disagree;
    uint64_t longest_standstill; /* events in a row with one time */
    uint64_t glitches;
    uint64_t false_wraps;
    uint64_t restarts;
};

struct trace_ring {
    size_t index;
    struct trace_buffer *buffer;
    uint32_t cpu;
    uint64_t bytes;
    uint64_t used_bytes;
    uint64_t kept;
    uint64_t lost[LOSS_CAUSES];
    uint64_t consumed_before; /* by reads that came before this image */
    bool half_written;
    bool closed; /* its last chunk was a closing one */
    struct stretches stretches;
    struct stretches span_blocks; /* runs of the blocks that may hold free spans */
    struct ring_position first_position;
    struct ring_position position;
    uint64_t first_ticks; /* of the last event before this part of a stream */
    uint64_t last_ticks;
    struct ring_clock clock;
    uint64_t damage_seen;
};

struct trace_histogram {
    uint32_t id;
    uint64_t offset;
    ARRAY(uint64_t) row_offsets;
};

struct trace {
    const char *name;
    int fd; /* the image, whatever the input was */
    uint64_t start;
    uint64_t size;
    bool owns_fd;
    bool has_header;
    bool complete;
    bool has_threads;
    struct ktrace_header header;
    uint32_t cpus;
    uint64_t forced_clock_hz;
    struct metadata metadata;
    struct codebook codebook;
    ARRAY(struct trace_buffer *) buffers;
    ARRAY(struct trace_ring *) rings;
    struct map buffers_by_id;
    struct map rings_by_key;
    struct map histograms_by_id;
    ARRAY(struct trace_histogram *) histograms;
    uint64_t id_counts[EVENT_IDS];
    uint64_t earliest_ticks;
    uint64_t latest_ticks;
    struct trace_clock clock;
    struct notes notes;
};

struct trace *trace_create(const char *name);
void trace_destroy(struct trace *trace);
/* Forgets all but the input and the notes, because another boot begins. */
void trace_restart(struct trace *trace);

/* Takes an image, console log, raw RAM or ELF core. Says why on stderr if it returns NULL. */
struct trace *trace_open(int fd, const char *name);
/* The same for a path, or "-". */
struct trace *trace_open_path(const char *path);

/*
 * Indexes the image in trace->fd. Called again with the next part of a stream there, it keeps the
 * metadata and the rings' positions. Says why on stderr if it returns false.
 */
bool trace_index(struct trace *trace);

/* 0 if it is not known. */
static inline uint64_t trace_clock_hz(const struct trace *trace)
{
    return trace->forced_clock_hz != 0 ? trace->forced_clock_hz : trace->metadata.clock_hz;
}

static inline uint64_t trace_duration(const struct trace *trace, uint64_t ticks)
{
    const uint64_t hz = trace_clock_hz(trace);

    if (hz == NANOSECONDS || hz == 0) {
        return ticks;
    }
    return ticks / hz * NANOSECONDS + ticks % hz * NANOSECONDS / hz;
}

uint64_t trace_time_by_rates(const struct trace *trace, uint64_t ticks);

/* Nanoseconds since the target's first instruction. */
static inline uint64_t trace_time(const struct trace *trace, uint64_t ticks)
{
    if (trace->metadata.rates.count != 0 && trace->forced_clock_hz == 0) {
        return trace_time_by_rates(trace, ticks);
    }
    return trace_duration(trace, (ticks > trace->clock.zero ? ticks - trace->clock.zero : 0) +
                                     trace->clock.before_wrap);
}

uint64_t trace_kept(const struct trace *trace);
uint64_t ring_lost(const struct trace_ring *ring);
uint64_t trace_lost(const struct trace *trace);
const char *mode_name(uint32_t mode);
const char *tracer_name(uint32_t tracer);

#endif
