/* ktrace-dump's command line. */
#ifndef KTRACE_DUMP_OPTIONS_H
#define KTRACE_DUMP_OPTIONS_H

#include "common/export/views.h"
#include "common/read/elf_symbols.h"

struct options {
    const struct view *view;
    struct export_job job;
    const char *input;
    const char *baseline; /* or NULL */
    const char *output;   /* "-" by default */
    const char *format_name;
    struct selection selection;
    ARRAY(struct symbol_file) files;
    uint64_t clock_hz;
    double limit_percent;
};

/* Exits after --help and --version, and with a message on wrong usage. Changes `argv`'s strings. */
void options_parse(struct options *options, int argc, char **argv);

#endif
