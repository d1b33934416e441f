#include "memory.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/progress.h"
#include "common/base/spool.h"
#include "elf_file.h"

#define SEGMENT_LIMIT 4096U
#define ZERO_RUN 4096U
#define LONGEST_RECORD 260U /* bytes of one line of Intel HEX or S-records */

void memory_add(struct memory *memory, struct segment segment)
{
    struct segment *const last =
        memory->segments.count > 0 ? &memory->segments.items[memory->segments.count - 1] : NULL;

    if (last != NULL && last->address + last->size == segment.address &&
        last->place + last->size == segment.place) {
        last->size += segment.size;
    } else if (segment.size > 0 && memory->segments.count < SEGMENT_LIMIT) {
        ARRAY_PUSH(memory->segments, segment);
    }
}

static bool add_core(struct memory *memory, int fd)
{
    const uint64_t limit = file_size(fd);
    struct elf_file elf;
    const bool is_core = elf_open(&elf, fd) && ELF_MEMBER(&elf, 0, Ehdr, e_type) == ET_CORE;
    const uint64_t count = is_core ? ELF_MEMBER(&elf, 0, Ehdr, e_phnum) : 0;
    uint64_t listed = 0;

    for (uint64_t i = 0; i < count && listed < 8 * limit; i++) {
        const uint64_t at = ELF_MEMBER(&elf, 0, Ehdr, e_phoff) + i * ELF_SIZE(&elf, Phdr);
        const uint64_t offset = ELF_MEMBER(&elf, at, Phdr, p_offset);
        const uint64_t physical = ELF_MEMBER(&elf, at, Phdr, p_paddr);

        if (ELF_MEMBER(&elf, at, Phdr, p_type) == PT_LOAD && offset < limit) {
            /* A process's core has only virtual addresses. */
            const struct segment segment = {
                physical != 0 ? physical : ELF_MEMBER(&elf, at, Phdr, p_vaddr),
                MIN(ELF_MEMBER(&elf, at, Phdr, p_filesz), limit - offset), offset};
            memory_add(memory, segment);
            listed += segment.size;
        }
    }
    elf_close(&elf);
    return is_core;
}

struct text_record {
    uint64_t base; /* Intel HEX gives the upper address bits in records of their own */
    uint64_t address;
    const uint8_t *data;
    size_t size;
    uint8_t bytes[LONGEST_RECORD];
};

/* Returns false unless the line is an Intel HEX record or an S-record with the right checksum. */
static bool parse_record(const char *line, struct text_record *record)
{
    const bool intel = line[0] == ':';
    uint8_t *const bytes = record->bytes;
    size_t count = 0;
    uint8_t sum = 0;

    if (!intel && (line[0] != 'S' || !isdigit((unsigned char)line[1]))) {
        return false;
    }
    for (const char *at = line + (intel ? 1 : 2);
         count < LONGEST_RECORD && isxdigit((unsigned char)at[0]) && isxdigit((unsigned char)at[1]);
         at += 2) {
        bytes[count] = (uint8_t)strtoul((const char[]){at[0], at[1], '\0'}, NULL, 16);
        sum += bytes[count++];
    }
    if (count < 4 || count != bytes[0] + (intel ? 5U : 1U) || sum != (intel ? 0 : 0xff)) {
        return false;
    }
    const size_t width = intel ? 2 : line[1] >= '1' && line[1] <= '3' ? (size_t)line[1] - '/' : 0;
    if (intel && (bytes[3] == 2 || bytes[3] == 4)) {
        record->base = load_integer(bytes + 4, 2, true) << (bytes[3] == 2 ? 4 : 16);
    }
    record->address = record->base + load_integer(bytes + 1, width, true);
    record->data = bytes + (intel ? 4 : 1 + width);
    record->size = intel ? (bytes[3] == 0 ? bytes[0] : 0)
                         : (width > 0 && count > width + 2 ? count - width - 2 : 0);
    return true;
}

