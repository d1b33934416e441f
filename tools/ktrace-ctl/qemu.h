/* Starts QEMU so that it cannot outlive this process, and names no file that could be left over. */
#ifndef KTRACE_CTL_QEMU_H
#define KTRACE_CTL_QEMU_H

#include <sys/types.h>

#include "common/read/buffer.h"
#include "options.h"

struct qemu {
    pid_t pid;
    int console;
    int messages; /* its own stdout and stderr */
    int link;
    int qmp;
    /*
     * QEMU drops what a virtio console cannot write at once. So one request at a time is sent, and
     * none asks for more than this, which the socket can always hold.
     */
    uint32_t reply_limit;
};

bool qemu_knows_arch(const char *arch);

/* Failures are reported. */
bool qemu_start(struct qemu *qemu, const struct options *options, struct buffer *initrd);

#endif
