/* Finds the lines of a console dump among other output; docs/image-format.md has their form. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "chunk.h"
#include "common/base/buffer.h"
#include "common/base/spool.h"
#include "input.h"

#define MARK "@KT1"
#define LINE_BYTES 72U
#define LINE_DIGITS 96U /* of base64 */
#define CHECK_DIGITS 8U
#define LINE_CHARACTERS (sizeof MARK + 8 + LINE_DIGITS + CHECK_DIGITS) /* without blanks */
#define LINE_SPREAD                                                               \
    1024U /* of the log that one line may take up, once a terminal has wrapped it \
           */
#define READ_AHEAD (256U << 10)

struct line {
    uint32_t number;
    uint32_t check;
    size_t size;
    uint8_t bytes[LINE_BYTES];
};

struct dump {
    int fd;
    uint64_t ordinal;
    uint64_t size;
    ARRAY(uint64_t) seen; /* each line's number and checksum, in rising order */
    uint64_t next_number;
    uint64_t missing_lines;
    uint64_t late_lines; /* those before the first that the log has */
    uint64_t damaged_lines;
};

struct log {
    struct dump current;
    struct dump earlier; /* the best of those before */
    struct buffer pending;
    uint64_t damaged_since; /* the last sound line */
};

static bool parse_hex(const char *text, size_t digits, uint32_t *value)
{
    char copy[9] = "";
    char *end;

    *value = (uint32_t)strtoul(memcpy(copy, text, digits), &end, 16);
    return end == copy + digits;
}

static bool parse_fields(const char *text, size_t number_digits, size_t data_digits,
                         struct line *line)
{
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *const data = text + number_digits;
    uint32_t bits = 0;

