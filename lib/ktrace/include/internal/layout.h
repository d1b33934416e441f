/*
 * A trace as it lies in memory. A host reads these structures out of a dead machine's RAM, so they
 * hold distances rather than pointers and are the same for every word size.
 *
 *   root ─┬─ metadata    lines of text, only ever appended to, and the codebook
 *         ├─ buffer      one per instance: a ring per CPU, then each ring's handles and blocks
 *         └─ histogram   its description, then its rows
 */
#ifndef KTRACE_LAYOUT_H
#define KTRACE_LAYOUT_H

#include "../config.h"
#include "../format.h"

#define KTRACE_ROOT_MAGIC 0x746f6f5272544b89ULL /* "\x89KTrRoot" on a little-endian target */
#define KTRACE_EXTENT_MAGIC 0x45544b89U
#define KTRACE_MAX_EXTENTS (1 + 2 * KTRACE_MAX_INSTANCES + KTRACE_MAX_HISTOGRAMS)

enum ktrace_extent_kind {
    KTRACE_EXTENT_METADATA = 1, /* always the root's first */
    KTRACE_EXTENT_BUFFER = 2,
    KTRACE_EXTENT_HISTOGRAM = 3,
};

/* Starts each extent. */
struct ktrace_extent {
    uint32_t magic;
    uint32_t kind;
    uint32_t boot_id;
    uint32_t serial;
};

struct ktrace_root_entry {
    int64_t offset; /* from the root */
    uint64_t size;
    uint32_t serial; /* 0 while the entry is free; stored last */
    uint32_t kind;
};

struct ktrace_root {
    uint64_t magic;
    struct ktrace_header header;
    uint32_t capacity;
    uint32_t dead; /* set in the copy that ktrace_recover() makes */
    struct ktrace_root_entry entries[KTRACE_MAX_EXTENTS];
};

/* The text follows. */
struct ktrace_metadata {
    struct ktrace_extent extent;
    uint32_t capacity;
    uint32_t used;
    uint32_t lost_lines;
    uint32_t codebook; /* its distance from here */
};

#define KTRACE_CODEBOOK_SIZE (sizeof(struct ktrace_codebook) + (KTRACE_MAX_EVENTS + 7) / 8 * 8)
#define KTRACE_METADATA_SLACK 64U /* for lines of the library's that the user need not count */
/* Keeps the CPUs' rings apart in the cache. */
#define KTRACE_LINE (KTRACE_MAX_CPUS > 1 ? 64U : 8U)

/* Records follow. */
struct ktrace_block {
    uint32_t fill;     /* events << 16 | bytes used, this header included */
    uint32_t sequence; /* 0 while the block is being reused */
    uint64_t time;
    struct ktrace_counts at;
};

#define KTRACE_FILL_EVENT 0x10000U
#define KTRACE_FILL_BYTES 0xffffU
#define KTRACE_MAX_BLOCK_SIZE 4096U

/* A 64-bit count with one writer, readable through 32-bit loads. */
struct ktrace_counter {
    uint32_t high_before;
    uint32_t low;
    uint32_t high_after;
};

/* A place between two records of a ring. */
struct ktrace_position {
    struct ktrace_counts at;
    uint32_t sequence;
    uint32_t fill;
    uint32_t slot; /* where that block was last seen */
    uint32_t unused;
};

#define KTRACE_THREAD_HANDLES \
    (KTRACE_BLOCK_SIZE >= 4096 ? 128U : KTRACE_BLOCK_SIZE >= 2048 ? 64U : 16U)
#define KTRACE_CONSTANT_HANDLES (KTRACE_THREAD_HANDLES / 2)

/* What the block being written has described. Only the writer reads it. Free slots are all ones. */
struct ktrace_handles {
    uintptr_t threads[KTRACE_THREAD_HANDLES]; /* their keys */
    uintptr_t constants[KTRACE_CONSTANT_HANDLES];
    uint32_t thread_fill; /* where the running thread was last named */
    uint16_t restarts;    /* those that are in the ring */
    uint16_t used;
    uint8_t in_use[KTRACE_THREAD_HANDLES + KTRACE_CONSTANT_HANDLES]; /* to free with the block */
};

