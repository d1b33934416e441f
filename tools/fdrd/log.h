/*
 * A file that only grows, by whole lines or passes. What the disk refuses stays pending, and the
 * recorder takes no more from the target until it has gone out, so nothing is dropped here.
 */
#ifndef FDRD_LOG_H
#define FDRD_LOG_H

#include "common/base/buffer.h"
#include "config.h"
#include "rotate.h"

#define LOG_BATCH_BYTES (4U << 20)

struct log {
    const struct instance_config *config;
    char *path;   /* saveto, past any symbolic links */
    int given_fd; /* the descriptor that saveto names, as /dev/stdout does, or -1 */
    struct rotation rotation;
    int fd;
    uint64_t size;
    struct buffer pending;
    bool paused;
    bool stuck; /* it could not be rotated, and grows on until it is reopened */
};

/* Rotates what an earlier run left. A failure is reported. */
bool log_open(struct log *log, const struct instance_config *config, const char *logrotate_folder);
void log_close(struct log *log);

/* Whether to take more from the target. It also follows a log that was moved or emptied. */
bool log_ready(struct log *log);
void log_reopen(struct log *log);

static inline uint64_t log_length(const struct log *log)
{
    return log->size + log->pending.size;
}

/* Whether enough is pending to be worth a flush. */
static inline bool log_has_batch(const struct log *log)
{
    return log->pending.size >= LOG_BATCH_BYTES && !log->paused;
}

/* Whether to rotate before adding this much. */
bool log_is_full(const struct log *log, size_t more);
void log_rotate(struct log *log);

bool log_flush(struct log *log);

#endif
