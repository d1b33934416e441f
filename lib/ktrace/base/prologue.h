/* Starts the ktrace.c of `make dist`, so that it needs no compiler flags. */
#if !KTRACE_STANDARD_HEADERS
#undef NULL
#undef offsetof
#define NULL KTRACE_NULL
#define offsetof __builtin_offsetof
#define va_start __builtin_va_start
#define va_arg __builtin_va_arg
#define va_end __builtin_va_end
#define INT32_MAX __INT32_MAX__
#define INT64_MAX __INT64_MAX__
#define UINT8_MAX __UINT8_MAX__
#define UINT16_MAX __UINT16_MAX__
#define UINT32_MAX __UINT32_MAX__
#define UINT64_MAX __UINT64_MAX__
#define UINTPTR_MAX __UINTPTR_MAX__
#define SIZE_MAX __SIZE_MAX__
#endif

#ifdef __clang__
/* The private headers are part of this file, and a build may not use all their helpers. */
#pragma clang diagnostic ignored "-Wunused-function"
#elif defined(__thumb__) && !defined(__thumb2__)
#pragma GCC optimize("no-jump-tables") /* they call libgcc */
#elif defined(__aarch64__) && __GNUC__ >= 10
#pragma GCC target("no-outline-atomics") /* so do they */
#endif
