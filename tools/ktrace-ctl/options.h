/* The command line. All commands share one set of flags, and each says which of them it takes. */
#ifndef KTRACE_CTL_OPTIONS_H
#define KTRACE_CTL_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/user_input.h"

/* The flags of `boot` that make no sense with a QEMU command of the user's. */
#define OWN_KERNEL_FLAGS " arch smp memory append bootconfig kernel run serve "

struct word_list {
    const char **items;
    size_t count;
    size_t capacity;
};

/* A flag that was not given leaves its field zero, unless a default is named here. */
struct options {
    struct word_list operands;
    const char *target;
    int64_t timeout_ms; /* the command's default */
    const char *output;
    struct word_list runs;
    const char *instance;
    int64_t duration_ms; /* -1 */

    const char *arch;   /* x86_64 */
    uint64_t cpus;      /* 4 */
    uint64_t memory_mb; /* 512 */
    struct word_list append;
    const char *bootconfig;
    const char *kernel;
    const char *serve;
    const char *own_kernel_flag; /* the name of one of these that was given */
    const char *until;

    struct word_list categories;
    uint64_t buffer_mb;
    const char *mode; /* as the settings spell it */

    const char *config;
    struct word_list events;
    struct word_list functions;
    struct word_list graph_filters;
    struct word_list graph_roots;
    uint64_t depth;

    uint64_t baud;
    const char *qmp;
    const char *file;
    const char *attach;

    bool has_command; /* all the operands follow `--` */
    bool help;
    bool verbose;
    bool quiet;
    bool deterministic;
    bool background;
    bool previous;
    bool consume;
    bool counts;
    bool lenient;
    bool check;
    bool remove;
};

/* `accepted` holds long names, each between blanks. argv[0] is the command. Errors are reported. */
bool options_parse(struct options *options, const char *accepted, int argc, char **argv);
void options_free(struct options *options);

#endif
