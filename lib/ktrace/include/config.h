/*
 * Build switches. Set them with -D, or in a header of your own named by -DKTRACE_CONFIG='"my.h"'.
 * Every file that includes ktrace.h must see the same values.
 */
#ifndef KTRACE_CONFIG_H
#define KTRACE_CONFIG_H

#ifdef KTRACE_CONFIG
#include KTRACE_CONFIG
#endif

/* 1 removes all tracing: trace points and calls compile to nothing, and no port is needed. */
#ifndef KTRACE_DISABLED
#define KTRACE_DISABLED 0
#endif

/* 0 does without <stdint.h> and its kind, as a build with -nostdinc must. */
#ifndef KTRACE_STANDARD_HEADERS
#ifdef __has_include
#if !(__has_include(<stdint.h>) && __has_include(<stddef.h>) && __has_include(<stdarg.h>) && \
      __has_include(<stdbool.h>))
#define KTRACE_STANDARD_HEADERS 0
#endif
#endif
#endif
#ifndef KTRACE_STANDARD_HEADERS
#define KTRACE_STANDARD_HEADERS 1
#endif

#ifndef KTRACE_MAX_CPUS
#define KTRACE_MAX_CPUS 64
#endif

/* From 256 to 4096 bytes, in steps of 8. A ring has at least two blocks and wraps by whole ones. */
#ifndef KTRACE_BLOCK_SIZE
#define KTRACE_BLOCK_SIZE 4096
#endif

/* A narrower clock is extended, given one event or ktrace_now() per period on any CPU. */
#ifndef KTRACE_CLOCK_BITS
#define KTRACE_CLOCK_BITS 64
#endif

/* Event ids: 15 of the library's, then yours, then probes and synthetic events. Up to 4096. */
#ifndef KTRACE_MAX_EVENTS
#define KTRACE_MAX_EVENTS 256
#endif

/* Events of other groups compile to nothing. */
#ifndef KTRACE_COMPILED_GROUPS
#define KTRACE_COMPILED_GROUPS 0xffffffffU
#endif

/* 1 gives each event a writer of its own, about 100 bytes of code; 0 shares one slower writer. */
#ifndef KTRACE_FAST_PATH
#ifdef __OPTIMIZE_SIZE__
#define KTRACE_FAST_PATH 0
#else
#define KTRACE_FAST_PATH 1
#endif
#endif

/* How many threads ktrace_set_thread() remembers in all: a power of two, 4 a CPU or more. */
#ifndef KTRACE_THREAD_CACHE
#if __SIZEOF_POINTER__ < 8
#define KTRACE_THREAD_CACHE (KTRACE_MAX_CPUS <= 2 ? 8 : KTRACE_MAX_CPUS <= 16 ? 64 : 256)
#else
#define KTRACE_THREAD_CACHE 512
#endif
#endif

/* Optional: ktrace_set() and ktrace_query(), with instances and filters, and the link's server. */
#ifndef KTRACE_SETTINGS
#define KTRACE_SETTINGS 1
#endif

/* Optional: triggers, histograms and latency tracers. Several CPUs need 64-bit atomics for them. */
#ifndef KTRACE_TRIGGERS
#if KTRACE_SETTINGS && (KTRACE_MAX_CPUS == 1 || __GCC_ATOMIC_LLONG_LOCK_FREE == 2)
#define KTRACE_TRIGGERS 1
#else
#define KTRACE_TRIGGERS 0
#endif
#endif

/* Optional: function tracing and probes by patching. Needs the triggers, and hooks of its own. */
#ifndef KTRACE_FUNCTIONS
#define KTRACE_FUNCTIONS 0
#endif

/* Optional: the hooks that -finstrument-functions calls. */
#ifndef KTRACE_INSTRUMENT
#define KTRACE_INSTRUMENT 0
#endif

/* For those hooks: how many threads may be inside traced calls at once, and how deep. */
#ifndef KTRACE_INSTRUMENT_THREADS
#define KTRACE_INSTRUMENT_THREADS (__SIZEOF_POINTER__ < 8 ? 16 : 64)
#endif
#ifndef KTRACE_INSTRUMENT_DEPTH
#define KTRACE_INSTRUMENT_DEPTH (__SIZEOF_POINTER__ < 8 ? 24 : 128)
#endif

/* Optional: ktrace_dump_to_console(). */
#ifndef KTRACE_CONSOLE
#define KTRACE_CONSOLE 1
#endif

/* 1 checks calling contexts and invariants. A failed check freezes the trace, with a warning. */
#ifndef KTRACE_ASSERTIONS
#define KTRACE_ASSERTIONS 0
#endif

/* With `main`; up to 16. */
#ifndef KTRACE_MAX_INSTANCES
#define KTRACE_MAX_INSTANCES (KTRACE_SETTINGS ? 16 : 1)
#endif

#ifndef KTRACE_MAX_HISTOGRAMS
#define KTRACE_MAX_HISTOGRAMS (KTRACE_TRIGGERS ? 31 : 0)
#endif

#endif
