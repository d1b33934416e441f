/* The host's own copy of one extent of a dead trace (layout.h), made fit for the reader. */
#ifndef TOOLS_IMAGE_EXTENT_COPY_H
#define TOOLS_IMAGE_EXTENT_COPY_H

#include "ktrace/include/reader.h"
#include "memory.h"

struct extent_copy {
    uint8_t *bytes; /* NULL if there is none */
    uint64_t size;
    uint64_t missing; /* bytes at its end that the memory lacks */
    uint64_t strays;  /* blocks that are not what the ring should have in their place */
};

/* Joins the pieces, and turns the structures, but not the records, to the host's byte order. */
struct extent_copy extent_copy_read(const struct memory *memory, const struct segment *pieces,
                                    size_t count, bool swap);
void extent_copy_free(struct extent_copy *copy);

#endif
