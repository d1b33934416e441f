/* Remarks on an input, kept for stderr and for `ktrace-dump info`. */
#ifndef TOOLS_IMAGE_NOTES_H
#define TOOLS_IMAGE_NOTES_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/alloc.h"

struct notes {
    ARRAY(char *) lines;
    uint64_t damage; /* how many told of damage, the omitted ones included */
    bool spliced;    /* bytes are missing in the middle, so an unchecked chunk cannot be trusted */
};

void notes_add(struct notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notes_damage(struct notes *notes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void notes_clear(struct notes *notes);

#endif
