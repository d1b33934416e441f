/* The host's end of a one-way stream (docs/stream.md): makes passes of an image out of its bytes.
 */
#ifndef TOOLS_IMAGE_RECEIVER_H
#define TOOLS_IMAGE_RECEIVER_H

#include "chunk.h"
#include "notes.h"

struct receiver_client {
    struct chunk_sink sink;
    struct notes *notes; /* gets what was missed, as soon as that is known */
    /* These two get the sink's context, and may be NULL. */
    void (*take_text)(void *context, const char *line);
    void (*end_boot)(void *context); /* the target was reset; later passes are of a new trace */
};

struct receiver;

struct receiver *receiver_create(const struct receiver_client *client);
void receiver_add(struct receiver *receiver, const void *bytes, size_t size);

/* Gives a pass of what is new, if anything is and the target has described it. */
void receiver_flush(struct receiver *receiver);

/* Gives all that can be decoded, and frees the receiver. Returns false if no frame ever came. */
bool receiver_finish(struct receiver *receiver);

#endif
