/*
 * Many guests end QEMU itself: by semihosting, a test device or a lock-up. To get their memory
 * first, we attach to the thread of the guest's CPU as a debugger would, and Linux then holds that
 * thread at its exit.
 */
#include "user_qemu.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/waiting.h"
#include "console_watch.h"
#include "qemu.h"

#define FILE_POLL_MS 5
#define PANIC_POLL_MS 500
#define PANIC_POLL_SHARE 10 /* looking for a panic takes at most one part in this of the time */

struct run {
    const struct options *options;
    struct qemu qemu;
    struct console_watch watch;
    int keyboard;   /* the pipe that passes a terminal's lines on to QEMU, or -1 */
    int child_news; /* readable when the attached thread has stopped */
    bool attached;
    bool exiting;
    int exit_status; /* as waitpid() gives it */
    bool panicked;
    int64_t next_panic_poll;
};

static bool has_flag(const struct word_list *command, const char *flag)
{
    ARRAY_FOR (word, *command) {
        if (strcmp(*word + starts_with(*word, "--"), flag) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_console(const struct word_list *command)
{
    ARRAY_FOR (word, *command) {
        if (strstr(*word, "stdio") != NULL) {
            return true;
        }
    }
    return has_flag(command, "-serial") || has_flag(command, "-nographic") ||
           has_flag(command, "-nodefaults");
}

static bool start(struct run *run)
{
    const struct word_list *const typed = &run->options->operands;
    struct word_list command = {0};
    struct buffer flags = {0};
    int input[2] = {STDIN_FILENO, -1};

    ARRAY_FOR (word, *typed) {
        ARRAY_PUSH(command, *word);
    }
    put_format(&flags, "-no-reboot%s", has_console(typed) ? "" : " -serial stdio");
    if (run->options->deterministic && !has_flag(typed, "-icount")) {
        put_format(&flags, " %s%s", QEMU_DETERMINISTIC_FLAGS,
                   has_flag(typed, "-rtc") ? "" : " -rtc base=2000-01-01,clock=vm");
    }
    add_flags(&command, flags.data);
    /* Given the terminal itself, QEMU would take Ctrl-C, and leave it raw when killed. */
    if (isatty(STDIN_FILENO) && pipe2(input, O_CLOEXEC | O_NONBLOCK) != 0) {
        fatal("cannot connect to QEMU: %m");
    }
    run->keyboard = input[1];
    const bool started = qemu_start(&run->qemu, &command, input[0]);
    free(command.items);
    buffer_free(&flags);
    return started;
}

static void attach(struct run *run)
{
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    run->child_news = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
    run->attached = run->qemu.memory.fd >= 0 &&
                    ptrace(PTRACE_SEIZE, run->qemu.cpu_thread, NULL, PTRACE_O_TRACEEXIT) == 0;
}

/*
 * Has each write to the pipe stop the guest's thread until we have read it. The trace then ends at
 * the very instruction that printed the text, however busy the host is.
 */
static void stop_at_each_write(const struct run *run, int pipe)
{
    fcntl(pipe, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, run->qemu.cpu_thread});
    fcntl(pipe, F_SETSIG, SIGSTOP);
    fcntl(pipe, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* Reads the console, and lets the attached thread go on unless it is at an end. */
static void follow_thread(struct run *run)
{
    const pid_t thread = run->qemu.cpu_thread;
    struct signalfd_siginfo news;
    int status = 0;

    while (read(run->child_news, &news, sizeof news) > 0) {
    }
    const bool changed = run->attached && waitpid(thread, &status, WNOHANG | __WALL) == thread;
    watch_read(&run->watch);
    if (changed && !WIFSTOPPED(status)) {
        run->attached = false;
    } else if (changed && status >> 16 == PTRACE_EVENT_EXIT) {
        unsigned long code = 0;
        ptrace(PTRACE_GETEVENTMSG, thread, NULL, &code);
        run->exit_status = (int)code;
        run->exiting = true;
    } else if (changed && !run->watch.seen) {
        const bool is_qemus_own = status >> 16 == 0 && WSTOPSIG(status) != SIGSTOP;
        ptrace(PTRACE_CONT, thread, NULL, (long)(is_qemus_own ? WSTOPSIG(status) : 0));
    }
}

/* Killing QEMU is not complete until its debugger has seen the thread go. */
static void end_qemu(struct run *run)
{
    int status;

    kill(-run->qemu.pid, SIGKILL);
    while (run->attached) {
        ptrace(PTRACE_CONT, run->qemu.cpu_thread, NULL, NULL);
        run->attached = waitpid(run->qemu.cpu_thread, &status, __WALL) > 0 && WIFSTOPPED(status);
    }
    qemu_kill(&run->qemu);
}

static bool tells_of_panic(const struct chunk *chunk)
{
    return chunk->type == KTRACE_CHUNK_METADATA && chunk->length > strlen("panic ") &&
           (starts_with((const char *)chunk->payload, "panic ") ||
            memmem(chunk->payload, chunk->length, "\npanic ", strlen("\npanic ")) != NULL);
}

static void note_panic(void *context, const struct chunk *chunk)
{
    *(bool *)context |= tells_of_panic(chunk);
}

/* After ktrace_panic() most kernels only spin, so the trace is the one place that tells of it. */
static void poll_for_panic(struct run *run)
{
    const int64_t began = now_ms();
    struct notes ignored = {0};

    if (began >= run->next_panic_poll && run->qemu.memory.fd >= 0) {
        memory_read_trace(&run->qemu.memory, 0, &ignored,
                          (struct chunk_sink){note_panic, &run->panicked});
        notes_clear(&ignored);
        run->next_panic_poll = now_ms() + MAX(PANIC_POLL_MS, PANIC_POLL_SHARE * (now_ms() - began));
    }
}

static void pass_keys_on(struct run *run)
{
    char line[4096];
    const ssize_t size = read(STDIN_FILENO, line, sizeof line);

    if (size <= 0 || write(run->keyboard, line, (size_t)size) < 0) {
        run->keyboard = -1;
    }
}

static bool is_over(const struct run *run)
{
    return run->watch.seen || run->exiting || run->panicked ||
           run->qemu.qmp.ending != QMP_RUNNING || (run->qemu.qmp.fd < 0 && !run->attached) ||
           interrupted();
}

static void await_end(struct run *run, int64_t deadline)
{
    run->next_panic_poll = now_ms() + PANIC_POLL_MS;
    while (!is_over(run) && now_ms() < deadline) {
        const bool typing = run->keyboard >= 0 && tcgetpgrp(STDIN_FILENO) == getpgrp();
        struct pollfd fds[] = {{typing ? STDIN_FILENO : -1, POLLIN, 0},
                               {run->watch.sources.items[0].fd, POLLIN, 0},
                               {run->watch.sources.items[1].fd, POLLIN, 0},
                               {run->qemu.qmp.fd, POLLIN, 0},
                               {run->child_news, POLLIN, 0}};

        poll(fds, COUNT_OF(fds),
             run->watch.sources.count > 2 ? FILE_POLL_MS
                                          : MIN(wait_ms(deadline), PANIC_POLL_MS / 4));
        if (fds[0].revents != 0) {
            pass_keys_on(run);
        }
        qmp_take_events(&run->qemu.qmp);
        follow_thread(run);
        if (!is_over(run)) {
            poll_for_panic(run);
        }
    }
    watch_read(&run->watch);
    watch_end_lines(&run->watch);
}

/* Leaves `why` empty if the guest ended well. */
static void explain_end(const struct run *run, struct buffer *why)
{
    const int status = run->exit_status;

    if (run->panicked || run->qemu.qmp.ending == QMP_PANICKED) {
        put_format(why, "the guest panicked");
    } else if (run->watch.seen || run->qemu.qmp.ending == QMP_POWERED_OFF ||
               (run->exiting && status == 0)) {
        return;
    } else if (run->qemu.qmp.ending == QMP_RESET) {
        put_format(why, "the guest was reset");
    } else if (run->exiting) {
        put_format(why, "QEMU ended with %s %d", WIFEXITED(status) ? "status" : "signal",
                   WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    } else if (interrupted()) {
        put_format(why, "interrupted before the guest was done");
    } else {
        put_format(
            why, "timed out after %g s (--timeout)%s", (double)run->options->timeout_ms / 1000,
            run->watch.text != NULL ? ": the guest has not printed the text of --until" : "");
    }
}

struct final_pass {
    struct run *run;
    struct chunk_sink sink;
};

static void take_final_chunk(void *context, const struct chunk *chunk)
{
    struct final_pass *const pass = context;

    pass->run->panicked |= tells_of_panic(chunk);
    pass->sink.take(pass->sink.context, chunk);
}

static bool take_trace(struct run *run, struct capture *capture)
{
    struct final_pass pass = {run, capture_sink(capture)};
    struct buffer why = {0};

    if (run->qemu.qmp.fd < 0 && !run->exiting) {
        return report(run->qemu.cpu_thread == 0
                          ? "QEMU ended before it ran the guest"
                          : "QEMU ended, and the guest's memory with it: this system does not let "
                            "ktrace-ctl attach to QEMU (ptrace). End the run with --until instead");
    }
    const bool found = qemu_read_trace(&run->qemu, 0, (struct chunk_sink){take_final_chunk, &pass});
    explain_end(run, &why);
    const bool well = why.size == 0;
    if (!well) {
        report("%s", why.data);
    }
    if (!well && !run->panicked) {
        capture_describe(capture, "hang", why.data);
    }
    buffer_free(&why);
    return found && well;
}

bool run_user_qemu(const struct options *options, struct capture *capture)
{
    const int64_t deadline = now_ms() + options->timeout_ms;
    struct run run = {.options = options, .watch.text = options->until};

    if (has_flag(&options->operands, "-daemonize")) {
        return report("QEMU must not be given -daemonize");
    }
    if (!start(&run)) {
        return false;
    }
    watch_pipe(&run.watch, run.qemu.output, capture->is_regular ? stdout : stderr);
    watch_pipe(&run.watch, run.qemu.messages, stderr);
    watch_files(&run.watch, &options->operands);
    attach(&run);
    if (run.attached && options->deterministic && options->until != NULL) {
        stop_at_each_write(&run, run.qemu.output);
        stop_at_each_write(&run, run.qemu.messages);
    }
    /* With -S, the user's debugger starts the guest. */
    if (!has_flag(&options->operands, "-S")) {
        qemu_resume(&run.qemu);
    }
    await_end(&run, deadline);
    const bool well = take_trace(&run, capture);
    end_qemu(&run);
    watch_free(&run.watch);
    return well;
}
