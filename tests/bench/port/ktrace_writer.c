#include <stdio.h>

#include "pair.h"
#include "writer.h"

KTRACE_DEFINE_EVENTS(PAIR_EVENTS);

_Thread_local uint32_t this_cpu;

void writer_start(void)
{
    static uint64_t
        memory[KTRACE_MEMORY_SIZE(WRITER_THREADS, WRITER_BYTES, PAIR_METADATA_BYTES) / 8];
    const struct ktrace_config config = {.events = &ktrace_events,
                                         .memory = memory,
                                         .size = sizeof(memory),
                                         .metadata_size = PAIR_METADATA_BYTES,
                                         .cpus = WRITER_THREADS,
                                         .groups = KTRACE_GRP_ALL,
                                         .mode = KTRACE_CIRCULAR,
                                         .clock_zero = ktrace_port_clock()};

    ktrace_init(&config);
}

void writer_start_thread(uint32_t index)
{
    this_cpu = index;
}

static void put(void *file, char byte)
{
    fputc(byte, file);
}

/* So that the benchmark can check that every event was really written. */
void writer_finish(void)
{
    static struct ktrace_reader reader;
    FILE *file = fopen("console.log", "w");

    ktrace_dump_to_console(&reader, put, file);
    fclose(file);
}

void emit(uint64_t first, uint64_t second)
{
#ifdef AS_LOG
    KTRACE_LOG("sent %u bytes to port %u", (unsigned)first, (unsigned)second);
#else
    KTRACE(pair, first, second);
#endif
}
