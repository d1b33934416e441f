#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "buffer.h"
#include "report.h"

const char *temporary_folder(void)
{
    const char *const folder = getenv("TMPDIR");

    return folder != NULL && *folder != '\0' ? folder : "/tmp";
}

int spool_create(void)
{
    struct buffer path = {0};

    put_format(&path, "%s/ktrace-XXXXXX", temporary_folder());
    const int fd = mkostemp(path.data, O_CLOEXEC);
    if (fd < 0) {
        fatal("cannot create %s: %m", path.data);
    }
    unlink(path.data);
    buffer_free(&path);
    return fd;
}

size_t write_all(int fd, const void *data, size_t size)
{
    size_t done = 0;

    while (done < size) {
        const ssize_t written = write(fd, (const char *)data + done, size - done);

        if (written < 0 && errno != EINTR) {
            break;
        }
        done += (size_t)MAX(written, 0);
    }
    return done;
}

void spool_append(int fd, const void *data, size_t size)
{
    if (write_all(fd, data, size) < size) {
        fatal("cannot write a temporary file: %m");
    }
}
