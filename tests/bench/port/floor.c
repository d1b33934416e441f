/* The least that any tracer does: no switch, no event id, no guard against readers or signals. */
#include "writer.h"

#define RECORDS (WRITER_BYTES / 24)

static _Thread_local volatile uint64_t records[RECORDS][3];
static _Thread_local uint64_t written;

void emit(uint64_t first, uint64_t second)
{
    volatile uint64_t *record = records[written++ % RECORDS];

    record[0] = __builtin_ia32_rdtsc();
    record[1] = first;
    record[2] = second;
}
