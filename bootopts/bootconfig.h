/*
 * Linux's bootconfig: the text format, and the trailer that carries it on an initrd. Freestanding,
 * with no allocator, so the kernel and the host tools share it. See docs/bootconfig.md.
 */
#ifndef BOOTOPTS_BOOTCONFIG_H
#define BOOTOPTS_BOOTCONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "ktrace/base/span.h"

#define BOOTCONFIG_MAX_SIZE 32767 /* with the closing zero byte and the padding */
#define BOOTCONFIG_MAX_NODES 8192
#define BOOTCONFIG_MAX_WORDS 16
#define BOOTCONFIG_MAX_BRACES 16
#define BOOTCONFIG_MAX_KEY 255
#define BOOTCONFIG_MAX_TRAILER 24

/* One word of a key, or one value. Links are indexes; 0 is the root, and otherwise means none. */
struct bootconfig_node {
    uint16_t offset; /* of its text in the file */
    uint16_t size;
    uint16_t parent;
    uint16_t next; /* the next subkey of the parent, or the next item of the array */
    uint16_t first_subkey;
    uint16_t first_value;
};

/* Nearly 100 KiB, and needs no clearing. It points into the text, which must outlive it. */
struct bootconfig {
    const char *text;
    size_t node_count; /* without the root */
    struct bootconfig_node nodes[BOOTCONFIG_MAX_NODES + 1];
};

struct bootconfig_error {
    const char *message; /* starts with Linux's words for the error */
    uint32_t line;       /* from 1 */
    uint32_t column;     /* from 1, in bytes */
};

/* On false, `error` is set and `config` is unusable. */
bool bootconfig_parse(struct bootconfig *config, const char *text, size_t size,
                      struct bootconfig_error *error);

/* The key after `key` that has a value or is a flag, in tree order. Starts and ends at 0. */
uint16_t bootconfig_next_key(const struct bootconfig *config, uint16_t key);

/* Writes the key's whole name, with no closing zero byte, and returns its size. */
size_t bootconfig_key_name(const struct bootconfig *config, uint16_t key,
                           char name[BOOTCONFIG_MAX_KEY]);

/* The line that first names the key. */
uint32_t bootconfig_line_of(const struct bootconfig *config, uint16_t key);

/*
 * Writes a line `a.b = "v1", "v2"` for each key, with no closing zero byte. Returns the size of the
 * whole list, which is more than `capacity` if it did not fit; `list` may be NULL if that is 0.
 */
size_t bootconfig_list(const struct bootconfig *config, char *list, size_t capacity);

struct bootconfig_attached {
    size_t initrd_size; /* what comes before the config: cut the file here to remove it */
    const char *text;   /* NULL if there is no config, or it is damaged */
    size_t size;
    const char *damage; /* what is wrong with the trailer, or NULL */
};

struct bootconfig_attached bootconfig_find(const uint8_t *initrd, size_t size);

/*
 * To attach a config, write an initrd that has none, the text, and then this trailer. Returns the
 * trailer's size, or 0 if padding takes the text past BOOTCONFIG_MAX_SIZE.
 */
size_t bootconfig_make_trailer(size_t initrd_size, const char *text, size_t size,
                               uint8_t trailer[BOOTCONFIG_MAX_TRAILER]);

/* The root's text is empty, so a flag's first value reads as an empty one. */
static inline struct ktrace_span bootconfig_text(const struct bootconfig *config, uint16_t node)
{
    return (struct ktrace_span){config->text + config->nodes[node].offset,
                                config->nodes[node].size};
}

#endif
