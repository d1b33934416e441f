/* Sockets by path. */
#ifndef TOOLS_TARGET_UNIX_SOCKET_H
#define TOOLS_TARGET_UNIX_SOCKET_H

#include <stdbool.h>
#include <sys/un.h>

/* These two set errno on failure. */
bool unix_address(const char *path, struct sockaddr_un *address);
int unix_connect(const char *path);

#endif
