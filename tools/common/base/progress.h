/* A line on a terminal that shows how far a long read has come. */
#ifndef TOOLS_BASE_PROGRESS_H
#define TOOLS_BASE_PROGRESS_H

#include <stdint.h>

/* Nothing shows unless stderr is a terminal, nor until a quarter second after this call. */
void progress_enable(void);
void progress_show(const char *activity, uint64_t done, uint64_t total);
void progress_clear(void);

#endif
