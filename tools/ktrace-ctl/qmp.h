/* The little of QEMU's machine protocol that it takes to copy a guest's memory. */
#ifndef KTRACE_CTL_QMP_H
#define KTRACE_CTL_QMP_H

#include <stdbool.h>

struct qmp {
    int fd;
    bool greeted;
};

/*
 * Writes the guest's memory to `core` as an ELF core. QEMU holds the guest still meanwhile, and
 * leaves it as it was. Failures are reported.
 */
bool qmp_dump_memory(struct qmp *qmp, int core);

#endif
