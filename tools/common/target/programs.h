/* Runs programs on a target. Failures are reported on stderr. */
#ifndef TOOLS_TARGET_PROGRAMS_H
#define TOOLS_TARGET_PROGRAMS_H

#include "target.h"

/* Programs that run one after another, until one fails. Set the first two fields. */
struct program_queue {
    const char *const *commands;
    size_t count;
    size_t started;
    bool running;
    bool failed;
    int32_t job;
};

/* Asks whether they all exist, if the target can tell, so that a typo costs no trace. */
bool programs_exist(struct target *target, const char *const *commands, size_t count);

/* Starts the next program if its turn has come. Returns true while one runs. */
bool programs_advance(struct target *target, struct program_queue *programs);

/* Runs one program to its end, or until an interrupt. */
bool target_run(struct target *target, const char *command);

#endif
