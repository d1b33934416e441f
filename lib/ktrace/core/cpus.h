/* The CPUs that ktrace_start_cpu() has told of. */
#ifndef KTRACE_CPUS_H
#define KTRACE_CPUS_H

#include "../include/ktrace.h"

/*
 * Returns once each other CPU has taken an interrupt. With `work`, they wait there, with no
 * function site on their way, until it has run. `interrupt` may be NULL.
 */
void ktrace_meet_cpus(void (*interrupt)(void), void (*work)(const void *argument),
                      const void *argument);

#endif
