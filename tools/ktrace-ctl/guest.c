#include "guest.h"

#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "common/base/user_input.h"
#include "common/base/waiting.h"
#include "common/target/target.h"

/* A reset may cut a reply short. With no room for payloads, the parser never waits for one. */
static void expect_boot(struct guest *guest)
{
    guest->state = GUEST_BOOTING;
    guest->panic[0] = '\0';
    guest->link.parser.have = 0;
    guest->link.parser.capacity = 0;
}

static void take_console_line(struct guest *guest, const char *line)
{
    if (guest->verbose) {
        report_line(line);
    } else if (starts_with(line, "warning: ")) {
        report_guest_warning(line + strlen("warning: "));
    }
    guest->program_failed |= starts_with(line, "warning: '");
    if (strstr(line, "@KT1 ") == NULL) {
        snprintf(guest->last_lines[guest->line_count++ % GUEST_LINES_KEPT], GUEST_LINE_SIZE, "%s",
                 line);
    }
    if (starts_with(line, "ktrace kernel: boot ")) {
        expect_boot(guest);
    } else if (starts_with(line, "panic: ") && guest->panic[0] == '\0') {
        snprintf(guest->panic, sizeof guest->panic, "%s", line + strlen("panic: "));
    } else if (strcmp(line, "halted") == 0 && guest->panic[0] != '\0') {
        guest->state = GUEST_HALTED;
    }
}

static void take_qemu_line(struct guest *guest, const char *line)
{
    /* An idle guest under --deterministic always draws this one. */
    if (guest->verbose || strstr(line, "icount sleep disabled and no active timers") == NULL) {
        report("%s", line);
    }
}

static void read_lines(struct guest *guest, struct line_reader *reader,
                       void (*take_line)(struct guest *guest, const char *line))
{
    char bytes[65536];
    ssize_t size;

    do {
        size = reader->fd >= 0 ? read(reader->fd, bytes, sizeof bytes) : -1;
        for (ssize_t i = 0; i < size; i++) {
            if (bytes[i] == '\n') {
                reader->line[reader->size] = '\0';
                reader->size = 0;
                take_line(guest, reader->line);
            } else if (bytes[i] != '\r' && bytes[i] != '\0' && reader->size < GUEST_LINE_SIZE - 1) {
                reader->line[reader->size++] = bytes[i];
            }
        }
    } while (size == sizeof bytes);
    if (size == 0) {
        close(reader->fd);
        reader->fd = -1;
    }
}

bool guest_start(struct guest *guest, const struct options *options, struct buffer *initrd)
{
    *guest = (struct guest){.verbose = options->verbose};
    const int link = machine_start(&guest->qemu, options, initrd);
    if (link < 0) {
        return false;
    }
    guest->console.fd = guest->qemu.output;
    guest->messages.fd = guest->qemu.messages;
    connection_open(&guest->link, link, TARGET_LONGEST_REPLY);
    expect_boot(guest);
    return true;
}

void guest_poll_fds(const struct guest *guest, struct pollfd fds[GUEST_POLL_FDS])
{
    fds[0] = (struct pollfd){.fd = guest->link.fd, .events = connection_events(&guest->link)};
    fds[1] = (struct pollfd){.fd = guest->console.fd, .events = POLLIN};
    fds[2] = (struct pollfd){.fd = guest->messages.fd, .events = POLLIN};
    fds[3] = (struct pollfd){.fd = guest->qemu.qmp.fd, .events = POLLIN};
}

void guest_pump(struct guest *guest)
{
    connection_send(&guest->link);
    if (guest->link.fd >= 0 && !connection_receive(&guest->link)) {
        connection_close(&guest->link);
    }
    qmp_take_events(&guest->qemu.qmp);
    /* After the link, so that a boot's first line is always seen before its ready notice. */
    read_lines(guest, &guest->console, take_console_line);
    read_lines(guest, &guest->messages, take_qemu_line);
    if (guest->messages.fd < 0) {
        guest->state = GUEST_GONE;
    } else if (guest->qemu.qmp.ending != QMP_RUNNING) {
        guest->state = GUEST_OFF;
    }
}

bool guest_next_frame(struct guest *guest, struct ktrace_frame *frame)
{
    while (connection_next(&guest->link, frame)) {
        if (frame->type == KTRACE_FRAME_NOTICE && frame->argument == KTRACE_NOTICE_READY &&
            guest->state == GUEST_BOOTING) {
            guest->state = GUEST_READY;
            guest->link.parser.capacity = TARGET_LONGEST_REPLY;
        }
        if (frame->payload != NULL) {
            return true;
        }
    }
    return false;
}

static void await_change(struct guest *guest, int64_t deadline)
{
    struct pollfd fds[GUEST_POLL_FDS];
    struct ktrace_frame frame;

    guest_poll_fds(guest, fds);
    poll(fds, GUEST_POLL_FDS, wait_ms(deadline));
    guest_pump(guest);
    while (guest_next_frame(guest, &frame)) {
    }
}

void guest_await_boot(struct guest *guest, int64_t deadline)
{
    while (guest->state == GUEST_BOOTING && now_ms() < deadline && !interrupted()) {
        await_change(guest, deadline);
    }
}

void guest_show_last_lines(const struct guest *guest)
{
    const size_t count = guest->line_count;

    if (count == 0) {
        report("the guest printed nothing on its console");
    } else if (!guest->verbose) {
        report("the console's last lines:");
        for (size_t i = count > GUEST_LINES_KEPT ? count - GUEST_LINES_KEPT : 0; i < count; i++) {
            char line[GUEST_LINE_SIZE + 4];
            snprintf(line, sizeof line, "    %s", guest->last_lines[i % GUEST_LINES_KEPT]);
            report_line(line);
        }
    }
}

void guest_report(const struct guest *guest, int64_t timeout_ms)
{
    if (guest->panic[0] != '\0') {
        report("the kernel panicked: %s", guest->panic);
    } else if (guest->state == GUEST_GONE) {
        report("QEMU ended unexpectedly");
    } else if (guest->state == GUEST_OFF) {
        report("the guest powered itself off");
        return;
    } else if (interrupted()) {
        report("interrupted before the guest was done");
    } else {
        report("timed out after %g s (--timeout): the guest hangs, or needs longer",
               (double)timeout_ms / 1000);
    }
    guest_show_last_lines(guest);
}

void guest_end(struct guest *guest)
{
    qemu_kill(&guest->qemu);
    guest->state = GUEST_GONE;
    connection_close(&guest->link);
}
