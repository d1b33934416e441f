#ifndef BENCH_PAIR_H
#define BENCH_PAIR_H

#include "ktrace.h"

#define PAIR_METADATA_BYTES 512

/* clang-format off */
#define PAIR_EVENTS(GROUP, EVENT) \
    EVENT(probe, bench, pair, "", (u64, first), (u64, second)) KTRACE_LOG_EVENTS(EVENT)
/* clang-format on */
KTRACE_DECLARE_EVENTS(PAIR_EVENTS);

#endif
