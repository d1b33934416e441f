#include "log.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "common/base/output_file.h"
#include "common/base/spool.h"
#include "common/base/user_input.h"

static void pause_for(struct log *log, const char *reason)
{
    if (!log->paused) {
        report("warning: %s: paused: %s", log->config->saveto, reason);
    }
    log->paused = true;
}

static bool open_file(struct log *log)
{
    const int fd = log->given_fd >= 0
                       ? fcntl(log->given_fd, F_DUPFD_CLOEXEC, 0)
                       : open(log->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    struct stat status;

    if (fd < 0) {
        return false;
    }
    if (log->fd >= 0) {
        close(log->fd);
    }
    log->fd = fd;
    log->stuck = log->given_fd >= 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode);
    log->size = log->stuck ? 0 : (uint64_t)status.st_size;
    /* The lock keeps a second fdrd from rotating the log under the first. */
    return log->stuck || flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

static bool open_or_report(struct log *log)
{
    return open_file(log) ||
           report("cannot open %s: %s", log->config->saveto,
                  errno == EWOULDBLOCK ? "it is in use by another instance" : strerror(errno));
}

bool log_open(struct log *log, const struct instance_config *config, const char *logrotate_folder)
{
    struct buffer policy = {0};

    put_format(&policy, "%s/%s", logrotate_folder, config->name);
    *log = (struct log){.config = config, .fd = -1};
    log->path = follow_links(config->saveto, &log->given_fd);
    log->rotation = (struct rotation){log->path, policy.data, 0};
    if (!open_or_report(log)) {
        return false;
    }
    return log->size == 0 || (rotate_log(&log->rotation) && open_or_report(log));
}

void log_close(struct log *log)
{
    if (log->fd >= 0) {
        fsync(log->fd);
        close(log->fd);
    }
    free(log->path);
    free(log->rotation.policy);
    buffer_free(&log->pending);
}

void log_reopen(struct log *log)
{
    /* What is pending continues the open file. */
    if (log_flush(log) && log->given_fd < 0 && !open_file(log)) {
        pause_for(log, strerror(errno));
    }
}

bool log_flush(struct log *log)
{
    const size_t done = write_all(log->fd, log->pending.data, log->pending.size);

    if (done < log->pending.size) {
        pause_for(log, strerror(errno));
        /* Take back our own half-written line or chunk, unless others may write there too. */
        if (done > 0 && (log->given_fd >= 0 ||
                         ftruncate(log->fd, lseek(log->fd, 0, SEEK_CUR) - (off_t)done) != 0)) {
            buffer_drop(&log->pending, done);
            log->size += done;
        }
        return false;
    }
    log->size += done;
    log->pending.size = 0;
    return true;
}

static bool follow_path(struct log *log)
{
    struct stat named;
    struct stat opened;

    if (log->given_fd >= 0) {
        return true;
    }
    if (stat(log->path, &named) != 0 || fstat(log->fd, &opened) != 0 ||
        named.st_ino != opened.st_ino || named.st_dev != opened.st_dev) {
        return open_file(log);
    }
    if (S_ISREG(opened.st_mode)) {
        log->size = (uint64_t)opened.st_size;
    }
    return true;
}

static bool has_free_space(const struct log *log)
{
    struct statvfs disk;
    return fstatvfs(log->fd, &disk) != 0 ||
           (uint64_t)disk.f_bavail * 100 >= log->config->minfree * disk.f_blocks;
}

bool log_ready(struct log *log)
{
    if (!has_free_space(log)) {
        char reason[80];
        snprintf(reason, sizeof reason, "less than %" PRIu64 "%% of its disk is free (minfree)",
                 log->config->minfree);
        pause_for(log, reason);
        return false;
    }
    const bool had_pending = log->pending.size > 0;
    if (!log_flush(log)) {
        return false;
    }
    if (!follow_path(log)) {
        pause_for(log, strerror(errno));
        return false;
    }
    if (log->paused) {
        report("%s: resumed%s", log->config->saveto, had_pending ? " with what was held back" : "");
    }
    log->paused = false;
    return true;
}

bool log_is_full(const struct log *log, size_t more)
{
    return !log->paused && !log->stuck && log_length(log) > 0 &&
           log_length(log) + more > log->config->max_size;
}

void log_rotate(struct log *log)
{
    if (!log_flush(log)) {
        return;
    }
    if (rotate_log(&log->rotation)) {
        log_reopen(log);
    } else {
        log->stuck = true;
    }
}
