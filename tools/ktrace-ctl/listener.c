#include "listener.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/user_input.h"
#include "common/target/connection.h"

/* It listens under this name first, so that a client that sees the real one is never refused. */
static bool staging_address(const char *path, struct sockaddr_un *address)
{
    struct buffer name = {0};
    put_format(&name, "%s~", path);
    const bool fits = unix_address(name.data, address);
    buffer_free(&name);
    return fits ||
           report("%s: a socket's path may have %zu bytes", path, sizeof address->sun_path - 2);
}

bool listener_check(const char *path)
{
    struct sockaddr_un address;
    struct stat status;

    if (!staging_address(path, &address)) {
        return false;
    }
    if (access(dirname(address.sun_path), W_OK) != 0) {
        return report("%s: %m", path);
    }
    if (lstat(path, &status) != 0) {
        return true;
    }
    if (!S_ISSOCK(status.st_mode)) {
        return report("%s exists and is not a socket", path);
    }
    const int fd = unix_connect(path);
    if (fd >= 0) {
        close(fd);
        return report("%s is in use by another server", path);
    }
    return (errno == ECONNREFUSED && unlink(path) == 0) || report("%s: %m", path);
}

int listener_open(const char *path)
{
    struct sockaddr_un address;
    if (!staging_address(path, &address)) {
        return -1;
    }
    const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    const mode_t mask = umask(0177);
    const bool bound = bind(fd, (const struct sockaddr *)&address, sizeof address) == 0;
    const bool named = bound && listen(fd, SOMAXCONN) == 0 && link(address.sun_path, path) == 0;

    if (!named) {
        report("cannot serve on %s: %m", path);
        close(fd);
    }
    if (bound) {
        unlink(address.sun_path);
    }
    umask(mask);
    return named ? fd : -1;
}