    if (!parse_hex(data + data_digits, CHECK_DIGITS, &line->check) ||
        !parse_hex(text, number_digits, &line->number)) {
        return false;
    }
    line->size = 0;
    for (size_t i = 0; i < data_digits && data[i] != '='; i++) {
        bits = bits << 6 | (uint32_t)(strchrnul(base64, data[i]) - base64);
        if (i % 4 != 0) {
            line->bytes[line->size++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
        }
    }
    return ktrace_checksum(line->number, line->bytes, line->size) == line->check;
}

/*
 * A terminal may break a line anywhere, and drop a blank at the break. So the blanks are ignored,
 * and the checksum tells where the fields end.
 */
static bool parse_line(const char *text, struct line *line)
{
    for (size_t data_digits = LINE_DIGITS; data_digits > 0; data_digits -= 4) {
        for (size_t number_digits = 1; number_digits <= 8; number_digits++) {
            if (parse_fields(text, number_digits, data_digits, line)) {
                return true;
            }
        }
    }
    return false;
}

/* Copies a line without white space or escape sequences. False if it does not start with MARK. */
static bool squeeze(const uint8_t *bytes, size_t size, char text[LINE_CHARACTERS])
{
    size_t used = 0;

    for (size_t i = 0; i < size && used < LINE_CHARACTERS - 1; i++) {
        if (bytes[i] == '\033') {
            while (i + 1 < size && !isalpha(bytes[++i])) {
            }
        } else if (used < strlen(MARK) && bytes[i] > ' ' && bytes[i] != (uint8_t)MARK[used]) {
            return false;
        } else if (bytes[i] > ' ') {
            text[used++] = (char)bytes[i];
        }
    }
    return used > strlen(MARK);
}

static void flush(struct log *log)
{
    spool_append(log->current.fd, log->pending.data, log->pending.size);
    log->current.size += log->pending.size;
    log->pending.size = 0;
}

static bool reaches_its_end(const struct dump *dump)
{
    struct window window = window_on(dump->fd, dump->size, sizeof(struct ktrace_chunk));
    struct chunk last;
    const bool ends = dump->size >= sizeof(struct ktrace_chunk) &&
                      chunk_at(&window, dump->size - sizeof(struct ktrace_chunk), &last) &&
                      last.type == KTRACE_CHUNK_END;

    window_free(&window);
    return ends;
}

/* The latest dump is wanted, unless it is cut off before it holds as much as an earlier one. */
static void end_dump(struct log *log)
{
    flush(log);
    const bool wins = log->earlier.fd < 0 || reaches_its_end(&log->current) ||
                      log->current.size >= log->earlier.size;
    const struct dump loser = wins ? log->earlier : log->current;

    free(log->current.seen.items);
    log->earlier = wins ? log->current : log->earlier;
    if (loser.fd >= 0) {
        close(loser.fd);
    }
}

static int compare_numbers(const void *one, const void *other)
{
    return COMPARE(*(const uint64_t *)one >> 32, *(const uint64_t *)other >> 32);
}

/* A logger may repeat lines. Another dump starts at 0, or has other bytes under the same number. */
static bool starts_dump(const struct dump *dump, const struct line *line)
{
    const uint64_t key = (uint64_t)line->number << 32 | line->check;

    if (dump->ordinal == 0 || line->number >= dump->next_number) {
        return dump->ordinal == 0;
    }
    const uint64_t *const seen =
        bsearch(&key, dump->seen.items, dump->seen.count, sizeof key, compare_numbers);
    return (seen != NULL && *seen != key) || (line->number == 0 && dump->next_number > 1);
}

static void take_line(struct log *log, const struct line *line)
{
    struct dump *const dump = &log->current;

    if (starts_dump(dump, line)) {
        if (dump->ordinal != 0) {
            end_dump(log);
        }
        *dump = (struct dump){.fd = spool_create(),
                              .ordinal = dump->ordinal + 1,
                              .next_number = line->number,
                              .late_lines = line->number};
    }
    if (line->number < dump->next_number) {
        return;
    }
    /* A mark inside other text looks like a damaged line, but leaves no number missing. */
    dump->damaged_lines += MIN(log->damaged_since, line->number - dump->next_number);
    log->damaged_since = 0;
    if (line->number != dump->next_number) {
        dump->missing_lines += line->number - dump->next_number;
        put_char(&log->pending, '\0'); /* so that the gap shows even between whole chunks */
    }
    dump->next_number = (uint64_t)line->number + 1;
    ARRAY_PUSH(dump->seen, (uint64_t)line->number << 32 | line->check);
    put_bytes(&log->pending, line->bytes, line->size);
    if (log->pending.size >= READ_AHEAD) {
        flush(log);
    }
}

static void add_notes(struct notes *notes, const struct dump *dump, uint64_t count)
{
    if (dump->ordinal != count) {
        notes_add(notes,
                  "the log holds %" PRIu64
                  " dumps, and the last is cut short; this is dump %" PRIu64,
                  count, dump->ordinal);
    } else if (count > 1) {
        notes_add(notes, "the log holds %" PRIu64 " dumps; this is the last", count);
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
    struct log log = {.earlier.fd = -1};
    uint64_t damaged = 0;

    for (uint64_t at = 0; (at = window_find(&window, at, MARK, 1)) < window.limit; at++) {
        const size_t size = MIN(LINE_SPREAD, window.limit - at);
        char text[LINE_CHARACTERS] = {0};
        struct line line;

        if (!squeeze(window_get(&window, at, size), size, text)) {
            continue;
        }
        if (parse_line(text + strlen(MARK), &line)) {
            take_line(&log, &line);
        } else {
            log.damaged_since++;
            damaged++;
        }
    }
    if (log.current.ordinal != 0) {
        end_dump(&log);
        add_notes(notes, &log.earlier, log.current.ordinal);
    } else if (damaged > 0) {
        notes_add(notes, "%" PRIu64 " lines start with " MARK ", but all are cut short or damaged",
                  damaged);
    }
    buffer_free(&log.pending);
    window_free(&window);
    return log.earlier.fd;
}
