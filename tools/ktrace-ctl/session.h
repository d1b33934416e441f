/* One stretch of tracing in one instance, from its settings to its file: `start` and `record`. */
#ifndef KTRACE_CTL_SESSION_H
#define KTRACE_CTL_SESSION_H

#include "common/target/capture.h"
#include "options.h"

struct session {
    const char *instance;
    const char *cleanup; /* settings that end the session, even if this process is killed */
    const char *roles; /* NULL, or lines of `SUBSYSTEM/EVENT ATTRIBUTES` to add to those schemas */
    int64_t duration_ms; /* -1: until the programs end or, with none, Enter or Ctrl-C */
    struct word_list programs;
    bool streaming;
    bool retains;          /* the rings hold events from before */
    uint64_t stream_limit; /* bytes that end a stream; 0 for no limit */
};

/*
 * Waits for the end of a session that has begun, stops the instance and spools its trace, or what
 * is left of it if the target dies. Returns false, after reporting it, if anything went wrong.
 */
bool session_run(struct target *target, const struct session *session, struct capture *capture);

#endif
