/* Finds a trace's root in a dead machine's memory, and has the library's reader make an image. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/base/progress.h"
#include "common/base/report.h"
#include "common/base/spool.h"
#include "elf_file.h"
#include "input.h"
#include "ktrace/include/reader.h"

#define PIECE (256U << 10)
#define RESIDENT_LIMIT (8U << 20)
#define SEGMENT_LIMIT 1024U
#define ROOT_LIMIT 1024U

struct segment {
    uint64_t address;
    uint64_t offset; /* in the file */
    uint64_t size;
};

struct mapping {
    void *start;
    size_t size;
};

struct ram {
    struct window window;
    ARRAY(struct segment) segments;
    ARRAY(struct mapping) mappings;
    uint64_t root_address;
    uint64_t roots_tried;
    bool other_version;
    bool found;
    uint64_t best_address;
    int32_t best_damage;
    uint32_t best_boot;
};

static void list_segments(struct ram *ram)
{
    const uint64_t limit = ram->window.limit;
    struct elf_file elf;

    if (elf_open(&elf, ram->window.fd) && ELF_MEMBER(&elf, 0, Ehdr, e_type) == ET_CORE) {
        const uint64_t count = MIN(ELF_MEMBER(&elf, 0, Ehdr, e_phnum), SEGMENT_LIMIT);
        uint64_t at = ELF_MEMBER(&elf, 0, Ehdr, e_phoff);

        for (uint64_t i = 0; i < count; i++, at += ELF_SIZE(&elf, Phdr)) {
            const uint64_t offset = ELF_MEMBER(&elf, at, Phdr, p_offset);
            const uint64_t size = ELF_MEMBER(&elf, at, Phdr, p_filesz);
            const uint64_t physical = ELF_MEMBER(&elf, at, Phdr, p_paddr);
            /* A process's core has only virtual addresses. */
            const uint64_t address = physical != 0 ? physical : ELF_MEMBER(&elf, at, Phdr, p_vaddr);

            if (ELF_MEMBER(&elf, at, Phdr, p_type) == PT_LOAD && offset < limit) {
                struct segment *const last =
                    ram->segments.count != 0 ? &ram->segments.items[ram->segments.count - 1] : NULL;

                if (last != NULL && last->address + last->size == address &&
                    last->offset + last->size == offset) {
                    last->size += MIN(size, limit - offset);
                } else {
                    ARRAY_PUSH(ram->segments,
                               (struct segment){address, offset, MIN(size, limit - offset)});
                }
            }
        }
    } else {
        ARRAY_PUSH(ram->segments, (struct segment){.size = limit});
    }
    elf_close(&elf);
}

static void *map_range(struct ram *ram, int fd, uint64_t offset, uint64_t size)
{
    const uint64_t slack = offset % (uint64_t)sysconf(_SC_PAGESIZE);
    const size_t length = (size_t)(size + slack);
    uint8_t *const start = mmap(NULL, length, PROT_READ, MAP_PRIVATE, fd, (off_t)(offset - slack));

    if (start == MAP_FAILED) {
        return NULL;
    }
    ARRAY_PUSH(ram->mappings, (struct mapping){start, length});
    return start + slack;
}

/* In an ELF core, memory may lie at any offset of the file, and the reader needs it aligned. */
static void *map_aligned(struct ram *ram, uint64_t offset, uint64_t size)
{
    if (offset % sizeof(uint64_t) == 0) {
        return map_range(ram, ram->window.fd, offset, size);
    }
    const int copy = spool_create();
    for (uint64_t done = 0; done < size; done += PIECE) {
        const size_t piece = MIN(PIECE, size - done);

        spool_append(copy, window_get(&ram->window, offset + done, piece), piece);
    }
    void *const memory = map_range(ram, copy, 0, size);
    close(copy);
    return memory;
}

