/* The server's socket: for its owner only, and there only while it answers. */
#ifndef KTRACE_CTL_LISTENER_H
#define KTRACE_CTL_LISTENER_H

#include <stdbool.h>

/* Reports why the path cannot be used. A socket that a dead server left is removed. */
bool listener_check(const char *path);

/* Returns the listening socket, or -1 after reporting why not. */
int listener_open(const char *path);

#endif
