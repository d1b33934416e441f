/*
 * The lines of a user's file, each with the settings that it stands for. The target knows nothing
 * of files, so this finds the line behind each of its messages.
 */
#ifndef TOOLS_TARGET_ORIGINS_H
#define TOOLS_TARGET_ORIGINS_H

#include "target.h"

struct origin {
    char *place; /* PATH:LINE */
    char *settings;
    char *messages; /* what the target says of these settings alone, once it has been asked */
};

struct origins {
    struct origin *items;
    size_t count;
    size_t capacity;
};

void origins_add(struct origins *origins, const char *path, uint32_t line, const char *settings);
void origins_free(struct origins *origins);

/* As target_set(), but a message that a line caused is shown after the line's place. */
bool target_set_from(struct target *target, const char *settings, uint32_t flags,
                     struct origins *origins);

#endif
