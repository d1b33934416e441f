/* Reads a file through a small buffer, so that no file is ever resident as a whole. */
#ifndef TOOLS_BASE_WINDOW_H
#define TOOLS_BASE_WINDOW_H

#include <stddef.h>
#include <stdint.h>

struct window {
    int fd;
    uint64_t limit;    /* nothing at or after this offset is read */
    size_t read_ahead; /* the least to read at a time */
    uint8_t *data;
    size_t capacity;
    uint64_t offset; /* of `data` in the file */
    size_t size;
};

struct window window_on(int fd, uint64_t limit, size_t read_ahead);
void window_free(struct window *window);

/* The bytes last until the next call. NULL if they pass the limit. Exits if the file fails. */
const uint8_t *window_get(struct window *window, uint64_t offset, size_t size);

/* The first place from `offset` on that holds the pattern, or the window's limit. */
uint64_t window_find(struct window *window, uint64_t offset, const void *pattern, size_t size);

uint64_t file_size(int fd);

#endif
