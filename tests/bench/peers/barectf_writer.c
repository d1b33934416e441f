/* One packet for each thread, reused as a circular ring would be. */
#include <stdlib.h>

#include "barectf.h"
#include "writer.h"

static _Thread_local struct barectf_bench_ctx stream;

static uint64_t read_cycles(void *unused)
{
    return __builtin_ia32_rdtsc();
}

static int never_full(void *unused)
{
    return 0;
}

static void open_packet(void *unused)
{
    barectf_bench_open_packet(&stream);
}

static void close_packet(void *unused)
{
    barectf_bench_close_packet(&stream);
}

void writer_start_thread(uint32_t index)
{
    const struct barectf_platform_callbacks platform = {.cycles_clock_get_value = read_cycles,
                                                        .is_backend_full = never_full,
                                                        .open_packet = open_packet,
                                                        .close_packet = close_packet};

    barectf_init(&stream, malloc(WRITER_BYTES), WRITER_BYTES, platform, NULL);
    open_packet(NULL);
}

void emit(uint64_t first, uint64_t second)
{
    barectf_bench_trace_pair(&stream, first, second);
}
