#include "qemu.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/user_input.h"

#define CONSOLE_CAPACITY (1 << 20)
#define MOST_ARGUMENTS 64

struct machine {
    const char *arch;
    const char *alias;
    const char *kernel;
    const char *program;
    const char *package;
    const char *flags;
};

static const struct machine machines[] = {
    {"x86_64", "amd64", "kernel.elf", "qemu-system-x86_64", "qemu-system-x86",
     "-M microvm,rtc=off,auto-kernel-cmdline=off"},
    {"arm64", "aarch64", "kernel.img", "qemu-system-aarch64", "qemu-system-arm",
     "-M virt,gic-version=2,dtb-randomness=off -cpu cortex-a53,cntfrq=1000000000"},
};

/* Our end and QEMU's end of each connection. QEMU only reads the initrd. */
enum {
    OURS,
    THEIRS
};
enum {
    CONSOLE,
    MESSAGES,
    LINK,
    QMP,
    EXEC_ERROR,
    CONNECTIONS
};

struct launch {
    const struct machine *machine;
    int fds[CONNECTIONS][2];
    int initrd;
    struct buffer kernel;
    struct buffer cmdline;
    struct buffer flags;
    const char *argv[MOST_ARGUMENTS];
};

static const struct machine *machine_for(const char *arch)
{
    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (strcmp(arch, machines[i].arch) == 0 || strcmp(arch, machines[i].alias) == 0) {
            return &machines[i];
        }
    }
    return NULL;
}

bool qemu_knows_arch(const char *arch)
{
    return machine_for(arch) != NULL;
}

static bool find_kernel(const struct machine *machine, const char *given, struct buffer *path)
{
    if (given != NULL) {
        put_format(path, "%s", given);
        return access(given, R_OK) == 0 || report("%s: %m", given);
    }
    char *self = realpath("/proc/self/exe", NULL);
    const char *top = self != NULL ? dirname(dirname(self)) : ".";
    put_format(path, "%s/%s/%s", top, machine->arch, machine->kernel);
    if (access(path->data, R_OK) != 0) {
        path->size = 0;
        put_format(path, "%s/lib/ktrace/%s/%s", top, machine->arch, machine->kernel);
    }
    const bool found = access(path->data, R_OK) == 0 ||
                       report("there is no %s/%s in %s or in its lib/ktrace; run `make`, or give "
                              "--kernel FILE",
                              machine->arch, machine->kernel, top);
    free(self);
    return found;
}

static void open_connections(struct launch *launch, struct buffer *initrd)
{
    for (size_t i = 0; i < CONNECTIONS; i++) {
        const bool two_way = i == LINK || i == QMP;
        if ((two_way ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, launch->fds[i])
                     : pipe2(launch->fds[i], O_CLOEXEC)) != 0) {
            fatal("cannot connect to QEMU: %m");
        }
    }
    /* A full pipe would make the UART busy, and so let the host's timing into the trace. */
    fcntl(launch->fds[CONSOLE][OURS], F_SETPIPE_SZ, CONSOLE_CAPACITY);
    launch->initrd = memfd_create("initrd", MFD_CLOEXEC);
    if (write(launch->initrd, buffer_text(initrd), initrd->size) != (ssize_t)initrd->size) {
        fatal("cannot hold the initrd: %m");
    }
}

static void build_arguments(struct launch *launch, const struct options *options, bool has_initrd)
{
    struct buffer *flags = &launch->flags;
    const char **next = launch->argv;

    put_format(flags, "%s %s -nodefaults -no-user-config -display none -nic none",
               launch->machine->program, launch->machine->flags);
    put_format(flags, " -smp %" PRIu64 " -m %" PRIu64 " %s", options->cpus, options->memory_mb,
               options->deterministic ? "-accel tcg -icount shift=0,sleep=off"
                                      : "-accel tcg,thread=multi");
    put_format(flags, " -chardev file,id=console,path=/dev/fd/%d -serial chardev:console",
               launch->fds[CONSOLE][THEIRS]);
    put_format(flags, " -chardev socket,id=qmp,fd=%d -mon chardev=qmp,mode=control",
               launch->fds[QMP][THEIRS]);
    put_format(flags,
               " -chardev socket,id=link,fd=%d -global virtio-mmio.force-legacy=false"
               " -device virtio-serial-device -device virtserialport,nr=1,chardev=link",
               launch->fds[LINK][THEIRS]);
    if (has_initrd) {
        put_format(flags, " -initrd /dev/fd/%d", launch->initrd);
    }
    for (char *rest = flags->data; rest != NULL;) {
        *next++ = strsep(&rest, " ");
    }
    for (size_t i = 0; i < options->append.count; i++) {
        put_format(&launch->cmdline, "%s%s", i > 0 ? " " : "", options->append.items[i]);
    }
    *next++ = "-kernel";
    *next++ = launch->kernel.data;
    *next++ = "-append";
    *next = buffer_text(&launch->cmdline);
}

static _Noreturn void become_qemu(const struct launch *launch, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) {
        setpgid(0, 0); /* Ctrl-C is for us to handle */
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(launch->fds[MESSAGES][THEIRS], STDOUT_FILENO);
        dup2(launch->fds[MESSAGES][THEIRS], STDERR_FILENO);
        fcntl(launch->fds[CONSOLE][THEIRS], F_SETFD, 0);
        fcntl(launch->fds[LINK][THEIRS], F_SETFD, 0);
        fcntl(launch->fds[QMP][THEIRS], F_SETFD, 0);
        fcntl(launch->initrd, F_SETFD, 0);
        execvp(launch->argv[0], (char *const *)launch->argv);
    }
    const int error = errno;
    _exit(write(launch->fds[EXEC_ERROR][THEIRS], &error, sizeof error) < 0);
}

static bool spawn(struct launch *launch, struct qemu *qemu)
{
    const pid_t parent = getpid();

    *qemu = (struct qemu){.console = launch->fds[CONSOLE][OURS],
                          .messages = launch->fds[MESSAGES][OURS],
                          .link = launch->fds[LINK][OURS],
                          .qmp = launch->fds[QMP][OURS],
                          .pid = fork()};
    if (qemu->pid == 0) {
        become_qemu(launch, parent);
    }
    int error = qemu->pid < 0 ? errno : 0;
    for (size_t i = 0; i < CONNECTIONS; i++) {
        close(launch->fds[i][THEIRS]);
    }
    close(launch->initrd);
    const bool started = read(launch->fds[EXEC_ERROR][OURS], &error, sizeof error) <= 0 && !error;
    close(launch->fds[EXEC_ERROR][OURS]);
    return started || report("cannot run %s: %s; on Debian and Ubuntu it is in the package %s",
                             launch->machine->program, strerror(error), launch->machine->package);
}

bool qemu_start(struct qemu *qemu, const struct options *options, struct buffer *initrd)
{
    struct launch launch = {.machine = machine_for(options->arch)};
    bool started =
        launch.machine != NULL && find_kernel(launch.machine, options->kernel, &launch.kernel);

    if (started) {
        open_connections(&launch, initrd);
        build_arguments(&launch, options, initrd->size > 0);
        started = spawn(&launch, qemu);
    }
    buffer_free(&launch.kernel);
    buffer_free(&launch.cmdline);
    buffer_free(&launch.flags);
    return started;
}
