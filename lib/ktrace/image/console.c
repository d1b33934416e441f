/* The image as text lines that survive a console; docs/image-format.md has their form. */
#include "image.h"

#if KTRACE_CONSOLE

#define CONSOLE_LINE_BYTES 72U

struct console_dump {
    void (*put)(void *context, char byte);
    void *context;
    uint32_t line;
};

static void console_put_line(struct console_dump *dump, const uint8_t *bytes, size_t size)
{
    static const char base64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char characters[128];
    KTRACE_TEXT_IN(line, characters);
    const uint32_t check = ktrace_checksum(dump->line, bytes, size);

    ktrace_print(&line, "@KT1 %x ", (unsigned)dump->line++);
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = at; i < at + 3; i++) {
            bits = bits << 8 | (i < size ? bytes[i] : 0);
        }
        for (size_t i = 0; i < 4; i++, bits <<= 6) {
            characters[line.size++] = (char)(at + i <= size ? base64[bits >> 18 & 63] : '=');
        }
    }
    ktrace_print(&line, " ");
    for (int32_t shift = 28; shift >= 0; shift -= 4) {
        ktrace_print(&line, "%x", (unsigned)(check >> shift & 15));
    }
    for (size_t i = 0; i < line.size; i++) {
        dump->put(dump->context, characters[i]);
    }
    dump->put(dump->context, '\n');
}

static void console_put_pass(struct console_dump *dump, struct ktrace_reader *reader)
{
    uint8_t bytes[CONSOLE_LINE_BYTES];
    size_t size = 0;

    while ((size = ktrace_read(reader, bytes, sizeof(bytes))) > 0) {
        console_put_line(dump, bytes, size);
    }
}

/* While the dump lasts, circular rings drop new events, such as the console driver's own. */
static void console_allow_overwriting(bool allow)
{
    const struct ktrace_root *root = ktrace_image.root;

    for (const struct ktrace_root_entry *entry = root->entries;
         entry < root->entries + KTRACE_MAX_EXTENTS; entry++) {
        const struct ktrace_buffer *buffer =
            (const void *)((uintptr_t)root + (uintptr_t)entry->offset);
        const bool is_buffer = entry->serial != 0 && entry->kind == KTRACE_EXTENT_BUFFER;

        for (uint32_t cpu = 0; is_buffer && cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
            KTRACE_STORE(ktrace_buffer_ring(buffer, cpu)->overwrite,
                         allow && buffer->info.mode == KTRACE_CIRCULAR);
        }
    }
}

void ktrace_dump_root(struct ktrace_reader *reader, struct ktrace_root *root,
                      void (*put)(void *context, char byte), void *context)
{
    struct console_dump dump = {put, context, 0};

    console_allow_overwriting(false);
    ktrace_read_begin(reader, root, NULL, 0);
    console_put_pass(&dump, reader);
    ktrace_read_begin(reader, root, NULL, 0);
    reader->newest_serial = 0; /* the metadata again, and no extent */
    console_put_pass(&dump, reader);
    console_allow_overwriting(true);
}

void ktrace_dump_to_console(struct ktrace_reader *reader, void (*put)(void *context, char byte),
                            void *context)
{
    ktrace_dump_root(reader, ktrace_image.root, put, context);
}

#endif
