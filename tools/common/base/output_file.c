#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "report.h"

static char *volatile unfinished;

static void remove_unfinished(void)
{
    if (unfinished != NULL) {
        unlink(unfinished);
    }
}

static void die_cleanly(int number)
{
    remove_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

static void guard(char *temporary)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    atexit(remove_unfinished);
    unfinished = temporary;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;

        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL) {
            signal(endings[i], die_cleanly);
        }
    }
}

static int open_temporary(struct output_file *file, const struct stat *former)
{
    const mode_t mask = umask(0);
    const char *const slash = strrchr(file->path, '/');
    const int folder_length = slash != NULL ? (int)(slash + 1 - file->path) : 0;
    char *temporary;

    umask(mask);
    if ((former != NULL && access(file->path, W_OK) != 0) ||
        asprintf(&temporary, "%.*s.ktrace-XXXXXX", folder_length, file->path) < 0) {
        return -1;
    }
    const int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0) {
        free(temporary);
        return -1;
    }
    file->temporary = temporary;
    guard(temporary);
    fchmod(fd, former != NULL ? former->st_mode & 0777 : 0666 & ~mask);
    return fd;
}

static int open_descriptor(struct output_file *file, const char *path)
{
    struct stat former;

    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        file->path = strdup("standard output");
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    }
    const bool exists = stat(path, &former) == 0;
    if (!exists && (errno != ENOENT || path[0] == '\0')) {
        return -1;
    }
    if (exists && !S_ISREG(former.st_mode)) {
        file->path = strdup(path);
        return open(path, O_WRONLY | O_CLOEXEC);
    }
    file->path = exists ? realpath(path, NULL) : strdup(path);
    return file->path != NULL ? open_temporary(file, exists ? &former : NULL) : -1;
}

bool output_file_open(struct output_file *file, const char *path)
{
    *file = (struct output_file){0};
    const int fd = open_descriptor(file, path);

    if (fd >= 0) {
        file->stream = fdopen(fd, "w");
    }
    if (file->stream == NULL) {
        report("cannot write %s: %m", path);
        output_file_discard(file);
        return false;
    }
    return true;
}

bool output_file_commit(struct output_file *file)
{
    bool whole = ferror(file->stream) == 0;

    whole = fclose(file->stream) == 0 && whole;
    file->stream = NULL;
    whole = whole && (file->temporary == NULL || rename(file->temporary, file->path) == 0);
    if (!whole && errno != EPIPE) {
        report("cannot write %s: %m", file->path);
    }
    output_file_discard(file);
    return whole;
}

void output_file_discard(struct output_file *file)
{
    if (file->stream != NULL) {
        fclose(file->stream);
    }
    if (file->temporary != NULL) {
        unlink(file->temporary);
        unfinished = NULL;
    }
    free(file->temporary);
    free(file->path);
    *file = (struct output_file){0};
}
