/* The sampling profiler. */
#ifndef KTRACE_SAMPLE_H
#define KTRACE_SAMPLE_H

#include "../core/state.h"

/* Stores the return addresses of the interrupted code's callers. Returns how many. */
typedef size_t ktrace_caller_walk(uintptr_t frame, uintptr_t *addresses, size_t capacity);

/* NULL on a kernel that cannot walk frames. */
extern ktrace_caller_walk *ktrace_sample_callers;

/* Takes effect at each CPU's next call of ktrace_sample(). 0 turns it off. */
KTRACE_PRIVATE void ktrace_set_instance_rate(uint32_t instance, uint32_t hz);

#endif
