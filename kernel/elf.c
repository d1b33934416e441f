/* Maps an ELF program. The files are built with the kernel, with page-aligned segments. */
#include "page.h"
#include "process.h"

#define SEGMENT_LOAD 1U
#define SEGMENT_EXECUTABLE 1U
#define SEGMENT_WRITABLE 2U

struct elf_header {
    uint8_t identity[24];
    uint64_t entry;
    uint64_t segments;
    uint8_t unused[16];
    uint16_t segment_count;
};

struct elf_segment {
    uint32_t type;
    uint32_t flags;
    uint64_t offset;
    uint64_t address;
    uint64_t physical_address;
    uint64_t file_size;
    uint64_t memory_size;
    uint64_t alignment;
};

int64_t elf_load(struct address_space *space, const struct program *program)
{
    const struct elf_header *header = (const struct elf_header *)program->file;
    const struct elf_segment *segment =
        (const struct elf_segment *)(program->file + header->segments);

    for (size_t i = 0; i < header->segment_count; i++, segment++) {
        if (segment->type != SEGMENT_LOAD || segment->memory_size == 0) {
            continue;
        }
        const struct region region = {
            .start = segment->address,
            .end = segment->address + pages_for(segment->memory_size) * PAGE_SIZE,
            .contents = program->file + segment->offset,
            .contents_size = (uint32_t)segment->file_size,
            .writable = segment->flags & SEGMENT_WRITABLE,
            .executable = segment->flags & SEGMENT_EXECUTABLE,
        };
        const enum status status = vm_add_region(space, &region);
        if (status != OK) {
            return status;
        }
    }
    return (int64_t)header->entry;
}
