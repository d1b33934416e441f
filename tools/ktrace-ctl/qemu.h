/* Starts QEMU so that it cannot outlive this process, and names no file that could be left over. */
#ifndef KTRACE_CTL_QEMU_H
#define KTRACE_CTL_QEMU_H

#include <sys/types.h>

#include "common/base/buffer.h"
#include "options.h"

struct qemu {
    pid_t pid;
    int console;
    int messages; /* its own stdout and stderr */
    int link;
    int qmp;
};

bool qemu_knows_arch(const char *arch);

/* Failures are reported. */
bool qemu_start(struct qemu *qemu, const struct options *options, struct buffer *initrd);

#endif