/* A member that is as wide as a pointer, in a place that is the same for every word size. */
#define KTRACE_PADDED(declaration, name) \
    union {                              \
        declaration;                     \
        uint64_t name##_padding;         \
    }

struct ktrace_ring {
    /* Written by the ring's CPU: one cache line. */
    uint64_t base; /* the time base; see `ahead` */
    /* KTRACE_TIME_SPAN. Any CPU may store 0, which makes the next write a careful one. */
    KTRACE_PADDED(uintptr_t window, window);
    uint32_t room;   /* KTRACE_ROOM, or 0 while a record is being written */
    uint8_t closed;  /* an event was dropped, so no later one may slip into this block */
    uint8_t ahead;   /* a switch was written before the CPU made it; flips the top bit of `base` */
    uint16_t bit;    /* of its instance */
    uint32_t head;   /* the slot being written */
    uint32_t opened; /* slots that have held a block; the others hold anything */
    struct ktrace_counter full;
    struct ktrace_counter nested;
    KTRACE_PADDED(struct ktrace_block *block, block);

    /* Written by control calls and consuming reads. */
    struct ktrace_position tail; /* the oldest that is not consumed */
    uint64_t rewound;            /* events and losses before the last rewind */
    uint64_t boot_events;
    uint32_t tail_moves;
    uint32_t overwrite;
    uint32_t pin;     /* the slot to wrap to */
    uint32_t drained; /* a consuming read has been here since the last rewind */

    /* Constant. */
    uint64_t blocks; /* distance from this ring */
    uint32_t slots;
    uint32_t block_size;
    KTRACE_PADDED(struct ktrace_handles *handles, handles);

    /* The writer's own. */
    KTRACE_PADDED(struct ktrace_ring *next, next); /* the other rings of the event being written */
    KTRACE_PADDED(uintptr_t thread, thread);       /* the key of the one that readers assume */

    /* Written by whoever turns events back on: the time, and then the count. */
    struct ktrace_counter restart_time;
    uint32_t restarts;
};

/* The most that fits a block after its header, a thread's description and a restart. */
#define KTRACE_MAX_PAYLOAD (KTRACE_BLOCK_SIZE >= 1024 ? 512U : 136U)
/*
 * Fast writers leave a block's last 8 bytes alone, so that they can store whole words. With
 * KTRACE_SLACK, `room` is the last place where a record of up to that size may start.
 */
#ifdef __x86_64__
#define KTRACE_SLACK (KTRACE_BLOCK_SIZE >= 2048 ? 32U : 0U)
#else
#define KTRACE_SLACK 0U
#endif
#define KTRACE_ROOM (KTRACE_BLOCK_SIZE - 8U - KTRACE_SLACK)

/* A struct ktrace_ring for each CPU follows. */
struct ktrace_buffer {
    struct ktrace_extent extent;
    struct ktrace_buffer_info info;
    uint64_t size;
    uint32_t cpus;
    uint32_t from_heap;
    uint32_t stopped;
    uint32_t reserved[11];
};

/* `text_size` bytes of description follow, a multiple of 8, and then the rows. */
struct ktrace_table {
    struct ktrace_extent extent;
    char instance[KTRACE_INSTANCE_NAME_SIZE];
    uint64_t dropped;
    uint32_t text_size;
    uint32_t row_words;
    uint32_t row_capacity;
    uint32_t rows;
    uint32_t paused;
    uint32_t unused;
};

KTRACE_STATIC_ASSERT(sizeof(struct ktrace_block) == 40, "stored layout");
KTRACE_STATIC_ASSERT(__builtin_offsetof(struct ktrace_ring, tail) == 64,
                     "the writer has its own line");
KTRACE_STATIC_ASSERT(sizeof(struct ktrace_ring) == 192, "stored layout");
KTRACE_STATIC_ASSERT(sizeof(struct ktrace_buffer) == 128, "stored layout");
KTRACE_STATIC_ASSERT(sizeof(struct ktrace_table) == 80, "stored layout");
KTRACE_STATIC_ASSERT(KTRACE_BLOCK_SIZE >= 256 && KTRACE_BLOCK_SIZE <= KTRACE_MAX_BLOCK_SIZE &&
                         KTRACE_BLOCK_SIZE % 8 == 0,
                     "KTRACE_BLOCK_SIZE");

#endif
