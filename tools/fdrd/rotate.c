#include "rotate.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "common/base/user_input.h"

/* With `plan`, it changes nothing, and writes there what it would do. */
static bool spawn_logrotate(char *policy, char *state, int plan)
{
    char *const argv[] = {"logrotate", plan >= 0 ? "-df" : "-f", "--state", state, "--", policy,
                          NULL};
    posix_spawn_file_actions_t actions;
    pid_t pid;
    int status = 0;

    posix_spawn_file_actions_init(&actions);
    if (plan >= 0) {
        posix_spawn_file_actions_adddup2(&actions, plan, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, plan, STDERR_FILENO);
    }
    /* Debian leaves sbin out of an ordinary user's PATH. */
    int error = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
    if (error == ENOENT) {
        error = posix_spawn(&pid, "/usr/sbin/logrotate", &actions, NULL, argv, environ);
    }
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        return report("warning: cannot run logrotate: %s", strerror(error));
    }
    return (waitpid(pid, &status, 0) == pid && status == 0) || plan >= 0 ||
           report("warning: logrotate failed on %s", policy);
}

/* The file may be another package's that has the instance's name, and a forced run deletes logs. */
static bool covers_only_our_log(const struct rotation *rotation, char *state)
{
    static const char mark[] = "considering log ";
    FILE *const plan = fdopen(spool_create(), "r");
    bool only_ours = spawn_logrotate(rotation->policy, state, fileno(plan));
    bool any = false;
    struct stat ours = {0};
    struct stat named;
    char line[PATH_MAX + sizeof mark];

    stat(rotation->path, &ours);
    rewind(plan);
    while (only_ours && fgets(line, sizeof line, plan) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        if (starts_with(line, mark)) {
            any = true;
            only_ours = stat(line + strlen(mark), &named) != 0 ||
                        (named.st_dev == ours.st_dev && named.st_ino == ours.st_ino) ||
                        report("warning: %s is not run, as it would also rotate %s",
                               rotation->policy, line + strlen(mark));
        }
    }
    fclose(plan);
    return only_ours && any;
}

/* A forced run needs no history, and the system's state file is root's and may be locked. */
static void run_logrotate(const struct rotation *rotation)
{
    struct buffer folder = {0};
    struct buffer state = {0};

    put_format(&folder, "%s/fdrd-XXXXXX", temporary_folder());
    if (mkdtemp(folder.data) != NULL) {
        put_format(&state, "%s/state", folder.data);
        if (covers_only_our_log(rotation, state.data)) {
            spawn_logrotate(rotation->policy, state.data, -1);
        }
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
        run_logrotate(rotation);
        if (holds_data(rotation->path)) {
            report("warning: %s did not rotate %s, so fdrd does", rotation->policy, rotation->path);
        }
    }
    return !holds_data(rotation->path) || rename_to_next_number(rotation);
}
