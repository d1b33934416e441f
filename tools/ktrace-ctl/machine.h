/* The QEMU machines that this project's own kernels run on. */
#ifndef KTRACE_CTL_MACHINE_H
#define KTRACE_CTL_MACHINE_H

#include "qemu.h"

bool machine_exists(const char *arch);

/* Starts the kernel, with its console on QEMU's output. Returns its link, or -1 after a report. */
int machine_start(struct qemu *qemu, const struct options *options, struct buffer *initrd);

#endif
