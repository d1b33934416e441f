/* What a user must know about a trace before believing it. */
#ifndef TOOLS_READ_DIAGNOSIS_H
#define TOOLS_READ_DIAGNOSIS_H

#include "common/base/buffer.h"
#include "trace.h"

/* A line for each of: damage, losses, a doubtful clock, a panic, and why the trace is empty. */
void put_diagnosis(struct buffer *out, const struct trace *trace);
/* The same on stderr, each line after the trace's name. */
void print_diagnosis(const struct trace *trace);

#endif
