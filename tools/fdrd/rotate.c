#include "rotate.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "common/base/user_input.h"

static void spawn_logrotate(char *policy, char *state)
{
    char *const argv[] = {"logrotate", "--force", "--state", state, "--", policy, NULL};
    pid_t pid;
    int status = 0;

    /* Debian leaves sbin out of an ordinary user's PATH. */
    int error = posix_spawnp(&pid, argv[0], NULL, NULL, argv, environ);
    if (error == ENOENT) {
        error = posix_spawn(&pid, "/usr/sbin/logrotate", NULL, NULL, argv, environ);
    }
    if (error != 0) {
        report("warning: cannot run logrotate: %s", strerror(error));
    } else if (waitpid(pid, &status, 0) == pid && status != 0) {
        report("warning: logrotate failed on %s", policy);
    }
}

/* A forced run needs no history, and the system's state file is root's and may be locked. */
static void run_logrotate(char *policy)
{
    struct buffer folder = {0};
    struct buffer state = {0};

    put_format(&folder, "%s/fdrd-XXXXXX", temporary_folder());
    if (mkdtemp(folder.data) != NULL) {
        put_format(&state, "%s/state", folder.data);
        spawn_logrotate(policy, state.data);
        unlink(state.data);
        rmdir(folder.data);
    } else {
        report("warning: cannot run logrotate: %s: %m", folder.data);
    }
    buffer_free(&folder);
    buffer_free(&state);
}

static uint64_t highest_number(const char *path)
{
    char *const copy = copy_text(path);
    const char *slash = strrchr(path, '/');
    const char *name = slash != NULL ? slash + 1 : path;
    const size_t size = strlen(name);
    DIR *folder = opendir(dirname(copy));
    uint64_t highest = 0;

    for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
        if (strncmp(entry->d_name, name, size) == 0 && entry->d_name[size] == '.') {
            const uint64_t number = strtoull(entry->d_name + size + 1, NULL, 10);
            highest = number > highest && number < UINT32_MAX ? number : highest;
        }
    }
    if (folder != NULL) {
        closedir(folder);
    }
    free(copy);
    return highest;
}

static bool rename_to_next_number(struct rotation *rotation)
{
    struct buffer name = {0};
    struct stat taken;

    if (rotation->last_number == 0) {
        rotation->last_number = highest_number(rotation->path);
    }
    do {
        name.size = 0;
        put_format(&name, "%s.%" PRIu64, rotation->path, ++rotation->last_number);
    } while (lstat(name.data, &taken) == 0);
    const bool renamed =
        rename(rotation->path, name.data) == 0 || report("cannot rename %s: %m", rotation->path);
    buffer_free(&name);
    return renamed;
}

static bool holds_data(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

bool rotate_log(struct rotation *rotation)
{
    if (access(rotation->policy, F_OK) == 0) {
        run_logrotate(rotation->policy);
        if (holds_data(rotation->path)) {
            report("warning: %s did not rotate %s, so fdrd does", rotation->policy, rotation->path);
        }
    }
    return !holds_data(rotation->path) || rename_to_next_number(rotation);
}