static void *locate(void *context, int64_t offset, uint64_t size)
{
    struct ram *const ram = context;
    const uint64_t address = ram->root_address + (uint64_t)offset;

    ARRAY_FOR (segment, ram->segments) {
        const uint64_t into = address - segment->address;

        if (into < segment->size && size <= segment->size - into && size != 0) {
            return map_aligned(ram, segment->offset + into, size);
        }
    }
    return NULL;
}

static void unmap_all(struct ram *ram)
{
    ARRAY_FOR (mapping, ram->mappings) {
        munmap(mapping->start, mapping->size);
    }
    ram->mappings.count = 0;
}

static void try_root(struct ram *ram, uint64_t address)
{
    struct ktrace_root root;

    ram->root_address = address;
    ram->roots_tried++;
    const int32_t damage = ktrace_recover(&root, locate, ram);
    unmap_all(ram);
    ram->other_version |= damage == KTRACE_ERR_NOT_SUPPORTED;
    if (damage < 0) {
        return;
    }
    const int soundness = COMPARE(damage == 0, ram->best_damage == 0);
    if (!ram->found || soundness > 0 || (soundness == 0 && root.header.boot_id > ram->best_boot)) {
        ram->found = true;
        ram->best_address = address;
        ram->best_damage = damage;
        ram->best_boot = root.header.boot_id;
    }
}

static void scan(struct ram *ram, const struct segment *segment)
{
    const uint64_t magic = KTRACE_ROOT_MAGIC;
    struct window window = window_on(ram->window.fd, segment->offset + segment->size, PIECE);
    const uint64_t first = segment->offset + (0 - segment->address) % sizeof(magic);

    for (uint64_t offset = first; offset < window.limit; offset += PIECE) {
        const size_t size = MIN(PIECE, window.limit - offset);
        const uint8_t *const bytes = window_get(&window, offset, size);

        for (size_t i = 0; i + sizeof(magic) <= size; i += sizeof(magic)) {
            if (memcmp(bytes + i, &magic, sizeof(magic)) == 0 && ram->roots_tried < ROOT_LIMIT) {
                try_root(ram, segment->address + (offset + i - segment->offset));
            }
        }
        progress_show("searching", offset, ram->window.limit);
    }
    window_free(&window);
}

static int write_image(struct ram *ram, uint32_t read_flags)
{
    struct ktrace_reader *const reader = alloc_zeroed(1, sizeof(*reader));
    uint8_t *const piece = alloc_zeroed(PIECE, 1);
    const int image = spool_create();
    struct ktrace_root root;
    size_t size = PIECE;

    ram->root_address = ram->best_address;
    if (ktrace_recover(&root, locate, ram) < 0 ||
        ktrace_read_begin(reader, &root, NULL, read_flags) < 0) {
        fatal("the memory changed while it was being read");
    }
    for (uint64_t done = PIECE; size == PIECE; done += PIECE) {
        size = ktrace_read(reader, piece, PIECE);
        spool_append(image, piece, size);
        for (size_t i = 0; done % RESIDENT_LIMIT == 0 && i < ram->mappings.count; i++) {
            madvise(ram->mappings.items[i].start, ram->mappings.items[i].size, MADV_DONTNEED);
        }
    }
    unmap_all(ram);
    free(piece);
    free(reader);
    return image;
}

int image_of_ram(int input, uint32_t read_flags, struct notes *notes)
{
    struct ram ram = {.window = window_on(input, file_size(input), PIECE)};

    list_segments(&ram);
    ARRAY_FOR (segment, ram.segments) {
        scan(&ram, segment);
    }
    progress_clear();
    const int image = ram.found ? write_image(&ram, read_flags) : -1;
    if (ram.best_damage != 0) {
        notes_damage(notes,
                     "%" PRId32 " buffers or histograms are not sound in this memory, and "
                     "are left out",
                     ram.best_damage);
    }
    if (!ram.found && ram.other_version) {
        notes_add(notes, "the memory may hold a trace of another format version");
    }
    window_free(&ram.window);
    free(ram.segments.items);
    free(ram.mappings.items);
    return image;
}
