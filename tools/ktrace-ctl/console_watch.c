#include "console_watch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

void watch_pipe(struct console_watch *watch, int fd, FILE *echo)
{
    ARRAY_PUSH(watch->sources, (struct console_source){.fd = fd, .echo = echo});
}

/* A file that QEMU appends to may hold the text from an earlier run, so it is read from its end. */
static void watch_file(struct console_watch *watch, const char *path, size_t size)
{
    struct console_source source = {.path = alloc_text(path, size), .fd = -1};
    struct stat status;

    if (stat(source.path, &status) == 0 && S_ISREG(status.st_mode)) {
        source.fd = open(source.path, O_RDONLY | O_CLOEXEC);
        lseek(source.fd, 0, SEEK_END);
    }
    ARRAY_PUSH(watch->sources, source);
}

void watch_files(struct console_watch *watch, const struct word_list *command)
{
    ARRAY_FOR (word, *command) {
        const char *const key = starts_with(*word, "file,") ? ",path=" : ",logfile=";
        const char *const option = strstr(*word, key);

        if (starts_with(*word, "file:")) {
            watch_file(watch, *word + strlen("file:"), strlen(*word) - strlen("file:"));
        } else if (option != NULL) {
            watch_file(watch, option + strlen(key), strcspn(option + strlen(key), ","));
        }
    }
}

/* Carriage returns are left out, so that a text of several lines matches too. */
static void search(struct console_watch *watch, struct buffer *recent, const char *bytes,
                   size_t size)
{
    const size_t length = strlen(watch->text);

    for (size_t i = 0; i < size; i++) {
        put_bytes(recent, bytes + i, bytes[i] != '\r');
    }
    watch->seen |= memmem(recent->data, recent->size, watch->text, length) != NULL;
    buffer_drop(recent, recent->size - MIN(recent->size, length));
}

void watch_read(struct console_watch *watch)
{
    char bytes[65536];

    ARRAY_FOR (source, watch->sources) {
        ssize_t size = -1;

        /* The limit keeps a guest that never stops printing from holding off the time-out. */
        for (int reads = 0;
             reads < 32 && source->fd >= 0 && (size = read(source->fd, bytes, sizeof bytes)) > 0;
             reads++) {
            if (source->echo != NULL) {
                fwrite(bytes, 1, (size_t)size, source->echo);
                fflush(source->echo);
                source->in_line = bytes[size - 1] != '\n';
            }
            if (watch->text != NULL) {
                search(watch, &source->recent, bytes, (size_t)size);
            }
        }
        if (size == 0 && source->path == NULL) {
            close(source->fd);
            source->fd = -1;
        }
    }
}

void watch_end_lines(struct console_watch *watch)
{
    ARRAY_FOR (source, watch->sources) {
        if (source->in_line) {
            fputc('\n', source->echo);
            fflush(source->echo);
        }
    }
}

void watch_free(struct console_watch *watch)
{
    ARRAY_FOR (source, watch->sources) {
        if (source->fd >= 0) {
            close(source->fd);
        }
        free(source->path);
        buffer_free(&source->recent);
    }
    free(watch->sources.items);
}
