/* Files and values as users save and type them. */
#ifndef TOOLS_BASE_USER_INPUT_H
#define TOOLS_BASE_USER_INPUT_H

#include <stdbool.h>

#include "alloc.h"
#include "buffer.h"
#include "report.h"
#include "words.h"

#define USER_FILE_LIMIT (1U << 20)

/* Adds a whole file, or standard input for "-". A failure, or more than `limit`, is reported. */
bool load_file(const char *path, size_t limit, struct buffer *contents);

/* The same for text, into an empty buffer: it loses its byte order mark, and lines end in LF. */
bool load_text(const char *path, size_t limit, struct buffer *text);

/* A whole number, perhaps with K, M or G (or kB, KiB...) in either case, as powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* Seconds, perhaps with a fraction, up to a year. */
bool parse_seconds(const char *text, int64_t *milliseconds);

/* Whether it could be an instance's name. */
bool is_instance_name(const char *text);
/* Whether it is one name or glob, and so cannot change the meaning of the settings around it. */
bool is_pattern(const char *text);

#endif
