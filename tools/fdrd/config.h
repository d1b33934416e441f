/* fdr's configuration files. docs/fdrd.md has the grammar. */
#ifndef FDRD_CONFIG_H
#define FDRD_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/alloc.h"

#define CONFIG_MOST_INSTANCES 32
#define CONFIG_MOST_DIRECTIVES 1000 /* of one instance */

enum directive_kind {
    DIRECTIVE_ENABLE,
    DIRECTIVE_DISABLE,
    DIRECTIVE_MODPROBE
};

/* A line whose outcome depends on the target. */
struct directive {
    enum directive_kind kind;
    uint32_t line;
    char *subsystem;
    char *event;  /* NULL for all of them */
    char *filter; /* or NULL */
};

struct instance_config {
    char *file;
    uint32_t line;
    char *name;
    uint64_t ring_bytes; /* 0 for the target's default */
    ARRAY(struct directive) directives;
    char *saveto; /* or NULL */
    uint64_t max_size;
    uint64_t minfree;
};

struct config {
    ARRAY(struct instance_config) instances;
};

/* These two add to `config`, and report every error with its file and line. */
bool config_parse(struct config *config, const char *path, char *text);
bool config_load_folder(struct config *config, const char *folder);

void config_free(struct config *config);

#endif
