#include "output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alloc.h"
#include "buffer.h"
#include "report.h"
#include "words.h"

#define MOST_LINKS 40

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

static int descriptor_named(const char *path)
{
    char *const copy = copy_text(path);
    const char *const slash = strrchr(path, '/');
    struct stat folder;
    struct stat descriptors;
    uint64_t number;
    const bool named = parse_whole_number(slash != NULL ? slash + 1 : path, &number) &&
                       stat(dirname(copy), &folder) == 0 && stat("/dev/fd", &descriptors) == 0 &&
                       folder.st_dev == descriptors.st_dev && folder.st_ino == descriptors.st_ino;

    free(copy);
    return named ? (int)(number & INT_MAX) : -1;
}

char *follow_links(const char *path, int *descriptor)
{
    struct buffer found = {0};
    char next[PATH_MAX];
    ssize_t size;

    put_format(&found, "%s", path);
    for (int links = 0; (*descriptor = descriptor_named(found.data)) < 0 && links < MOST_LINKS &&
                        (size = readlink(found.data, next, sizeof next)) > 0;
         links++) {
        const char *const slash = strrchr(found.data, '/');

        found.size = next[0] != '/' && slash != NULL ? (size_t)(slash + 1 - found.data) : 0;
        put_format(&found, "%.*s", (int)size, next);
    }
    return found.data;
}

static int open_descriptor(struct output_file *file, const char *path)
{
    struct stat former;
    int descriptor = STDOUT_FILENO;

    file->path =
        strcmp(path, "-") == 0 ? copy_text("standard output") : follow_links(path, &descriptor);
    if (descriptor >= 0) {
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    }
    const bool exists = stat(path, &former) == 0;
    if (!exists && (errno != ENOENT || path[0] == '\0')) {
        return -1;
    }
    return exists && !S_ISREG(former.st_mode) ? open(path, O_WRONLY | O_CLOEXEC)
                                              : open_temporary(file, exists ? &former : NULL);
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
