/* Tells by its content what a file is, and indexes the image in it. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/spool.h"
#include "extract.h"

#define PIECE (64U << 10)

/* The rings are read side by side, so a pipe is first copied to a file. */
static int seekable_copy(int fd)
{
    struct stat status;
    char piece[PIECE];
    ssize_t got;

    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    }
    const int copy = spool_create();
    while ((got = read(fd, piece, sizeof(piece))) > 0 || (got < 0 && errno == EINTR)) {
        spool_append(copy, piece, (size_t)MAX(got, 0));
    }
    if (got < 0) {
        close(copy);
        return -1;
    }
    return copy;
}

static bool starts_like_image(struct window *window)
{
    const uint32_t magics[] = {htole32(KTRACE_CHUNK_MAGIC), htobe32(KTRACE_CHUNK_MAGIC)};
    const size_t size = MIN(window->limit, sizeof(magics[0]));
    const uint8_t *const start = window_get(window, 0, size);

    return memcmp(start, &magics[0], size) == 0 || memcmp(start, &magics[1], size) == 0;
}

static void explain_refusal(struct trace *trace, struct window *window)
{
    static const struct {
        const char *start;
        const char *what;
    } lookalikes[] = {
        {"\x1f\x8b", "it is compressed; unpack it with gunzip"},
        {"\xff\xfe", "it is UTF-16 text; convert it with iconv -f utf-16 -t utf-8"},
        {"\xfe\xff", "it is UTF-16 text; convert it with iconv -f utf-16 -t utf-8"},
        {"# tracer", "it is text output, and only the .ktrace format can be read back"},
        {"{\"ts\"", "it is jsonl output, and only the .ktrace format can be read back"},
    };
    const char *what = "it is no .ktrace image, no console log with a dump, and no RAM image or "
                       "ELF core with a trace";

    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        const size_t size = strlen(lookalikes[i].start);
        const uint8_t *const start = window_get(window, 0, size);

        if (start != NULL && memcmp(start, lookalikes[i].start, size) == 0) {
            what = lookalikes[i].what;
        }
    }
    warnx("%s: no trace found: %s", trace->name, window->limit == 0 ? "the file is empty" : what);
}

/* RAM comes before the rest, because it may hold stray chunks and console lines too. */
static bool find_image(struct trace *trace)
{
    struct window window = window_on(trace->fd, file_size(trace->fd), PIECE);
    bool found = window.limit != 0 && starts_like_image(&window);
    struct chunk chunk;

    if (!found) {
        int image = extract_from_ram(trace, trace->fd, 0);

        image = image >= 0 ? image : extract_from_console_log(trace, trace->fd);
        found = image >= 0 || chunk_search(&window, 0, &chunk);
        if (image >= 0) {
            close(trace->fd);
            trace->fd = image;
        }
    }
    if (!found) {
        explain_refusal(trace, &window);
    }
    window_free(&window);
    return found;
}

struct trace *trace_open(int fd, const char *name)
{
    struct trace *const trace = trace_create(name);

    trace->fd = seekable_copy(fd);
    trace->owns_fd = trace->fd >= 0;
    if (trace->fd < 0) {
        warn("cannot read %s", name);
    } else if (find_image(trace) && trace_index(trace)) {
        return trace;
    }
    trace_destroy(trace);
    return NULL;
}

struct trace *trace_open_path(const char *path)
{
    if (strcmp(path, "-") == 0) {
        return trace_open(STDIN_FILENO, "standard input");
    }
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        warn("cannot read %s", path);
        return NULL;
    }
    struct trace *const trace = trace_open(fd, path);
    close(fd);
    return trace;
}
