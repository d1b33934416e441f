/*
 * The stored form of a trace: the image that files, streams and console dumps carry.
 * docs/image-format.md explains it. Integers are in the target's byte order, and no structure has
 * padding, so a layout is the same for every word size.
 */
#ifndef KTRACE_FORMAT_H
#define KTRACE_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KTRACE_FORMAT_VERSION 1U
#define KTRACE_CHUNK_MAGIC 0x43544b89U /* "\x89KTC" on a little-endian target */
#define KTRACE_CHUNK_LIMIT 65536U      /* the longest payload */
#define KTRACE_INSTANCE_NAME_SIZE 32

enum ktrace_chunk_type {
    KTRACE_CHUNK_HEADER = 1,    /* struct ktrace_header */
    KTRACE_CHUNK_METADATA = 2,  /* whole lines of text */
    KTRACE_CHUNK_RING = 3,      /* struct ktrace_ring_info */
    KTRACE_CHUNK_BLOCK = 4,     /* struct ktrace_block_info, then records */
    KTRACE_CHUNK_HISTOGRAM = 5, /* struct ktrace_histogram_info, then lines of text */
    KTRACE_CHUNK_ROWS = 6,      /* struct ktrace_rows_info, then rows */
    KTRACE_CHUNK_END = 7,       /* no payload */
};

struct ktrace_chunk {
    uint32_t magic;
    uint32_t type;
    uint32_t length; /* of the payload that follows */
    uint32_t check;  /* ktrace_checksum(type, payload, length) */
};

struct ktrace_header {
    uint32_t version;
    uint32_t boot_id;
    uint32_t block_size;
    uint16_t cpus;
    uint8_t word_bytes;
    uint8_t clock_bits;  /* of the hardware counter; stored times are already extended */
    uint64_t clock_zero; /* the clock at the target's first instruction */
};

/* A place in one ring's history. The counts never restart, not even at a rewind. */
struct ktrace_counts {
    uint64_t events; /* written to the ring */
    uint64_t full;   /* dropped because the ring was full */
    uint64_t nested; /* dropped because they interrupted the writer */
};

static inline uint64_t ktrace_counts_total(const struct ktrace_counts *counts)
{
    return counts->events + counts->full + counts->nested;
}

enum ktrace_mode {
    KTRACE_ONESHOT = 0,
    KTRACE_CIRCULAR = 1,
    KTRACE_STREAMING = 2,
};

enum ktrace_tracer {
    KTRACE_TRACER_NOP = 0,
    KTRACE_TRACER_FUNCTION = 1,
    KTRACE_TRACER_GRAPH = 2,
    KTRACE_TRACER_IRQSOFF = 3,
    KTRACE_TRACER_WAKEUP = 4,
};

enum ktrace_buffer_flag {
    KTRACE_BUFFER_ON = 1U << 0,       /* tracing_on */
    KTRACE_BUFFER_SNAPSHOT = 1U << 1, /* the instance's spare buffer */
    KTRACE_BUFFER_ENABLED = 1U << 2,  /* an event or tracer was enabled since the last rewind */
    KTRACE_BUFFER_FILTERED = 1U << 3, /* so was a filter or a CPU mask */
    KTRACE_BUFFER_REWOUND = 1U << 4,
};

/* What a reader needs to know about an instance's buffer: one ring per CPU. */
struct ktrace_buffer_info {
    char instance[KTRACE_INSTANCE_NAME_SIZE];
    uint32_t mode;   /* enum ktrace_mode */
    uint32_t flags;  /* enum ktrace_buffer_flag */
    uint32_t groups; /* groups that had an event enabled since the last rewind */
    uint32_t tracer; /* enum ktrace_tracer: the last one other than nop since the last rewind */
};

enum ktrace_ring_flag {
    KTRACE_RING_END = 1U << 0,          /* follows the ring's blocks; otherwise it precedes them */
    KTRACE_RING_HALF_WRITTEN = 1U << 1, /* the target died while writing a record here */
};

struct ktrace_ring_info {
    uint32_t buffer; /* never reused within a boot */
    uint16_t cpu;
    uint16_t flags; /* enum ktrace_ring_flag */
    uint64_t bytes;
    uint64_t consumed; /* events and losses that consuming reads took since the last rewind */
    struct ktrace_counts at;
    struct ktrace_buffer_info info;
};

struct ktrace_block_info {
    uint32_t buffer;
    uint16_t cpu;
    uint16_t events; /* in this chunk; thread records are not events */
    uint64_t time;   /* within 2^47 ticks of each record */
    struct ktrace_counts at;
};

/*
 * A record is a 64-bit header and a payload of whole 64-bit words. From the lowest bit, the header
 * holds a 12-bit event id, the 4-bit payload length in words and the low 48 bits of the clock.
 * The length KTRACE_RECORD_LONG means that the true length is in an extra word after the header.
 */
#define KTRACE_RECORD_ID_MASK 0xfffU
#define KTRACE_RECORD_WORDS_SHIFT 12
#define KTRACE_RECORD_LONG 15U
#define KTRACE_RECORD_TIME_SHIFT 16
#define KTRACE_RECORD_THREAD 0U /* the id of a thread record */

/* A thread or process name: at most 15 bytes, padded with zeros. */
union ktrace_name {
    char text[16];
    uint64_t words[2];
};

/* Says whose the following records are. A record with no process ends before `process`. */
struct ktrace_thread_record {
    uint64_t id; /* 0 is a CPU's idle thread */
    union ktrace_name name;
    uint64_t process;
    union ktrace_name process_name;
};

struct ktrace_histogram_info {
    uint32_t histogram; /* never reused within a boot */
    uint16_t row_words;
    uint16_t paused;
    uint64_t dropped; /* hits on new keys that found the table full */
};

struct ktrace_rows_info {
    uint32_t histogram;
    uint32_t first_row;
};

/* The checksum of chunks, link frames and console lines. */
uint32_t ktrace_checksum(uint32_t seed, const void *data, size_t size);

#ifdef __cplusplus
}
#endif

#endif
