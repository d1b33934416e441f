/* A machine's memory, wherever its bytes come from, and the trace that lies in it. */
#ifndef TOOLS_IMAGE_MEMORY_H
#define TOOLS_IMAGE_MEMORY_H

#include "chunk.h"
#include "notes.h"

#define MEMORY_PIECE (1U << 20) /* the most that is read at a time */

struct segment {
    uint64_t address;
    uint64_t size;
    uint64_t place; /* where `read` finds it, such as an offset in a file */
};

struct memory {
    ARRAY(struct segment) segments;
    bool raw; /* the addresses are offsets in a file: the real ones are unknown */
    /* Gives `size` bytes from `into` bytes into a segment. NULL reads `fd` instead. */
    bool (*read)(void *context, const struct segment *segment, uint64_t into, void *to,
                 size_t size);
    void *context;
    int fd;
};

/* Reads an ELF core, Intel HEX, S-records, or else raw RAM. The caller keeps `fd`. */
struct memory memory_of_file(int fd, struct notes *notes);
void memory_close(struct memory *memory);
void memory_add(struct memory *memory, struct segment segment);
uint64_t memory_size(const struct memory *memory);
bool memory_has(const struct memory *memory, uint64_t address);

/*
 * Copies bytes to zeroed memory, until an address is missing, and returns how many. Runs of zeros
 * are skipped, so that an unused ring takes no memory on the host.
 */
uint64_t memory_read(const struct memory *memory, uint64_t address, void *to, uint64_t size);

/* Visits all of it in pieces. `size` bytes are new, and MEMORY_MARGIN more may be read after. */
#define MEMORY_MARGIN 32U
typedef void memory_visit_fn(void *context, uint64_t address, const uint8_t *bytes, size_t size);
void memory_scan(const struct memory *memory, memory_visit_fn *visit, void *context);

/* Gives a pass of the newest trace, or returns false. `read_flags` are enum ktrace_read_flag. */
bool memory_read_trace(const struct memory *memory, uint32_t read_flags, struct notes *notes,
                       struct chunk_sink sink);

#endif
