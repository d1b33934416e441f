/* Channels: two ends, each with a queue of messages from the other. */
#ifndef KERNEL_CHANNEL_H
#define KERNEL_CHANNEL_H

#include "handle.h"

extern const struct object_type channel_type;

enum status channel_create(struct object **first, struct object **second);
enum status channel_write(struct object *end, uintptr_t data, size_t size);
/* Waits for a message. Returns its size, or an enum status. */
int64_t channel_read(struct object *end, uintptr_t data, size_t capacity);

#endif
