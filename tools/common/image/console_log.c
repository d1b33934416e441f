/* Finds the lines of a console dump among other output; docs/image-format.md has their form. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "chunk.h"
#include "common/base/buffer.h"
#include "common/base/spool.h"
#include "common/base/words.h"
#include "input.h"

#define MARK "@KT1 "
#define LINE_BYTES 72U
#define LINE_CHARACTERS 128U
#define READ_AHEAD (256U << 10)

struct line {
    uint32_t number;
    uint32_t check;
    size_t size;
    uint8_t bytes[LINE_CHARACTERS];
};

struct dump {
    int fd;
    struct buffer pending;
    uint64_t count; /* of dumps so far */
    uint64_t next_number;
    uint32_t last_check;
    uint64_t missing_lines;
    uint64_t late_lines; /* those before the first that the log has */
    uint64_t damaged_lines;
    uint64_t damaged_since; /* since the last sound line */
};

static bool parse_hex(const char *text, size_t digits, uint32_t *value)
{
    char copy[9] = "";
    char *end;

    *value = (uint32_t)strtoul(strncat(copy, text, MIN(digits, 8)), &end, 16);
    return digits > 0 && end == copy + digits;
}

static bool parse_line(char *rest, struct line *line)
{
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *const number = take_word(&rest);
    const char *data = take_word(&rest);
    uint32_t bits = 0;
    uint32_t bit_count = 0;

    for (line->size = 0; *data != '\0' && *data != '='; data++) {
        const char *const digit = strchr(base64, *data);

        if (digit == NULL) {
            return false;
        }
        bits = bits << 6 | (uint32_t)(digit - base64);
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            line->bytes[line->size++] = (uint8_t)(bits >> bit_count);
        }
    }
    return parse_hex(number, strlen(number), &line->number) && parse_hex(rest, 8, &line->check) &&
           ktrace_checksum(line->number, line->bytes, line->size) == line->check;
}

static void flush(struct dump *dump)
{
    spool_append(dump->fd, dump->pending.data, dump->pending.size);
    dump->pending.size = 0;
}

static void take_line(struct dump *dump, const struct line *line)
{
    if (dump->count != 0 && line->number + 1 == dump->next_number &&
        line->check == dump->last_check) {
        return; /* a logger repeated it */
    }
    if (dump->count == 0 || line->number < dump->next_number) {
        if (dump->count++ != 0) {
            close(dump->fd);
        }
        dump->fd = spool_create();
        dump->pending.size = 0;
        dump->missing_lines = dump->damaged_lines = 0;
        dump->late_lines = dump->next_number = line->number;
        dump->damaged_since = MIN(dump->damaged_since, line->number);
    }
    /* A mark inside other text looks like a damaged line, but leaves no number missing. */
    dump->damaged_lines += MIN(dump->damaged_since, line->number - dump->next_number);
    dump->damaged_since = 0;
    if (line->number != dump->next_number) {
        dump->missing_lines += line->number - dump->next_number;
        put_char(&dump->pending, '\0'); /* so that the gap shows even between whole chunks */
    }
    dump->next_number = (uint64_t)line->number + 1;
    dump->last_check = line->check;
    put_bytes(&dump->pending, line->bytes, line->size);
    if (dump->pending.size >= READ_AHEAD) {
        flush(dump);
    }
}

static void add_notes(struct notes *notes, const struct dump *dump)
{
    if (dump->count > 1) {
        notes_add(notes, "the log holds %" PRIu64 " dumps; this is the last", dump->count);
    }
    if (dump->late_lines != 0) {
        notes_damage(notes,
                     "the log lacks the dump's first %" PRIu64 " lines (about %" PRIu64 " bytes)",
                     dump->late_lines, dump->late_lines * LINE_BYTES);
    }
    if (dump->missing_lines != 0) {
        notes_damage(notes,
                     "skipped %" PRIu64 " damaged lines of the dump, and %" PRIu64
                     " more are missing",
                     dump->damaged_lines, dump->missing_lines - dump->damaged_lines);
        notes->spliced = true;
    }
}

int image_of_console_log(int input, struct notes *notes)
{
    struct window window = window_on(input, file_size(input), READ_AHEAD);
    struct dump dump = {.fd = -1};
    uint64_t offset = 0;

    while ((offset = window_find(&window, offset, MARK, strlen(MARK))) < window.limit) {
        char text[LINE_CHARACTERS + 1] = {0};
        struct line line;

        offset += strlen(MARK);
        const size_t size = MIN(LINE_CHARACTERS, window.limit - offset);
        memcpy(text, window_get(&window, offset, size), size);
        if (parse_line(text, &line)) {
            take_line(&dump, &line);
        } else {
            dump.damaged_since++;
        }
    }
    if (dump.count != 0) {
        flush(&dump);
        add_notes(notes, &dump);
    }
    buffer_free(&dump.pending);
    window_free(&window);
    return dump.fd;
}
