/* Looks for a text in what a guest prints, wherever QEMU sends that. */
#ifndef KTRACE_CTL_CONSOLE_WATCH_H
#define KTRACE_CTL_CONSOLE_WATCH_H

#include "options.h"

struct console_source {
    int fd;     /* -1 while a file is not open, or once a pipe has ended */
    char *path; /* NULL for a pipe */
    FILE *echo; /* or NULL */
    bool in_line;
    struct buffer recent;
};

struct console_watch {
    const char *text; /* or NULL */
    bool seen;
    ARRAY(struct console_source) sources;
};

void watch_pipe(struct console_watch *watch, int fd, FILE *echo);
/* Adds the files to which this command sends a console. Call it once QEMU has created them. */
void watch_files(struct console_watch *watch, const struct word_list *command);

/* Reads what has come, without waiting. */
void watch_read(struct console_watch *watch);
/* Ends any line that the guest left open, so that our messages start their own. */
void watch_end_lines(struct console_watch *watch);
void watch_free(struct console_watch *watch);

#endif
