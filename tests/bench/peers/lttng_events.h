/* LTTng reads this several times over, so it has no include guard. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, pair,
    LTTNG_UST_TP_ARGS(uint64_t, first, uint64_t, second),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, first, first)
                        lttng_ust_field_integer(uint64_t, second, second)))
/* clang-format on */

#include <lttng/tracepoint-event.h>
