#include "window.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "report.h"

struct window window_on(int fd, uint64_t limit, size_t read_ahead)
{
    return (struct window){.fd = fd, .limit = limit, .read_ahead = read_ahead};
}

void window_free(struct window *window)
{
    free(window->data);
    *window = window_on(window->fd, window->limit, window->read_ahead);
}

static void fill(struct window *window, uint64_t offset, size_t size)
{
    if (size > window->capacity || window->data == NULL) {
        window->data = alloc_resized(window->data, size, 1);
        window->capacity = size;
    }
    window->offset = offset;
    for (window->size = 0; window->size < size;) {
        const ssize_t got = pread(window->fd, window->data + window->size, size - window->size,
                                  (off_t)(offset + window->size));

        if (got == 0) {
            fatal("the input shrank while it was being read");
        }
        if (got < 0 && errno != EINTR) {
            fatal("cannot read the input: %m");
        }
        window->size += (size_t)MAX(got, 0);
    }
}

const uint8_t *window_get(struct window *window, uint64_t offset, size_t size)
{
    if (offset > window->limit || size > window->limit - offset) {
        return NULL;
    }
    if (window->data == NULL || offset < window->offset ||
        offset + size > window->offset + window->size) {
        fill(window, offset, MAX(size, MIN(window->read_ahead, window->limit - offset)));
    }
    return window->data + (offset - window->offset);
}

uint64_t window_find(struct window *window, uint64_t offset, const void *pattern, size_t size)
{
    const uint8_t *from;

    while ((from = window_get(window, offset, size)) != NULL) {
        const size_t held = window->size - (size_t)(from - window->data);
        const uint8_t *const found = memmem(from, held, pattern, size);

        if (found != NULL) {
            return offset + (uint64_t)(found - from);
        }
        offset += held - size + 1;
    }
    return window->limit;
}

uint64_t file_size(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}
