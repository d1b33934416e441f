/* What users type, and text that is shown to them. */
#ifndef TOOLS_TARGET_USER_TEXT_H
#define TOOLS_TARGET_USER_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "common/export/convert.h"
#include "common/read/alloc.h"
#include "common/read/buffer.h"
#include "common/read/words.h"

#define USER_FILE_LIMIT (1U << 20)

/* Adds a whole file, or standard input for "-". A failure, or more than `limit`, is reported. */
bool load_file(const char *path, size_t limit, struct buffer *contents);

/* The same for text, into an empty buffer: it loses its byte order mark, and lines end in LF. */
bool load_text(const char *path, struct buffer *text);

/* The caller frees it. */
char *copy_text(const char *text);

/* Ends the line at *cursor with a zero and returns it, or NULL after the last. */
char *next_line(char **cursor);

/* A whole number, perhaps with K, M or G (or kB, KiB...) in either case, as powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);
/* Seconds, perhaps with a fraction, up to a year. */
bool parse_seconds(const char *text, int64_t *milliseconds);

/* Whether it could be an instance's name. */
bool is_instance_name(const char *text);
/* Whether it is one name or glob, and so cannot change the meaning of the settings around it. */
bool is_pattern(const char *text);

/* Writes text from elsewhere with its control characters, but for tabs and line feeds, escaped. */
void print_plain(FILE *stream, const char *text);

/* Writes the program's name and one message on stderr, as print_plain() does. Returns false. */
bool report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports `PATH:LINE:COLUMN: SEVERITY: MESSAGE`. A column of 0 is left out. */
void report_at(const char *path, uint32_t line, uint32_t column, const char *severity,
               const char *format, va_list arguments) __attribute__((format(printf, 5, 0)));

/* These two report it, and return TRACE_USAGE. `code` is getopt()'s '?' or ':'. */
enum trace_status usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
enum trace_status flag_error(const char *command, int code, char **argv);

static inline enum trace_status status_of(bool done)
{
    return done ? TRACE_DONE : TRACE_FAILED;
}

#endif
