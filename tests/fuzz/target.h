/* A make-believe kernel with two CPUs and every part of lib/ktrace, for settings to act on. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include "ktrace/include/ktrace.h"

/* Forgets the last run, traces some early events, and applies the settings as a boot does. */
void target_boot(const char *settings, size_t size);

/* Emits each event and calls each function, on both CPUs. */
void target_work(void);

/* Checks that the host's reader finds the whole trace undamaged. */
void target_check_trace(void);

#endif
