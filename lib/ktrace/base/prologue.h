/* Starts the ktrace.c of `make dist`, so that it needs no compiler flags. */
#define KTRACE_ONE_FILE

#ifdef __clang__
/* The private headers are part of this file, and a build may not use all their helpers. */
#pragma clang diagnostic ignored "-Wunused-function"
#elif defined(__thumb__) && !defined(__thumb2__)
#pragma GCC optimize("no-jump-tables") /* they call libgcc */
#elif defined(__aarch64__) && __GNUC__ >= 10
#pragma GCC target("no-outline-atomics") /* so do they */
#endif
