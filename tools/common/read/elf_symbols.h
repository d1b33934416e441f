/* Function names from an ELF file, for a target that sends no symbols. */
#ifndef TOOLS_READ_ELF_SYMBOLS_H
#define TOOLS_READ_ELF_SYMBOLS_H

#include "trace.h"

/*
 * `load_offset` is the run-time address less the file's; if it is NULL, the trace's anchor gives
 * it. Refuses, saying why on stderr, a file that can be told not to be the one that ran.
 */
bool trace_load_symbols(struct trace *trace, const char *path, const uint64_t *load_offset);

#endif
