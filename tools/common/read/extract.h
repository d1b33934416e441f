/*
 * Inputs that carry an image in another form. Each function writes the image to a temporary file
 * and returns its descriptor, or -1 if the input is not of its kind. Its remarks go to `trace`.
 */
#ifndef TOOLS_READ_EXTRACT_H
#define TOOLS_READ_EXTRACT_H

#include "trace.h"

int extract_from_console_log(struct trace *trace, int input);
/* A raw image of RAM, or an ELF core. `read_flags` are enum ktrace_read_flag. */
int extract_from_ram(struct trace *trace, int input, uint32_t read_flags);

#endif
