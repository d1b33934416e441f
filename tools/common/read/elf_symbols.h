/* Names from ELF files, for a target that sends no symbols, and for its programs and libraries. */
#ifndef TOOLS_READ_ELF_SYMBOLS_H
#define TOOLS_READ_ELF_SYMBOLS_H

#include "event.h"

struct symbol_file {
    const char *path;
    bool has_offset;
    uint64_t offset; /* the run-time addresses less the file's */
};

/*
 * A file with no offset is placed by the trace's anchor, or else by the addresses in the trace. One
 * that is named like a process names only that process's addresses. Refuses, saying why on stderr,
 * a file that can be told not to be the one that ran.
 */
bool trace_load_symbols(struct trace *trace, const struct symbol_file *files, size_t count);

void trace_demangle(struct trace *trace);

#endif
