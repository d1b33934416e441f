/* Turns what a record stores in short, such as handles and formats, into plain fields. */
#ifndef TOOLS_READ_EXPAND_H
#define TOOLS_READ_EXPAND_H

#include "event.h"

/* Appends the fixed fields, and then each other one as a string. False if the record is bad. */
bool expand_payload(struct buffer *out, const struct trace_event *event,
                    const struct ktrace_decoder *decoder);

#endif
