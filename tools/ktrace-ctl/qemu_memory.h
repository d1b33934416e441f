/* A QEMU guest's memory, read in place: no copy of it all is ever made. */
#ifndef KTRACE_CTL_QEMU_MEMORY_H
#define KTRACE_CTL_QEMU_MEMORY_H

#include <sys/types.h>

#include "common/image/memory.h"
#include "qmp.h"

/*
 * The guest's memory inside the QEMU that has this thread, which must be our descendant. It can be
 * read even while QEMU hangs. Its `fd` is -1 if the system does not allow this.
 */
struct memory memory_of_qemu_process(struct qmp *qmp, pid_t thread);

/* These two report failures and damage. `read_flags` are enum ktrace_read_flag. */
bool read_guest_trace(const struct memory *memory, uint32_t read_flags, struct chunk_sink sink);
/* For any QEMU. The guest is paused meanwhile. */
bool read_guest_trace_by_qmp(struct qmp *qmp, uint32_t read_flags, struct chunk_sink sink);

#endif
