/* Temporary files with no name. */
#ifndef TOOLS_BASE_SPOOL_H
#define TOOLS_BASE_SPOOL_H

#include <stddef.h>
#include <stdio.h>

const char *temporary_folder(void);

/* Both exit on failure. */
int spool_create(void);
void spool_append(int fd, const void *data, size_t size);

/* In the folder of `path` unless that is NULL, since /tmp may be memory. A failure is reported. */
FILE *spool_beside(const char *path);

#endif
