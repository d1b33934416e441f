#include "elf_symbols.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/report.h"
#include "common/image/elf_file.h"
#include "merge.h"

#define NAME_LIMIT 1024U
#define CHECKED_EVENTS 200000U
#define PAGE 4096U

struct program {
    const char *path;
    struct elf_file elf;
    struct symbols symbols;
    uint64_t thumb_bit; /* set in the addresses of 32-bit Arm functions */
    bool has_anchor;
    uint64_t anchor_address;
};

static bool mismatch(const struct program *program, const char *why, const char *name)
{
    report("%s does not match the trace: %s%s", program->path, why, name);
    return false;
}

static void read_table(struct program *program, uint64_t section, uint64_t names_section,
                       const char *anchor)
{
    struct elf_file *const elf = &program->elf;
    struct window names = window_on(elf->window.fd, elf->window.limit, NAME_LIMIT);
    const uint64_t names_offset = ELF_MEMBER(elf, names_section, Shdr, sh_offset);
    const uint64_t start = MIN(ELF_MEMBER(elf, section, Shdr, sh_offset), names.limit);
    const uint64_t size = ELF_MEMBER(elf, section, Shdr, sh_size);

    for (uint64_t at = start; at - start < size && at < names.limit; at += ELF_SIZE(elf, Sym)) {
        const uint64_t name_at = names_offset + ELF_MEMBER(elf, at, Sym, st_name);

        if (ELF64_ST_TYPE(ELF_MEMBER(elf, at, Sym, st_info)) != STT_FUNC ||
            ELF_MEMBER(elf, at, Sym, st_shndx) == SHN_UNDEF || name_at >= names.limit) {
            continue;
        }
        const size_t room = MIN(NAME_LIMIT, names.limit - name_at);
        char *const name = alloc_text((const char *)window_get(&names, name_at, room), room);
        const uint64_t address = ELF_MEMBER(elf, at, Sym, st_value) & ~program->thumb_bit;

        symbols_add(&program->symbols, address, ELF_MEMBER(elf, at, Sym, st_size), name);
        if (anchor != NULL && strcmp(name, anchor) == 0) {
            program->has_anchor = true;
            program->anchor_address = address;
        }
        free(name);
    }
    window_free(&names);
}

static bool read_symbols(struct program *program, const char *anchor)
{
    struct elf_file *const elf = &program->elf;
    const uint64_t sections = ELF_MEMBER(elf, 0, Ehdr, e_shoff);
    const uint64_t count = ELF_MEMBER(elf, 0, Ehdr, e_shnum);

    program->thumb_bit = ELF_MEMBER(elf, 0, Ehdr, e_machine) == EM_ARM;
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t section = sections + i * ELF_SIZE(elf, Shdr);

        if (ELF_MEMBER(elf, section, Shdr, sh_type) == SHT_SYMTAB) {
            const uint64_t link = ELF_MEMBER(elf, section, Shdr, sh_link);

            read_table(program, section, sections + link * ELF_SIZE(elf, Shdr), anchor);
            break;
        }
    }
    symbols_sort(&program->symbols);
    if (program->symbols.sorted.count == 0) {
        report("%s has no function symbols; was it stripped?", program->path);
    }
    return program->symbols.sorted.count != 0;
}

static bool same_machine(struct program *program, const struct trace *trace)
{
    static const struct {
        const char *arch;
        uint64_t machine;
    } machines[] = {{"x86_64", EM_X86_64}, {"arm64", EM_AARCH64}, {"aarch64", EM_AARCH64}};

    for (size_t i = 0; i < COUNT_OF(machines); i++) {
        if (strcmp(trace->metadata.arch, machines[i].arch) == 0 &&
            ELF_MEMBER(&program->elf, 0, Ehdr, e_machine) != machines[i].machine) {
            return mismatch(program, "it is not built for ", trace->metadata.arch);
        }
    }
    return !trace->has_header || program->elf.wide == (trace->header.word_bytes == 8) ||
           mismatch(program, "it has another word size", "");
}

static bool find_offset(const struct program *program, const struct metadata *metadata,
                        const uint64_t *given, uint64_t *offset)
{
    *offset = given != NULL ? *given : 0;
    if (metadata->anchor_name == NULL) {
        return true;
    }
    if (!program->has_anchor) {
        return mismatch(program, "it has no function ", metadata->anchor_name);
    }
    *offset = (metadata->anchor_address & ~program->thumb_bit) - program->anchor_address;
    if (given != NULL && *given != *offset) {
        return mismatch(program, "at that load offset it misplaces ", metadata->anchor_name);
    }
    /* Loaders move whole pages, so any other distance is a change in the code. */
    return given != NULL || *offset % PAGE == 0 ||
           mismatch(program, "it has another address for ", metadata->anchor_name);
}

static bool same_symbols(const struct program *program, const struct trace *trace, uint64_t offset)
{
    ARRAY_FOR (known, trace->metadata.symbols.sorted) {
        const struct symbol *const symbol =
            symbols_find(&program->symbols, (*known)->address - offset);

        if (symbol != NULL && symbol->address != (*known)->address - offset) {
            return mismatch(program, "it has another address for ", (*known)->name);
        }
    }
    return true;
}

/* The address of a traced call is its function's first. */
static bool calls_start_functions(const struct program *program, struct trace *trace,
                                  uint64_t offset)
{
    const struct selection everything = {0};
    struct merge *const merge = merge_create(trace, &everything);
    const struct trace_event *event;
    uint64_t calls = 0;
    uint64_t known = 0;
    bool matches = true;

    for (size_t i = 0; matches && i < CHECKED_EVENTS && (event = merge_next(merge)) != NULL; i++) {
        const struct field *const label = event->schema->attributes[ATTRIBUTE_LABEL];

        if (event->schema->kind == KIND_CALL && label != NULL && label->type == FIELD_SYMBOL &&
            event_value_name(event, label) == NULL) {
            const uint64_t address = (event_number(event, label) & ~program->thumb_bit) - offset;
            const struct symbol *const symbol = symbols_find(&program->symbols, address);

            calls++;
            known += symbol != NULL;
            matches = symbol == NULL || symbol->address == address ||
                      mismatch(program, "a traced call starts in the middle of ", symbol->name);
        }
    }
    merge_destroy(merge);
    return matches && (calls == 0 || known != 0 ||
                       mismatch(program, "it holds none of the traced functions; ",
                                "was it loaded elsewhere (--load-offset)?"));
}

bool trace_load_symbols(struct trace *trace, const char *path, const uint64_t *load_offset)
{
    struct program program = {.path = path};
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    uint64_t offset = 0;

    if (fd < 0) {
        report("cannot read %s: %m", path);
        return false;
    }
    bool usable = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && elf_open(&program.elf, fd);
    if (!usable) {
        report("%s is not an ELF file", path);
    }
    usable = usable && same_machine(&program, trace) &&
             read_symbols(&program, trace->metadata.anchor_name) &&
             find_offset(&program, &trace->metadata, load_offset, &offset) &&
             same_symbols(&program, trace, offset) &&
             calls_start_functions(&program, trace, offset);
    for (size_t i = 0; usable && i < program.symbols.sorted.count; i++) {
        const struct symbol *const symbol = program.symbols.sorted.items[i];

        if (map_get(&trace->metadata.symbols.by_address, symbol->address + offset) == NULL) {
            symbols_add(&trace->metadata.symbols, symbol->address + offset, symbol->size,
                        symbol->name);
        }
    }
    symbols_sort(&trace->metadata.symbols);
    symbols_free(&program.symbols);
    elf_close(&program.elf);
    close(fd);
    return usable;
}
