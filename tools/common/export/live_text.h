/* Formats a stream as text while it arrives, one pass at a time and with no header. */
#ifndef TOOLS_EXPORT_LIVE_TEXT_H
#define TOOLS_EXPORT_LIVE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct live_line {
    const char *text; /* ends with a line feed */
    size_t size;
    uint64_t events; /* that the line stands for: 1, or the count of a ktrace/lost line */
    bool lost;
};

typedef void live_line_fn(void *context, const struct live_line *line);

struct live_text;

struct live_text *live_text_create(live_line_fn *write_line, void *context);
void live_text_destroy(struct live_text *live);

/* Takes a piece of a pass. */
void live_text_add(struct live_text *live, const void *bytes, size_t size);

/*
 * Takes the rest of the pass, and writes its lines. Metadata and ring positions carry over to the
 * next, so losses between passes show; a pass of another boot starts afresh. Returns false if the
 * pass was damaged.
 */
bool live_text_pass(struct live_text *live, const void *rest, size_t size);

#endif
