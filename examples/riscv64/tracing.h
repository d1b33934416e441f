#ifndef TRACING_H
#define TRACING_H

#include "ktrace.h"

#define EVENTS(GROUP, EVENT)      \
    KTRACE_STANDARD_EVENTS(EVENT) \
    EVENT(probe, work, primes_counted, "", (u64, limit), (u64, found))
KTRACE_DECLARE_EVENTS(EVENTS);

/* The tracer's part of a thread. */
struct traced_thread {
    struct ktrace_thread thread;
    struct ktrace_call_stack stack;
    struct ktrace_call calls[16];
};

void tracing_start(const char *command_line);
void tracing_new_thread(struct traced_thread *thread, uint64_t id, const char *name);
void tracing_switch(struct traced_thread *next, enum ktrace_thread_state state);

#endif