/* Decodes the records into a temporary file. The first line that is not blank must be one. */
static bool add_text_records(struct memory *memory, int fd, struct notes *notes)
{
    FILE *const text = fdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), "r");
    char line[2 * LONGEST_RECORD + 16];
    struct text_record record = {0};
    struct buffer decoded = {0};
    uint64_t size = 0;
    bool found = false;

    rewind(text);
    for (uint64_t number = 1; fgets(line, sizeof line, text) != NULL; number++) {
        const char *const start = line + strspn(line, "\xef\xbb\xbf \t\r\n");

        if (parse_record(start, &record)) {
            memory->fd = found ? memory->fd : spool_create();
            found = true;
            memory_add(memory, (struct segment){record.address, record.size, size});
            put_bytes(&decoded, record.data, record.size);
            size += record.size;
        } else if (!found && (*start != '\0' || *line == '\0')) {
            break;
        } else if (*start != '\0') {
            notes_damage(notes, "line %" PRIu64 " is no sound Intel HEX record or S-record",
                         number);
        }
        if (decoded.size >= MEMORY_PIECE) {
            spool_append(memory->fd, decoded.data, decoded.size);
            decoded.size = 0;
        }
    }
    spool_append(memory->fd, decoded.data, decoded.size);
    buffer_free(&decoded);
    fclose(text);
    return found;
}

struct memory memory_of_file(int fd, struct notes *notes)
{
    struct memory memory = {.fd = -1};

    if (!add_text_records(&memory, fd, notes)) {
        memory.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        memory.raw = !add_core(&memory, fd);
    }
    if (memory.raw) {
        memory_add(&memory, (struct segment){.size = file_size(fd)});
    }
    return memory;
}

void memory_close(struct memory *memory)
{
    if (memory->fd >= 0) {
        close(memory->fd);
    }
    free(memory->segments.items);
    *memory = (struct memory){.fd = -1};
}

uint64_t memory_size(const struct memory *memory)
{
    uint64_t size = 0;

    ARRAY_FOR (segment, memory->segments) {
        size += segment->size;
    }
    return size;
}

static const struct segment *segment_at(const struct memory *memory, uint64_t address)
{
    ARRAY_FOR (segment, memory->segments) {
        if (address - segment->address < segment->size) {
            return segment;
        }
    }
    return NULL;
}

bool memory_has(const struct memory *memory, uint64_t address)
{
    return segment_at(memory, address) != NULL;
}

static bool read_piece(const struct memory *memory, const struct segment *segment, uint64_t into,
                       void *to, size_t size)
{
    return memory->read != NULL
               ? memory->read(memory->context, segment, into, to, size)
               : pread(memory->fd, to, size, (off_t)(segment->place + into)) == (ssize_t)size;
}

uint64_t memory_read(const struct memory *memory, uint64_t address, void *to, uint64_t size)
{
    static const uint8_t zeros[ZERO_RUN];
    uint8_t *const piece = alloc_resized(NULL, MIN(size + 1, MEMORY_PIECE), 1);
    const struct segment *segment;
    uint64_t done = 0;

    while (done < size && (segment = segment_at(memory, address + done)) != NULL) {
        const uint64_t into = address + done - segment->address;
        const size_t length = MIN(MIN(size - done, segment->size - into), MEMORY_PIECE);

        if (!read_piece(memory, segment, into, piece, length)) {
            break;
        }
        for (size_t at = 0; at < length; at += ZERO_RUN) {
            if (memcmp(piece + at, zeros, MIN(ZERO_RUN, length - at)) != 0) {
                memcpy((uint8_t *)to + done + at, piece + at, MIN(ZERO_RUN, length - at));
            }
        }
        done += length;
    }
    free(piece);
    return done;
}

void memory_scan(const struct memory *memory, memory_visit_fn *visit, void *context)
{
    const size_t step = MEMORY_PIECE - ZERO_RUN; /* whole pages, and room for the margin */
    uint8_t *const piece = alloc_resized(NULL, MEMORY_PIECE, 1);
    const uint64_t total = memory_size(memory);
    uint64_t done = 0;

    ARRAY_FOR (segment, memory->segments) {
        for (uint64_t into = 0; into < segment->size; into += step) {
            const size_t size = MIN(step + MEMORY_MARGIN, segment->size - into);

            if (!read_piece(memory, segment, into, piece, size)) {
                break;
            }
            memset(piece + size, 0, MEMORY_MARGIN);
            visit(context, segment->address + into, piece, MIN(size, step));
            progress_show("searching", done += size, total);
        }
    }
    progress_clear();
    free(piece);
}
