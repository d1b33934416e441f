/*
 *   initrd | text | 1 to 4 zero bytes | size | checksum | magic
 *
 * The zero bytes make the whole file a multiple of 4 long. Size and checksum are 32 bits, little
 * endian, and cover the text and the zero bytes.
 */
#include "bootopts/bootconfig.h"

#define MAGIC "#BOOTCONFIG\n"
#define MAGIC_SIZE (sizeof(MAGIC) - 1)
#define FOOTER_SIZE (8 + MAGIC_SIZE)
#define ALIGNMENT 4

static uint32_t sum_of(const uint8_t *bytes, size_t size)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < size; i++) {
        sum += bytes[i];
    }
    return sum;
}

static uint32_t load_word(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static void store_word(uint8_t *bytes, uint32_t word)
{
    for (size_t i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)(word >> 8 * i);
    }
}

/* Loaders round the length up, so the magic may end a little early. */
static const uint8_t *find_footer(const uint8_t *initrd, size_t size)
{
    for (size_t slack = 0; slack < ALIGNMENT && FOOTER_SIZE + slack <= size; slack++) {
        const uint8_t *footer = initrd + size - slack - FOOTER_SIZE;
        if (__builtin_memcmp(footer + 8, MAGIC, MAGIC_SIZE) == 0) {
            return footer;
        }
    }
    return NULL;
}

struct bootconfig_attached bootconfig_find(const uint8_t *initrd, size_t size)
{
    struct bootconfig_attached attached = {.initrd_size = size};
    const uint8_t *footer = find_footer(initrd, size);
    if (!footer) {
        return attached;
    }
    const size_t padded_size = load_word(footer);
    if (padded_size > (size_t)(footer - initrd)) {
        attached.damage = "its size is more than the initrd's";
        return attached;
    }
    const uint8_t *text = footer - padded_size;
    if (sum_of(text, padded_size) != load_word(footer + 4)) {
        attached.damage = "its checksum is wrong";
        return attached;
    }
    attached = (struct bootconfig_attached){
        .initrd_size = (size_t)(text - initrd), .text = (const char *)text, .size = padded_size};
    while (attached.size && !text[attached.size - 1]) {
        attached.size--;
    }
    return attached;
}

size_t bootconfig_make_trailer(size_t initrd_size, const char *text, size_t size,
                               uint8_t trailer[BOOTCONFIG_MAX_TRAILER])
{
    const size_t zeros = ALIGNMENT - (initrd_size + size) % ALIGNMENT;
    if (size > BOOTCONFIG_MAX_SIZE - zeros) {
        return 0;
    }
    __builtin_memset(trailer, 0, zeros);
    store_word(trailer + zeros, (uint32_t)(size + zeros));
    store_word(trailer + zeros + 4, sum_of((const uint8_t *)text, size));
    __builtin_memcpy(trailer + zeros + 8, MAGIC, MAGIC_SIZE);
    return zeros + FOOTER_SIZE;
}
