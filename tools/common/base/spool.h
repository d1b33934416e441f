/* Temporary files with no name. */
#ifndef TOOLS_BASE_SPOOL_H
#define TOOLS_BASE_SPOOL_H

#include <stddef.h>

const char *temporary_folder(void);

/* Both exit on failure. */
int spool_create(void);
void spool_append(int fd, const void *data, size_t size);

/* Returns how many bytes were written. If that is not all, errno says why. */
size_t write_all(int fd, const void *data, size_t size);

#endif
