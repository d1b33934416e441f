#ifndef APP_EVENTS_H
#define APP_EVENTS_H

#include "ktrace.h"
#include "ktrace_freertos.h"

/* clang-format off */
#define APP_EVENTS(GROUP, EVENT) \
    KTRACE_FREERTOS_EVENTS(EVENT) \
    EVENT(probe, app, sample, "", (u32, value), (u32, number))
/* clang-format on */
KTRACE_DECLARE_EVENTS(APP_EVENTS);

#endif
