/* What each tracer under comparison gives to loop.c. */
#ifndef BENCH_WRITER_H
#define BENCH_WRITER_H

#include <stdint.h>

#define WRITER_THREADS 2
#define WRITER_BYTES (96 * 1024) /* for each thread */

/* These three are optional. */
void writer_start(void) __attribute__((weak));
void writer_start_thread(uint32_t index) __attribute__((weak));
void writer_finish(void) __attribute__((weak));

void emit(uint64_t first, uint64_t second);

#endif
