/*
 * Turns what the loader hands over (command line, initrd) into tracing settings, kernel switches
 * and init's arguments. Freestanding, with no allocator. docs/boot-options.md lists the options.
 */
#ifndef BOOTOPTS_BOOTOPTS_H
#define BOOTOPTS_BOOTOPTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bootopts/bootconfig.h"

#define BOOTOPTS_CMDLINE_SIZE 8192
#define BOOTOPTS_SETTINGS_SIZE 65536
#define BOOTOPTS_ARGUMENTS_SIZE 8192
#define BOOTOPTS_NAME_SIZE 32

/* Takes one line of text that names the option and what is wrong with it. */
typedef void bootopts_warn_fn(void *context, const char *message);

struct bootopts_input {
    const char *built_in; /* defaults, from `make CMDLINE=...` */
    const char *cmdline;  /* the loader's */
    const uint8_t *initrd;
    size_t initrd_size;
    bootopts_warn_fn *warn;
    void *context;
};

/* About 180 KiB, and needs no clearing. */
struct bootopts {
    char cmdline[BOOTOPTS_CMDLINE_SIZE];   /* all sources joined, as the trace shows it */
    char settings[BOOTOPTS_SETTINGS_SIZE]; /* for ktrace_set(), defaults first */
    size_t settings_size;
    char arguments[BOOTOPTS_ARGUMENTS_SIZE]; /* init's, each ended by a zero byte */
    size_t arguments_size;
    bool dump_after_boot;
    bool dump_on_panic;
    bool stop_on_warning;
    char boot_snapshot[BOOTOPTS_NAME_SIZE]; /* the instance, or empty */
    char panic_stage[BOOTOPTS_NAME_SIZE];   /* the init stage to panic in, or empty */
    struct bootconfig config;               /* working space */
};

/* Never fails: whatever is wrong is a warning, and the rest applies. */
void bootopts_parse(struct bootopts *options, const struct bootopts_input *input);

/*
 * Rewrites the lines of a settings text that use a boot option's name, such as `ftrace_filter=f`
 * or `kernel.trace_event=sched`, and copies the others. Returns the size of the result, which is
 * more than `capacity` if it did not fit. The lines that set the kernel's switches come out blank.
 */
size_t bootopts_translate(const char *text, size_t size, char *settings, size_t capacity);

/* Acts on those lines: call it with the same text once its translation has been accepted. */
void bootopts_set_switches(struct bootopts *options, const char *text, size_t size);

#endif
