/* Deadlines, and the signals that end a wait. */
#ifndef TOOLS_BASE_WAITING_H
#define TOOLS_BASE_WAITING_H

#include <stdbool.h>
#include <stdint.h>

#define NEVER INT64_MAX

/* A signal that arrives just before a wait begins is seen this much later at most. */
#define LONGEST_WAIT_MS 500

int64_t now_ms(void);

/* How long one poll() may wait for this deadline. */
int wait_ms(int64_t deadline);

/*
 * From now on SIGINT, SIGTERM and SIGHUP only ask the program to finish. If `grace_seconds` is not
 * 0, it is ended that long after being asked. A signal that was ignored stays so: that is how
 * nohup, and a script for its background jobs, say that it is not meant for us.
 */
void catch_interrupts(unsigned grace_seconds);
bool interrupted(void);

#endif
