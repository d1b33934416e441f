/*
 * Gets the image out of any input: an image, a console log, a saved stream, or a copy of RAM. Each
 * function returns the descriptor of a seekable file that holds the image, or -1.
 */
#ifndef TOOLS_IMAGE_INPUT_H
#define TOOLS_IMAGE_INPUT_H

#include "notes.h"

/* Tells the kind of input by its content. A failure is reported. */
int image_of_input(int input, const char *name, struct notes *notes);

/* Returns -1 if the log has no dump. */
int image_of_console_log(int input, struct notes *notes);

#endif
