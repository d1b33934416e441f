#ifndef KERNEL_BOOT_H
#define KERNEL_BOOT_H

#include "arch.h"
#include "bootopts/bootopts.h"

extern struct boot_info boot_info;
extern struct bootopts boot_options;
extern uint64_t clock_hz;

/* For the architectures. A list that is full takes no more. */
void boot_add_range(struct range *ranges, size_t *count, uint64_t start, uint64_t size);

/* From the build. */
extern const char built_in_cmdline[];

#endif
