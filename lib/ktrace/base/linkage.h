#ifndef KTRACE_LINKAGE_H
#define KTRACE_LINKAGE_H

/*
 * Marks a function of the core that only the library calls. In the one file of `make dist` it is
 * static, so that a small build can inline it and fold what it cannot have.
 */
#ifdef KTRACE_ONE_FILE
#define KTRACE_PRIVATE static __attribute__((unused))
#else
#define KTRACE_PRIVATE
#endif

#endif
