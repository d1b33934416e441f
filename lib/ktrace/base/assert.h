/* Checks for tests. They compile to nothing in any other build. */
#ifndef KTRACE_ASSERT_H
#define KTRACE_ASSERT_H

#include "../include/config.h"

/* Stops the tracer, never the kernel, and says so in the trace. core/ fills it. Any context. */
extern void (*ktrace_on_broken)(const char *claim);

#define KTRACE_ASSERT(claim) \
    (KTRACE_ASSERTIONS && !(claim) && ktrace_on_broken ? ktrace_on_broken(#claim) : (void)0)

#endif
