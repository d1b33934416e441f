/* Reads the boot information of Multiboot2, which GRUB gives on BIOS and on UEFI alike. */
#include "kernel/boot.h"
#include "x86.h"

enum tag_type {
    TAG_END = 0,
    TAG_CMDLINE = 1,
    TAG_MODULE = 3,
    TAG_MEMORY_MAP = 6,
    TAG_OLD_ACPI = 14,
    TAG_ACPI = 15,
};

struct tag {
    uint32_t type;
    uint32_t size; /* with these two words, without the padding to 8 bytes */
    uint32_t words[];
};

static void add_memory(const struct tag *tag, struct boot_info *info)
{
    const uint32_t entry_size = tag->words[0];

    for (uint32_t at = 16; at + entry_size <= tag->size; at += entry_size) {
        firmware_add_memory((const struct firmware_range *)((const uint8_t *)tag + at), info);
    }
}

const uint8_t *multiboot_read(const uint8_t *tags, struct boot_info *info)
{
    const uint8_t *acpi_root = NULL;

    for (const struct tag *tag = (const struct tag *)(tags + 8); tag->type != TAG_END;
         tag = (const struct tag *)((const uint8_t *)tag + (tag->size + 7) / 8 * 8UL)) {
        if (tag->type == TAG_CMDLINE) {
            info->cmdline = (const char *)tag->words;
        } else if (tag->type == TAG_MODULE && info->initrd.end == 0) {
            info->initrd = (struct range){tag->words[0], tag->words[1]};
        } else if (tag->type == TAG_MEMORY_MAP) {
            add_memory(tag, info);
        } else if (tag->type == TAG_ACPI || (tag->type == TAG_OLD_ACPI && acpi_root == NULL)) {
            acpi_root = (const uint8_t *)tag->words;
        }
    }
    return acpi_root;
}
