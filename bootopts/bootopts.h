/*
 * Turns what the loader hands over (command line, initrd) into tracing settings, kernel switches
 * and init's arguments. Freestanding, with no allocator. docs/boot-options.md lists the options.
 */
#ifndef BOOTOPTS_BOOTOPTS_H
#define BOOTOPTS_BOOTOPTS_H

#include "bootopts/bootconfig.h"
#include "ktrace/glue/options.h"

#define BOOTOPTS_CMDLINE_SIZE 8192
#define BOOTOPTS_SETTINGS_SIZE 65536
#define BOOTOPTS_ARGUMENTS_SIZE 8192
#define BOOTOPTS_NAME_SIZE 32

struct bootopts_input {
    const char *built_in; /* defaults, from `make CMDLINE=...` */
    const char *cmdline;  /* the loader's */
    const uint8_t *initrd;
    size_t initrd_size;
    struct ktrace_text *messages; /* gets a line for each warning */
};

/* About 180 KiB, and needs no clearing. */
struct bootopts {
    char cmdline[BOOTOPTS_CMDLINE_SIZE];   /* all sources joined, as the trace shows it */
    char settings[BOOTOPTS_SETTINGS_SIZE]; /* for ktrace_set(), defaults first */
    size_t settings_size;
    char arguments[BOOTOPTS_ARGUMENTS_SIZE]; /* init's, each ended by a zero byte */
    size_t arguments_size;
    struct ktrace_switches switches;
    char panic_stage[BOOTOPTS_NAME_SIZE]; /* the init stage to panic in, or empty */
    struct bootconfig config;             /* working space */
};

/* Never fails: whatever is wrong is a warning, and the rest applies. */
void bootopts_parse(struct bootopts *options, const struct bootopts_input *input);

#endif
