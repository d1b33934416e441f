/* ktrace-dump's command line. */
#ifndef KTRACE_DUMP_OPTIONS_H
#define KTRACE_DUMP_OPTIONS_H

#include "common/export/export.h"

enum command {
    COMMAND_CONVERT,
    COMMAND_INFO,
    COMMAND_REPORT,
    COMMAND_CHART,
    COMMAND_DIFF,
    COMMAND_HIST,
    COMMAND_FUNCS,
    COMMANDS,
};

struct options {
    enum command command;
    const char *inputs[2];
    const char *output; /* "-" by default */
    const char *format_name;
    export_fn *write; /* for COMMAND_CONVERT and COMMAND_CHART */
    bool binary;
    struct selection selection;
    const char *elf;
    bool has_load_offset;
    uint64_t load_offset;
    uint64_t clock_hz;
    bool json;
    bool nanoseconds;
    bool all;
    bool has_limit;
    double limit_percent;
};

/* Exits after --help and --version, and with a message on wrong usage. Changes `argv`'s strings. */
void options_parse(struct options *options, int argc, char **argv);

#endif
