/* The live trace: its root, its extents and its metadata. All of these are for control calls. */
#ifndef KTRACE_IMAGE_H
#define KTRACE_IMAGE_H

#include "../include/ktrace.h"
#include "../ring/ring.h"

struct ktrace_image {
    struct ktrace_root *root; /* NULL until the trace starts */
    struct ktrace_metadata *metadata;
    uint32_t last_serial;
};

extern struct ktrace_image ktrace_image;

/* extent.c */
KTRACE_PRIVATE void ktrace_list_extent(struct ktrace_extent *extent, uint32_t kind, size_t size);
KTRACE_PRIVATE void ktrace_unlist_extent(const struct ktrace_extent *extent);
KTRACE_PRIVATE size_t ktrace_buffer_size(uint32_t slots);
KTRACE_PRIVATE struct ktrace_buffer *ktrace_buffer_init(void *memory, uint32_t slots,
                                                        const char *instance);

/* console.c */
void ktrace_dump_root(struct ktrace_reader *reader, struct ktrace_root *root,
                      void (*put)(void *context, char byte), void *context);

/* metadata.c */
KTRACE_PRIVATE size_t ktrace_metadata_room(void);
/* Adds the line "STARTNUMBER TEXT", the number in hex, with no formatter and no division. */
KTRACE_PRIVATE void ktrace_add_line(const char *start, uint64_t number, const char *text);
/* Adds whole lines as they are. False, with none added, if they do not fit. */
KTRACE_PRIVATE bool ktrace_add_lines(const char *lines, size_t size);
/* Uses the room that other lines leave for it, and cuts the message rather than lose it. */
KTRACE_PRIVATE void ktrace_add_panic(uint64_t time, uint32_t cpu, uint64_t thread,
                                     const char *message, const uintptr_t *backtrace, size_t depth);

#endif
