/* The first traceable function of each kind of trap. */
#ifndef KERNEL_ENTRY_H
#define KERNEL_ENTRY_H

#include "arch.h"

void syscall_dispatch(struct syscall_frame *frame);
void irq_dispatch(enum interrupt source, uint32_t number);
bool do_page_fault(uintptr_t address, uintptr_t pc, uint32_t flags);

#endif
