#include "qemu.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_CAPACITY (1 << 20)

enum {
    OURS,
    THEIRS
};

struct channels {
    int output[2];
    int messages[2];
    int qmp[2];
    int exec_error[2];
};

void add_flags(struct word_list *command, char *flags)
{
    while (*flags != '\0') {
        ARRAY_PUSH(*command, take_word(&flags));
    }
}

static _Noreturn void become_qemu(const struct word_list *command, int input,
                                  const struct channels *channels, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent) {
        setpgid(0, 0); /* Ctrl-C is for us to handle */
        dup2(input, STDIN_FILENO);
        dup2(channels->output[THEIRS], STDOUT_FILENO);
        dup2(channels->messages[THEIRS], STDERR_FILENO);
        fcntl(channels->qmp[THEIRS], F_SETFD, 0);
        execvp(command->items[0], (char *const *)command->items);
    }
    const int error = errno;
    _exit(write(channels->exec_error[THEIRS], &error, sizeof error) < 0);
}

static bool report_missing(const char *program, int error)
{
    const char *const package =
        strstr(program, "86") != NULL ? "qemu-system-x86"
        : strstr(program, "-arm") != NULL || strstr(program, "aarch64") != NULL
            ? "qemu-system-arm"
            : "qemu-system-misc";

    return report("cannot run %s: %s%s%s", program, strerror(error),
                  starts_with(program, "qemu-") ? "; on Debian and Ubuntu it is in the package "
                                                : "",
                  starts_with(program, "qemu-") ? package : "");
}

/* The command may be a script around QEMU. A thread outside its group is in another namespace. */
static void find_memory(struct qemu *qemu)
{
    const pid_t thread = qmp_call(&qemu->qmp, "query-cpus-fast", -1, " ")
                             ? (pid_t)qmp_number(&qemu->qmp, "thread-id")
                             : -1;

    if (thread > 0 && getpgid(thread) == qemu->pid) {
        qemu->cpu_thread = thread;
        qemu->memory = memory_of_qemu_process(&qemu->qmp, thread);
    }
}

bool qemu_start(struct qemu *qemu, struct word_list *command, int input)
{
    const pid_t parent = getpid();
    struct channels channels;
    char flags[128];

    if (pipe2(channels.output, O_CLOEXEC) != 0 || pipe2(channels.messages, O_CLOEXEC) != 0 ||
        pipe2(channels.exec_error, O_CLOEXEC) != 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels.qmp) != 0) {
        fatal("cannot connect to QEMU: %m");
    }
    /* A full pipe would make the UART busy, and so let the host's timing into the trace. */
    fcntl(channels.output[OURS], F_SETPIPE_SZ, OUTPUT_CAPACITY);
    fcntl(channels.output[OURS], F_SETFL, O_NONBLOCK);
    fcntl(channels.messages[OURS], F_SETFL, O_NONBLOCK);
    snprintf(flags, sizeof flags,
             "-S -no-shutdown -chardev socket,id=ktrace-qmp,fd=%d -qmp chardev:ktrace-qmp",
             channels.qmp[THEIRS]);
    add_flags(command, flags);
    ARRAY_PUSH(*command, NULL);
    *qemu = (struct qemu){.output = channels.output[OURS],
                          .messages = channels.messages[OURS],
                          .memory.fd = -1,
                          .pid = fork()};
    if (qemu->pid == 0) {
        become_qemu(command, input, &channels, parent);
    }
    int error = qemu->pid < 0 ? errno : 0;
    close(channels.output[THEIRS]);
    close(channels.messages[THEIRS]);
    close(channels.qmp[THEIRS]);
    close(channels.exec_error[THEIRS]);
    const bool started = read(channels.exec_error[OURS], &error, sizeof error) <= 0 && error == 0;
    close(channels.exec_error[OURS]);
    if (started && qmp_open(&qemu->qmp, channels.qmp[OURS])) {
        find_memory(qemu);
    }
    return started || report_missing(command->items[0], error);
}

void qemu_resume(struct qemu *qemu)
{
    qmp_send(&qemu->qmp, "cont");
}

/* A signal for the process would reach its CPUs only once some other thread had been scheduled. */
static void stop_each_thread(pid_t one_of_them)
{
    char text[256];
    pid_t process = 0;

    snprintf(text, sizeof text, "/proc/%d/task", (int)one_of_them);
    DIR *const threads = opendir(text);
    for (const struct dirent *entry; threads != NULL && (entry = readdir(threads)) != NULL;) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);

        process = process != 0 ? process : thread; /* the main thread is listed first */
        if (thread != 0) {
            tgkill(process, thread, SIGSTOP);
        }
    }
    if (threads != NULL) {
        closedir(threads);
    }
}

bool qemu_read_trace(struct qemu *qemu, uint32_t read_flags, struct chunk_sink sink)
{
    if (qemu->memory.fd < 0) {
        return read_guest_trace_by_qmp(&qemu->qmp, read_flags, sink);
    }
    stop_each_thread(qemu->cpu_thread);
    const bool found = read_guest_trace(&qemu->memory, read_flags, sink);
    kill(-qemu->pid, SIGCONT);
    return found;
}

void qemu_kill(struct qemu *qemu)
{
    kill(-qemu->pid, SIGKILL);
    while (waitpid(qemu->pid, NULL, 0) < 0 && errno == EINTR) {
    }
    qmp_close(&qemu->qmp);
    memory_close(&qemu->memory);
}
