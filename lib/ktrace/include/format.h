/*
 * The stored form of a trace: the image that files, streams and console dumps carry.
 * docs/image-format.md explains it. Integers are in the target's byte order, and no structure has
 * padding, so a layout is the same for every word size.
 */
#ifndef KTRACE_FORMAT_H
#define KTRACE_FORMAT_H

#include "internal/types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KTRACE_FORMAT_VERSION 2U
#define KTRACE_CHUNK_MAGIC 0x43544b89U /* "\x89KTC" on a little-endian target */
#define KTRACE_CHUNK_LIMIT 65536U      /* the longest payload */
#define KTRACE_INSTANCE_NAME_SIZE 32

enum ktrace_chunk_type {
    KTRACE_CHUNK_HEADER = 1,    /* struct ktrace_header */
    KTRACE_CHUNK_METADATA = 2,  /* whole lines of text */
    KTRACE_CHUNK_RING = 3,      /* struct ktrace_ring_info */
    KTRACE_CHUNK_HISTOGRAM = 5, /* struct ktrace_histogram_info, then lines of text */
    KTRACE_CHUNK_ROWS = 6,      /* struct ktrace_rows_info, then rows */
    KTRACE_CHUNK_END = 7,       /* no payload */
    KTRACE_CHUNK_CODEBOOK = 8,  /* struct ktrace_codebook, then a length for each id */
    KTRACE_CHUNK_BLOCK = 9,     /* struct ktrace_block_info, then records */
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
    KTRACE_RING_AFTER_DAMAGE = 1U << 2, /* what is missing before this was lost on the way */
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
    uint16_t events; /* in this chunk */
    uint64_t time;   /* the first time base */
    struct ktrace_counts at;
};

/*
 * An event's record is a header of 4 bytes and a payload, with no alignment. The header is the id
 * and 24 bits of ticks since the time base. Headers, lengths and the records below are
 * little-endian on every target.
 */
#define KTRACE_HEADER_SIZE 4
#define KTRACE_TIME_SPAN 0x1000000U
#define KTRACE_SHORT_IDS 0xf0U /* higher ids need KTRACE_CODE_WIDE */
#define KTRACE_ID_LIMIT 4096U
#define KTRACE_HANDLE_LIMIT 128U

/* In the codebook: the record holds its own length. As that length: two bytes of length follow. */
#define KTRACE_VARIABLE 0xffU
/* In place of a constant string's handle: the text follows. */
#define KTRACE_NO_HANDLE 0xffU
/* In the length of a `bytes` field: there were more. */
#define KTRACE_BYTES_CUT 0x8000U

/* The first byte of a record that does not start with an id. */
enum ktrace_code {
    /* These are no events, and have no header. */
    KTRACE_CODE_TIME = 0xf0, /* 8 bytes: the new time base */
    KTRACE_CODE_RESTART,     /* 8 bytes: when tracing, or an event, came back on */
    KTRACE_CODE_RUNNING,     /* a handle: the thread whose events follow */
    KTRACE_CODE_THREAD,      /* a length, a handle, and the thread that it stands for */
    KTRACE_CODE_CONSTANT,    /* a length, a handle, and the string that it stands for */
    /* These are events, and take the place of the id in a header. */
    KTRACE_CODE_SWITCH = 0xf8, /* 7 bits for the next thread's handle, 9 for the state */
    KTRACE_CODE_CALL,          /* 8 bits of depth, and the low 24 of the function's address */
    KTRACE_CODE_RETURN,        /* the same */
    KTRACE_CODE_WIDE = 0xff,   /* 2 bytes of id, and then as any event */
};

#define KTRACE_STATE_LIMIT 512U
#define KTRACE_DEPTH_LIMIT 256U
#define KTRACE_TEXT_SPAN 0x1000000U
#define KTRACE_FUNCTION_SIZE 3U /* the low bytes of an address in that span */

/* The events that CALL and RETURN stand for. Their payload is `func:sym48 depth:u16`. */
#define KTRACE_ID_ENTRY 3U
#define KTRACE_ID_EXIT 7U

/* What it takes to step over records and to expand the short ones. */
struct ktrace_codebook {
    uint64_t text;         /* CALL and RETURN name functions within KTRACE_TEXT_SPAN above it */
    uint16_t switch_event; /* the event that SWITCH stands for */
    uint16_t ids;          /* how many lengths follow; higher ids are KTRACE_VARIABLE */
    uint32_t unused;
};

/* A thread or process name: at most 15 bytes, padded with zeros. */
union ktrace_name {
    char text[16];
    uint64_t words[2];
};

struct ktrace_thread_record {
    uint64_t id; /* 0 is a CPU's idle thread */
    union ktrace_name name;
    uint64_t process;
    union ktrace_name process_name;
};

static inline __attribute__((always_inline)) bool ktrace_same_name(const union ktrace_name *one,
                                                                   const union ktrace_name *other)
{
    return one->words[0] == other->words[0] && one->words[1] == other->words[1];
}

/* A thread as ktrace_switch() and the field type `thread` take it. */
struct ktrace_thread {
    struct ktrace_thread_record record;
    int32_t priority;
    /* The library's own; 0 at first. */
    uint32_t handle; /* where a ring is likely to have it */
    uintptr_t key;   /* never the same for two descriptions; 0 until one is needed */
};

/* What a handle stands for at the start of a payload. It ends with `priority`. */
struct ktrace_thread_fields {
    union ktrace_name name;
    uint64_t id;
    int32_t priority;
    uint32_t state; /* in a switch */
};

#define KTRACE_THREAD_FIELDS_SIZE 28U
/* A switch's payload is the fields of the thread that leaves, with its state, and of the next. */
#define KTRACE_SWITCH_SIZE (32U + KTRACE_THREAD_FIELDS_SIZE)

struct ktrace_histogram_info {
    uint32_t histogram; /* never reused within a boot */
    uint16_t row_words;
    uint16_t paused;
    uint64_t dropped; /* hits on new keys that found the table full */
};

/* As a first_row: the table was cleared or removed before all its rows were read. */
#define KTRACE_ROWS_CUT 0xffffffffU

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
