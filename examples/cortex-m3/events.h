#ifndef EVENTS_H
#define EVENTS_H

#include "ktrace.h"

/* clang-format off */
#define FIRMWARE_EVENTS(GROUP, EVENT) \
    KTRACE_STANDARD_EVENTS(EVENT) \
    GROUP(sensor, 0x1000) \
    EVENT(sensor, sensor, reading, "", (u32, number), (u32, delay))
/* clang-format on */
KTRACE_DECLARE_EVENTS(FIRMWARE_EVENTS);

#endif
