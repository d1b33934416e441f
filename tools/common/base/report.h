/* Messages for the user, and exit statuses. */
#ifndef TOOLS_BASE_REPORT_H
#define TOOLS_BASE_REPORT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The exit statuses of all the tools. */
enum trace_status {
    TRACE_DONE = 0,
    TRACE_FAILED = 1,
    TRACE_USAGE = 2,
    TRACE_DAMAGED = 3, /* all that could be read was written */
};

/*
 * Every main() starts and ends with these. In between, a closed pipe or a limit on file size is a
 * failed write and no signal, and no file can take the place of a closed standard descriptor.
 */
void program_start(void);
enum trace_status program_finish(enum trace_status status);

/* Writes text from elsewhere with its control characters, but for tabs and line feeds, escaped. */
void print_plain(FILE *stream, const char *text);

/* A line on stderr without the program's name, such as a message's second. */
void report_line(const char *line);

/*
 * Writes the program's name and one message on stderr, as print_plain() does. Returns false. In all
 * these formats, %m stands for the text of errno.
 */
bool report(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Reports it and exits with TRACE_FAILED. */
_Noreturn void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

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
