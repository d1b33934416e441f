#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/report.h"
#include "common/base/spool.h"
#include "memory.h"
#include "receiver.h"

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

static void explain_refusal(const char *name, struct window *window)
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
    const char *what =
        "it is no .ktrace image, no console log with a dump or a stream, and no RAM image or "
        "ELF core with a trace";

    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        const size_t size = strlen(lookalikes[i].start);
        const uint8_t *const start = window_get(window, 0, size);

        if (start != NULL && memcmp(start, lookalikes[i].start, size) == 0) {
            what = lookalikes[i].what;
        }
    }
    report("%s: no trace found: %s", name, window->limit == 0 ? "the file is empty" : what);
}

static void add_to_image(void *context, const struct chunk *chunk)
{
    int *const image = context;

    *image = *image >= 0 ? *image : spool_create();
    spool_append(*image, chunk_bytes(chunk), chunk_size(chunk));
}

static int image_of_ram(int input, struct notes *notes)
{
    struct memory memory = memory_of_file(input, notes);
    int image = -1;

    memory_read_trace(&memory, 0, notes, (struct chunk_sink){add_to_image, &image});
    memory_close(&memory);
    return image;
}

static int image_of_stream(struct window *window, struct notes *notes)
{
    int image = -1;
    struct receiver *const receiver =
        receiver_create(&(struct receiver_client){.sink = {add_to_image, &image}, .notes = notes});

    for (uint64_t at = 0; at < window->limit; at += PIECE) {
        const size_t size = MIN(PIECE, window->limit - at);

        receiver_add(receiver, window_get(window, at, size), size);
    }
    receiver_finish(receiver);
    return image;
}

/* RAM is tried first, because it may hold stray chunks and console lines too. */
int image_of_input(int input, const char *name, struct notes *notes)
{
    const int fd = seekable_copy(input);
    if (fd < 0) {
        report("cannot read %s: %m", name);
        return -1;
    }
    struct window window = window_on(fd, file_size(fd), PIECE);
    struct chunk chunk;
    int image = fd;

    if (window.limit == 0 || !starts_like_image(&window)) {
        image = image_of_ram(fd, notes);
        image = image >= 0 ? image : image_of_console_log(fd, notes);
        image = image >= 0 ? image : image_of_stream(&window, notes);
        image = image < 0 && chunk_search(&window, 0, &chunk) ? fd : image;
    }
    if (image < 0) {
        ARRAY_FOR (line, notes->lines) {
            report("%s: %s", name, *line);
        }
        explain_refusal(name, &window);
    }
    if (image != fd) {
        close(fd);
    }
    window_free(&window);
    return image;
}
