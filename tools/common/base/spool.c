#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "alloc.h"
#include "buffer.h"
#include "report.h"

const char *temporary_folder(void)
{
    const char *const folder = getenv("TMPDIR");

    return folder != NULL && *folder != '\0' ? folder : "/tmp";
}

static int spool_create_in(const char *folder)
{
    struct buffer path = {0};

    put_format(&path, "%s/ktrace-XXXXXX", folder);
    const int fd = mkostemp(path.data, O_CLOEXEC);
    if (fd >= 0) {
        unlink(path.data);
    } else {
        report("cannot create %s: %m", path.data);
    }
    buffer_free(&path);
    return fd;
}

int spool_create(void)
{
    const int fd = spool_create_in(temporary_folder());

    if (fd < 0) {
        exit(EXIT_FAILURE);
    }
    return fd;
}

void spool_append(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written < 0 && errno != EINTR) {
            fatal("cannot write a temporary file: %m");
        }
        done += (size_t)MAX(written, 0);
    }
}

FILE *spool_beside(const char *path)
{
    char *copy = path != NULL ? copy_text(path) : NULL;
    const int fd = spool_create_in(copy != NULL ? dirname(copy) : temporary_folder());

    free(copy);
    return fd >= 0 ? fdopen(fd, "w+b") : NULL;
}
