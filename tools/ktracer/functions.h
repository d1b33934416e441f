/* Turns the arguments of the list flags into items of a function list. Failures are reported. */
#ifndef KTRACER_FUNCTIONS_H
#define KTRACER_FUNCTIONS_H

#include "common/target/target.h"

/* Each adds to `items`, with a blank after every item. */

/* Names, globs and addresses, separated by commas or white space. */
bool functions_named(struct target *target, const char *names, struct buffer *items);
/* The same from a file, in which # starts a comment. */
bool functions_in_file(struct target *target, const char *path, struct buffer *items);
/* The source files whose name, less its extension, or one of whose folders matches the glob. */
bool functions_of_module(struct target *target, const char *module, struct buffer *items);

#endif
