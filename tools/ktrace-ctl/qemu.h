/* A QEMU that this process starts. It cannot outlive us, and names no file that could be left. */
#ifndef KTRACE_CTL_QEMU_H
#define KTRACE_CTL_QEMU_H

#include "options.h"
#include "qemu_memory.h"

/* One nanosecond is one instruction, and the guest's random numbers are fixed. */
#define QEMU_DETERMINISTIC_FLAGS "-icount shift=0,sleep=off -seed 1"

struct qemu {
    pid_t pid;        /* of the command, which leads a process group */
    pid_t cpu_thread; /* runs the guest's first CPU; 0 if unknown */
    int output;       /* its stdout and stderr, which never block a read */
    int messages;
    struct qmp qmp;
    struct memory memory;
};

/* Adds the words of `flags`, which are separated by blanks and must outlast the list. */
void add_flags(struct word_list *command, char *flags);

/*
 * Runs the command, with the guest paused. A power-off will pause it again, and keep its memory.
 * The child also gets `input` as its stdin, and every descriptor without FD_CLOEXEC. A QEMU that
 * ends at once is no failure here: its messages say why.
 */
bool qemu_start(struct qemu *qemu, struct word_list *command, int input);
void qemu_resume(struct qemu *qemu);

/* Holds the guest still meanwhile. A failure is reported. */
bool qemu_read_trace(struct qemu *qemu, uint32_t read_flags, struct chunk_sink sink);

void qemu_kill(struct qemu *qemu);

#endif
