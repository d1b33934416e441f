/* Translates an instance's configuration into the target's settings. */
#ifndef FDRD_SETUP_H
#define FDRD_SETUP_H

#include "common/target/target.h"
#include "config.h"

/*
 * Warns of each line that the target refuses, and applies the rest in one step unless `flags` has
 * KTRACE_SET_CHECK. An instance that is already there keeps its records.
 */
bool setup_instance(struct target *target, const struct instance_config *config, uint32_t flags);

/* Whether the target has room for all these instances at once. A refusal is reported. */
bool setup_check_room(struct target *target, const struct config *config);

#endif
