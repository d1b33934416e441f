#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "lttng_events.h"

#include "writer.h"

void emit(uint64_t first, uint64_t second)
{
    lttng_ust_tracepoint(bench, pair, first, second);
}
