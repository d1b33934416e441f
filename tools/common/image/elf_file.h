/* An ELF file's header and tables, for either word size and byte order. */
#ifndef TOOLS_IMAGE_ELF_FILE_H
#define TOOLS_IMAGE_ELF_FILE_H

#include <elf.h>

#include "chunk.h"

struct elf_file {
    struct window window;
    bool wide;
    bool big_endian;
};

bool elf_open(struct elf_file *elf, int fd);
void elf_close(struct elf_file *elf);

/* 0 past the end of the file. */
uint64_t elf_read(struct elf_file *elf, uint64_t offset, size_t size);

#define ELF_SIZE(elf, type) ((elf)->wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))
#define ELF_READ_AS(elf, offset, type, member) \
    elf_read(elf, (offset) + offsetof(type, member), sizeof(((type *)0)->member))
/* A member of the structure at `offset`, as in ELF_MEMBER(elf, 0, Ehdr, e_type). */
#define ELF_MEMBER(elf, offset, type, member)                     \
    ((elf)->wide ? ELF_READ_AS(elf, offset, Elf64_##type, member) \
                 : ELF_READ_AS(elf, offset, Elf32_##type, member))

#endif
