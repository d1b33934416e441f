/* A kernel running in our QEMU: what its console and its link say about its state. */
#ifndef KTRACE_CTL_GUEST_H
#define KTRACE_CTL_GUEST_H

#include <poll.h>

#include "common/target/connection.h"
#include "machine.h"

#define GUEST_LINE_SIZE 1024
#define GUEST_LINES_KEPT 24
#define GUEST_POLL_FDS 4

enum guest_state {
    GUEST_BOOTING,
    GUEST_READY,
    GUEST_HALTED, /* after a panic, with its memory intact */
    GUEST_OFF,    /* it powered itself off, and its memory is intact too */
    GUEST_GONE,
};

struct line_reader {
    int fd;
    size_t size;
    char line[GUEST_LINE_SIZE];
};

struct guest {
    struct qemu qemu;
    struct connection link;
    enum guest_state state;
    bool verbose;
    bool program_failed; /* by its console; a guest that reaches its agent says so itself */
    struct line_reader console;
    struct line_reader messages;
    char panic[GUEST_LINE_SIZE];
    char last_lines[GUEST_LINES_KEPT][GUEST_LINE_SIZE];
    size_t line_count;
};

bool guest_start(struct guest *guest, const struct options *options, struct buffer *initrd);

void guest_poll_fds(const struct guest *guest, struct pollfd fds[GUEST_POLL_FDS]);
/* Moves bytes on the link and reads the console, without waiting. */
void guest_pump(struct guest *guest);
bool guest_next_frame(struct guest *guest, struct ktrace_frame *frame);

/* Returns once it is no longer booting, at the deadline, or at an interrupt. */
void guest_await_boot(struct guest *guest, int64_t deadline);

/* Says why it is not ready, or after a reset that it was, with the console's last lines. */
void guest_report(const struct guest *guest, int64_t timeout_ms);
void guest_show_last_lines(const struct guest *guest);

void guest_end(struct guest *guest);

#endif
