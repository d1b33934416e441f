/* Moves a log out of the way. */
#ifndef FDRD_ROTATE_H
#define FDRD_ROTATE_H

#include <stdbool.h>
#include <stdint.h>

struct rotation {
    const char *path;
    char *policy;         /* the logrotate file, which need not exist */
    uint64_t last_number; /* of our own rotations; 0 until the folder has been searched */
};

/*
 * Runs logrotate if there is a policy for this log alone. If not, or it leaves the log as it was,
 * the log becomes PATH.N, with N higher than any that is there. A failure is reported.
 */
bool rotate_log(struct rotation *rotation);

#endif
