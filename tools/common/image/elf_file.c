#include "elf_file.h"

#define READ_AHEAD (64U << 10)

bool elf_open(struct elf_file *elf, int fd)
{
    elf->window = window_on(fd, file_size(fd), READ_AHEAD);
    const uint8_t *const identity = window_get(&elf->window, 0, sizeof(Elf32_Ehdr));

    if (identity == NULL || memcmp(identity, ELFMAG, SELFMAG) != 0) {
        elf_close(elf);
        return false;
    }
    elf->wide = identity[EI_CLASS] == ELFCLASS64;
    elf->big_endian = identity[EI_DATA] == ELFDATA2MSB;
    return true;
}

void elf_close(struct elf_file *elf)
{
    window_free(&elf->window);
}

uint64_t elf_read(struct elf_file *elf, uint64_t offset, size_t size)
{
    const uint8_t *const bytes = window_get(&elf->window, offset, size);

    return bytes != NULL ? load_integer(bytes, size, elf->big_endian) : 0;
}
