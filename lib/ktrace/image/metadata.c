/* The metadata extent: lines that are only ever appended, so a reader needs no copy of them. */
#include "../base/bytes.h"
#include "image.h"

/* Kept free for a panic's message and backtrace. */
static uint32_t metadata_reserve(void)
{
    const uint32_t eighth = ktrace_image.metadata->capacity / 8;
    return eighth < 1024 ? eighth : 1024;
}

size_t ktrace_metadata_room(void)
{
    const struct ktrace_metadata *metadata = ktrace_image.metadata;
    const uint32_t room = metadata->capacity - metadata->used;
    return room > metadata_reserve() ? room - metadata_reserve() : 0;
}

static void metadata_open(struct ktrace_text *line, size_t room)
{
    line->data = (char *)(ktrace_image.metadata + 1) + ktrace_image.metadata->used;
    line->size = 0;
    line->capacity = room < KTRACE_CHUNK_LIMIT / 2 ? room : KTRACE_CHUNK_LIMIT / 2;
}

static void metadata_close(struct ktrace_text *line)
{
    struct ktrace_metadata *metadata = ktrace_image.metadata;

    if (!ktrace_text_fits(line)) {
        metadata->lost_lines++;
        return;
    }
    while (line->size > 0 && line->data[line->size - 1] == ' ') {
        line->size--;
    }
    line->data[line->size] = '\n';
    KTRACE_RELEASE(metadata->used, metadata->used + (uint32_t)line->size + 1);
}

/* For text from outside the library, which may hold line feeds. */
static void metadata_close_as_one_line(struct ktrace_text *line)
{
    for (size_t i = 0; ktrace_text_fits(line) && i < line->size; i++) {
        if (line->data[i] == '\n') {
            line->data[i] = ' ';
        }
    }
    metadata_close(line);
}

void ktrace_describe(const char *format, ...)
{
    struct ktrace_text line;
    va_list arguments;

    metadata_open(&line, ktrace_metadata_room());
    va_start(arguments, format);
    ktrace_vprint(&line, format, arguments);
    va_end(arguments);
    metadata_close_as_one_line(&line);
}

/* With its own variables, since a store of a character makes the compiler read `line` again. */
static void metadata_put(struct ktrace_text *line, const char *text)
{
    char *const data = line->data;
    const size_t capacity = line->capacity;
    size_t size = line->size;

    for (char each = 0; size < capacity && (each = *text++) != '\0';) {
        data[size++] = each;
    }
    line->size = size;
}

void ktrace_add_line(const char *start, uint64_t number, const char *text)
{
    struct ktrace_text line;
    uint32_t digits = 16;

    metadata_open(&line, ktrace_metadata_room());
    metadata_put(&line, start);
    for (; digits > 1 && number >> 60 == 0; digits--) {
        number <<= 4;
    }
    for (; digits > 0; digits--, number <<= 4) {
        const uint32_t digit = (uint32_t)(number >> 60);
        ktrace_put(&line, (char)(digit < 10 ? '0' + digit : 'a' - 10 + digit));
    }
    ktrace_put(&line, ' ');
    metadata_put(&line, text);
    metadata_close(&line);
}

bool ktrace_add_lines(const char *lines, size_t size)
{
    struct ktrace_metadata *metadata = ktrace_image.metadata;

    if (size > ktrace_metadata_room()) {
        return false;
    }
    ktrace_copy((char *)(metadata + 1) + metadata->used, lines, size);
    KTRACE_RELEASE(metadata->used, metadata->used + (uint32_t)size);
    return true;
}

void ktrace_add_panic(uint64_t time, uint32_t cpu, uint64_t thread, const char *message,
                      const uintptr_t *backtrace, size_t depth)
{
    const struct ktrace_metadata *metadata = ktrace_image.metadata;
    struct ktrace_text line;

    metadata_open(&line, metadata->capacity - metadata->used);
    ktrace_print(&line, "panic %llu %u %llu %s", (unsigned long long)time, (unsigned)cpu,
                 (unsigned long long)thread, message);
    if (!ktrace_text_fits(&line) && line.capacity > 0) {
        line.size = line.capacity - 1;
    }
    metadata_close_as_one_line(&line);
    metadata_open(&line, metadata->capacity - metadata->used);
    ktrace_print(&line, "backtrace");
    for (size_t i = 0; i < depth && line.size + sizeof(" 0x0123456789abcdef") < line.capacity;
         i++) {
        ktrace_print(&line, " 0x%llx", (unsigned long long)backtrace[i]);
    }
    metadata_close(&line);
}
