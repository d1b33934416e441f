/*
 * An output that appears whole or not at all. A regular file is written under a temporary name and
 * renamed at the end; "-", descriptors, pipes and devices are written directly. Failures are
 * reported on stderr.
 */
#ifndef TOOLS_BASE_OUTPUT_FILE_H
#define TOOLS_BASE_OUTPUT_FILE_H

#include <stdbool.h>
#include <stdio.h>

struct output_file {
    FILE *stream;
    char *path;      /* with symbolic links resolved */
    char *temporary; /* NULL when written directly */
};

/*
 * The path that a chain of symbolic links ends at, even if nothing is there yet. The caller frees
 * it. If the chain leads to one of our descriptors, as /dev/stdout does, that is *descriptor, which
 * is otherwise -1.
 */
char *follow_links(const char *path, int *descriptor);

/*
 * Open it before changing anything else, so that a bad path costs nothing. The temporary file is
 * removed at exit(), and on a fatal signal that the program neither handles nor ignores. One output
 * may be open at a time.
 */
bool output_file_open(struct output_file *file, const char *path);

/* Closes the file and gives it its name. If any write failed, it discards the file instead. */
bool output_file_commit(struct output_file *file);

/* Closes the file and leaves whatever had its name untouched. Harmless after a commit. */
void output_file_discard(struct output_file *file);

#endif
