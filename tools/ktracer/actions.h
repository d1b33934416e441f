/*
 * What each flag does. ktracer keeps no state: it is all in the settings of the target's instance
 * `ktracer`, where a tracer means installed and a buffer size means allocated.
 */
#ifndef KTRACER_ACTIONS_H
#define KTRACER_ACTIONS_H

#include "common/export/convert.h"
#include "common/target/target.h"

enum {
    FLAG_LINEAR = 256,
    FLAG_CIRCULAR
};

struct action {
    int flag;
    const char *argument;
    uint64_t number;     /* of -A */
    int64_t duration_ms; /* of -g */
    struct buffer items; /* the functions that the argument names */
};

/* Checks an action against the target and changes nothing, so that a typo costs no trace. */
bool action_prepare(struct target *target, struct action *action);

enum trace_status action_perform(struct target *target, struct action *action);

#endif
