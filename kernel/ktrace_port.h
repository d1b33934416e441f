/* This kernel's KTRACE_CONFIG: its build switches, and the architecture's pack as its port. */
#ifndef KERNEL_KTRACE_PORT_H
#define KERNEL_KTRACE_PORT_H

#include "kernel/arch.h"

#define KTRACE_MAX_CPUS MAX_CPUS
#define KTRACE_FUNCTIONS 1

#endif
