/* `listen`: shows and records a target's one-way stream. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "common/base/waiting.h"
#include "common/image/receiver.h"
#include "common/target/capture.h"

#define PASS_PERIOD_MS 100

struct listening {
    const struct options *options;
    struct notes notes;
    struct live_text *live; /* NULL while events are not shown */
    bool capturing;
    struct capture capture;
    struct buffer path; /* of the capture */
    unsigned boot;
    enum trace_status status;
};

static int open_source(const char *source, uint64_t baud)
{
    struct stat status;

    if (strcmp(source, "-") == 0) {
        return STDIN_FILENO;
    }
    if (stat(source, &status) != 0 && strchr(source, ':') != NULL && strchr(source, '/') == NULL) {
        return tcp_connect(source + (starts_with(source, "tcp:") ? strlen("tcp:") : 0));
    }
    const bool exists = access(source, F_OK) == 0;
    const int fd = exists && S_ISSOCK(status.st_mode)  ? unix_connect(source)
                   : exists && S_ISCHR(status.st_mode) ? serial_open(source, O_RDONLY, baud)
                                                       : open(source, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        report("cannot open %s: %s", source,
               errno == EINVAL ? "it does not take that baud rate" : strerror(errno));
    }
    return fd;
}

static void print_line(void *context, const struct live_line *line)
{
    (void)context;
    fwrite(line->text, 1, line->size, stdout);
}

static void print_console_line(void *context, const char *line)
{
    struct buffer text = {0};

    (void)context;
    put_format(&text, "console: %s", line);
    report_line(text.data);
    buffer_free(&text);
}

static void print_notes(struct listening *listening)
{
    ARRAY_FOR (line, listening->notes.lines) {
        report("%s", *line);
    }
    if (listening->notes.damage > 0 && listening->status == TRACE_DONE) {
        listening->status = TRACE_DAMAGED;
    }
    notes_clear(&listening->notes);
}

static void take_chunk(void *context, const struct chunk *chunk)
{
    struct listening *const listening = context;

    if (listening->capturing) {
        capture_sink(&listening->capture).take(&listening->capture, chunk);
    }
    if (listening->live != NULL) {
        live_text_add(listening->live, chunk_bytes(chunk), chunk_size(chunk));
    }
    if (listening->live != NULL && chunk->type == KTRACE_CHUNK_END) {
        print_notes(listening);
        write_live_text(listening->live);
        fflush(stdout);
    }
}

/* The second boot of NAME.EXT goes to NAME-2.EXT, or to the next such name that is free. */
static enum trace_status open_capture(struct listening *listening)
{
    const char *const output = listening->options->output;
    const char *const dot = strrchr(output, '.');
    const char *const extension = dot != NULL && strchr(dot, '/') == NULL ? dot : "";
    struct stat status;

    do {
        listening->path.size = 0;
        put_format(&listening->path, "%.*s", (int)(strlen(output) - strlen(extension)), output);
        if (++listening->boot > 1) {
            put_format(&listening->path, "-%u", listening->boot);
        }
        put_format(&listening->path, "%s", extension);
    } while (listening->boot > 1 && lstat(listening->path.data, &status) == 0);
    const enum trace_status opened =
        capture_open(&listening->capture, listening->path.data, "ktrace");
    listening->capturing = opened == TRACE_DONE;
    listening->capture.only_copy = true;
    return opened;
}

static void finish_capture(struct listening *listening)
{
    const enum trace_status written = capture_finish(&listening->capture, true);

    listening->capturing = false;
    if (written != TRACE_DONE && listening->status != TRACE_FAILED) {
        listening->status = written;
    }
}

/* An output that is no file takes all boots, one after another, as does one that has none yet. */
static void end_boot(void *context)
{
    struct listening *const listening = context;

    print_notes(listening);
    if (listening->capturing && listening->capture.is_regular && listening->capture.bytes > 0) {
        finish_capture(listening);
        if (open_capture(listening) != TRACE_DONE) {
            listening->status = TRACE_FAILED;
        }
    }
}

static bool has_somewhere_to_write(struct listening *listening)
{
    return listening->options->output != NULL
               ? listening->capturing && capture_flush(&listening->capture)
               : !ferror(stdout);
}

static void listen_to(struct listening *listening, int fd, const char *name)
{
    const int64_t duration_ms = listening->options->duration_ms;
    const int64_t deadline = duration_ms < 0 ? NEVER : now_ms() + duration_ms;
    struct receiver *const receiver = receiver_create(&(struct receiver_client){
        {take_chunk, listening}, &listening->notes, print_console_line, end_boot});
    int64_t next_pass = now_ms() + PASS_PERIOD_MS;
    uint64_t total = 0;
    uint8_t bytes[16384];

    for (bool open = true; open && !interrupted() && now_ms() < deadline;) {
        if (poll(&(struct pollfd){fd, POLLIN, 0}, 1, wait_ms(next_pass)) > 0) {
            const ssize_t size = read(fd, bytes, sizeof bytes);

            /* A serial device that is unplugged ends as a file does. */
            open = size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
            receiver_add(receiver, bytes, size > 0 ? (size_t)size : 0);
            total += size > 0 ? (uint64_t)size : 0;
        }
        if (now_ms() >= next_pass) {
            receiver_flush(receiver);
            print_notes(listening);
            open = open && has_somewhere_to_write(listening);
            next_pass = now_ms() + PASS_PERIOD_MS;
        }
    }
    if (!receiver_finish(receiver)) {
        listening->status = status_of(
            report("%s: %s", name,
                   total == 0 ? "nothing came; the target must call ktrace_stream_pull()"
                              : "none of what came is a ktrace stream; is the baud rate right?"));
    }
    print_notes(listening);
}

enum trace_status command_listen(const struct options *options)
{
    struct listening listening = {.options = options};
    const char *const source =
        options->operands.count > 0 ? options->operands.items[0] : target_path(options->target);

    if (source == NULL) {
        return usage_error(
            "listen needs a serial device, HOST:PORT, a file, or - for standard input");
    }
    listening.status = options->output != NULL ? open_capture(&listening) : TRACE_DONE;
    const int fd = listening.status == TRACE_DONE ? open_source(source, options->baud) : -1;
    if (fd >= 0) {
        if (!options->quiet && (!listening.capturing || listening.capture.is_regular)) {
            listening.live = live_text_create(print_line, NULL);
        }
        catch_interrupts(0);
        listen_to(&listening, fd, source);
        live_text_destroy(listening.live);
    } else if (listening.status == TRACE_DONE) {
        listening.status = TRACE_FAILED;
    }
    if (listening.capturing) {
        finish_capture(&listening);
    }
    buffer_free(&listening.path);
    return listening.status;
}
