/*
 * Gets the image out of any input: an image, a console log, raw RAM or an ELF core. Each function
 * returns the descriptor of a seekable file that holds the image, or -1.
 */
#ifndef TOOLS_IMAGE_INPUT_H
#define TOOLS_IMAGE_INPUT_H

#include "notes.h"

/* Tells the kind of input by its content. A failure is reported. */
int image_of_input(int input, const char *name, struct notes *notes);

/* These two return -1 if the input is not of their kind. `read_flags` are enum ktrace_read_flag. */
int image_of_console_log(int input, struct notes *notes);
int image_of_ram(int input, uint32_t read_flags, struct notes *notes);

#endif
