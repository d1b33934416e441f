#include "report.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"

void program_start(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Read-only, so that writing to a closed descriptor still fails. */
    for (int fd = 0; fd <= 2; fd++) {
        if (fcntl(fd, F_GETFD) < 0) {
            open("/dev/null", O_RDONLY);
        }
    }
}

enum trace_status program_finish(enum trace_status status)
{
    const bool failed = (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE;

    return failed && status == TRACE_DONE ? status_of(report("cannot write the output: %m"))
                                          : status;
}

static void put_plain(struct buffer *plain, const char *text)
{
    while (*text != '\0') {
        const size_t size = strcspn(text, "\t\n");
        const size_t blanks = strspn(text + size, "\t\n");
        put_printable(plain, text, size);
        put_bytes(plain, text + size, blanks);
        text += size + blanks;
    }
}

void print_plain(FILE *stream, const char *text)
{
    struct buffer plain = {0};

    put_plain(&plain, text);
    fputs(buffer_text(&plain), stream);
    buffer_free(&plain);
}

/* A no-break space is no blank to any parser, yet would look like one in its message. */
void report_line(const char *line)
{
    static const char space[] = "\xc2\xa0";
    struct buffer named = {0};

    for (const char *found; (found = strstr(line, space)) != NULL; line = found + strlen(space)) {
        put_format(&named, "%.*s<no-break space>", (int)(found - line), line);
    }
    put_format(&named, "%s\n", line);
    print_plain(stderr, named.data);
    buffer_free(&named);
}

static __attribute__((format(printf, 3, 0))) void
report_between(const char *before, const char *after, const char *format, va_list arguments)
{
    const int error = errno;
    struct buffer line = {0};

    put_format(&line, "%s: %s", program_invocation_short_name, before);
    errno = error;
    put_format_list(&line, format, arguments);
    put_text(&line, after);
    report_line(buffer_text(&line));
    buffer_free(&line);
}

bool report(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_between("", "", format, arguments);
    va_end(arguments);
    return false;
}

void fatal(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_between("", "", format, arguments);
    va_end(arguments);
    exit(TRACE_FAILED);
}

void report_at(const char *path, uint32_t line, uint32_t column, const char *severity,
               const char *format, va_list arguments)
{
    struct buffer place = {0};

    put_format(&place, "%s:%u", path, line);
    if (column > 0) {
        put_format(&place, ":%u", column);
    }
    put_format(&place, ": %s: ", severity);
    report_between(place.data, "", format, arguments);
    buffer_free(&place);
}

enum trace_status usage_error(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report_between("", " (see --help)", format, arguments);
    va_end(arguments);
    return TRACE_USAGE;
}

enum trace_status flag_error(const char *command, int code, char **argv)
{
    if (code == ':') {
        return usage_error("%s needs a value", argv[optind - 1]);
    }
    return optopt > 0 && optopt <= CHAR_MAX && strncmp(argv[optind - 1], "--", 2) != 0
               ? usage_error("%s does not take -%c", command, optopt)
               : usage_error("%s does not take %s", command, argv[optind - 1]);
}
