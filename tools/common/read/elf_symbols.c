#include "elf_symbols.h"

#include <fcntl.h>
#include <inttypes.h>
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
    const struct symbol_file *file;
    struct elf_file elf;
    struct symbols symbols;
    uint64_t thumb_bit; /* set in the addresses of 32-bit Arm functions */
    uint64_t low;       /* its functions lie between these two */
    uint64_t high;
    bool has_anchor;
    uint64_t anchor_address;
    bool checked; /* something in the trace shows that it is the file that ran */
};

struct address {
    uint64_t value;
    bool is_call;    /* and so a function's first */
    bool is_pointer; /* and so likely to be */
};

/* The addresses with no name in the first events, and the processes there. */
struct census {
    ARRAY(struct address) addresses;
    struct map seen;
    TEXT_MAP(struct named) processes;
};

static bool mismatch(const struct program *program, const char *why, const char *name)
{
    report("%s does not match the trace: %s%s", program->file->path, why, name);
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
    char *source = NULL;

    for (uint64_t at = start; at - start < size && at < names.limit; at += ELF_SIZE(elf, Sym)) {
        const uint64_t name_at = names_offset + ELF_MEMBER(elf, at, Sym, st_name);
        const uint64_t info = ELF_MEMBER(elf, at, Sym, st_info);
        const uint64_t type = ELF64_ST_TYPE(info);
        const uint64_t bytes = ELF_MEMBER(elf, at, Sym, st_size);

        if ((type != STT_FUNC && type != STT_FILE && (type != STT_OBJECT || bytes == 0)) ||
            ELF_MEMBER(elf, at, Sym, st_shndx) == SHN_UNDEF || name_at >= names.limit) {
            continue;
        }
        const size_t room = MIN(NAME_LIMIT, names.limit - name_at);
        char *const name = alloc_text((const char *)window_get(&names, name_at, room), room);
        if (type == STT_FILE) {
            free(source);
            source = name;
            continue;
        }
        const uint64_t address =
            ELF_MEMBER(elf, at, Sym, st_value) & ~(type == STT_FUNC ? program->thumb_bit : 0);
        struct symbol *const symbol = symbols_add(&program->symbols, address, bytes, name);
        symbol->is_data = type == STT_OBJECT;
        if (source != NULL && *source != '\0' && ELF64_ST_BIND(info) == STB_LOCAL) {
            symbol->file = alloc_printable(source, strlen(source));
        }
        if (type == STT_FUNC) {
            program->low = MIN(program->low, address);
            program->high = MAX(program->high, address + MAX(bytes, 1));
        }
        if (anchor != NULL && strcmp(name, anchor) == 0) {
            program->has_anchor = true;
            program->anchor_address = address;
        }
        free(name);
    }
    free(source);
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
    if (program->high == 0) {
        report("%s has no function symbols; was it stripped?", program->file->path);
    }
    return program->high != 0;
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

static void count_address(struct census *census, struct address address)
{
    if (address.value != 0 && map_put(&census->seen, address.value, census) == NULL) {
        ARRAY_PUSH(census->addresses, address);
    }
}

static void take_census(struct census *census, struct trace *trace)
{
    const struct selection everything = {0};
    struct merge *const merge = merge_create(trace, &everything);
    const struct trace_event *event;

    for (size_t i = 0;
         (i < CHECKED_EVENTS || census->processes.count > 1) && (event = merge_next(merge)) != NULL;
         i++) {
        text_map_item(&census->processes.map, event->thread->process_name, sizeof(struct named));
        ARRAY_FOR (field, event->schema->fields) {
            if (field->type == FIELD_SYMBOL && event_symbol(event, field) == NULL) {
                const bool is_call = event->schema->kind == KIND_CALL &&
                                     field == event->schema->attributes[ATTRIBUTE_LABEL];

                count_address(census, (struct address){event_number(event, field), is_call,
                                                       !field->is_return_address});
            }
            for (size_t frame = field->type == FIELD_STACK ? event_stack_depth(event) : 0;
                 frame-- > 0;) {
                if (event_frame_symbol(event, frame) == NULL) {
                    count_address(census, (struct address){.value = event_frame(event, frame)});
                }
            }
        }
    }
    merge_destroy(merge);
}

/* How the trace's addresses fall in the file at one offset. */
struct fit {
    size_t named;
    size_t calls;
    const struct symbol *split; /* a function that a call would start in the middle of */
};

static struct fit fit_at(const struct program *program, const struct census *census,
                         uint64_t offset)
{
    struct fit fit = {0};

    ARRAY_FOR (each, census->addresses) {
        const uint64_t address = (each->value & ~program->thumb_bit) - offset;
        const struct symbol *const symbol = symbols_find(&program->symbols, address);

        fit.named += symbol != NULL;
        fit.calls += symbol != NULL && each->is_call;
        fit.split =
            symbol != NULL && each->is_call && symbol->address != address ? symbol : fit.split;
    }
    return fit;
}

/* Loaders move whole pages. Finds the one such offset that makes the most pointers exact. */
static bool guess_offset(const struct program *program, const struct census *census,
                         uint64_t *offset)
{
    ARRAY(uint64_t) *const starts = alloc_zeroed(PAGE, sizeof(*starts));
    struct map votes = {0};
    uintptr_t most = 0;
    bool tied = false;

    ARRAY_FOR (symbol, program->symbols.sorted) {
        if (!(*symbol)->is_data) {
            ARRAY_PUSH(starts[(*symbol)->address % PAGE], (*symbol)->address);
        }
    }
    for (size_t i = 0; i < MIN(census->addresses.count, PAGE); i++) {
        const uint64_t address = census->addresses.items[i].value & ~program->thumb_bit;

        ARRAY_FOR (start, starts[address % PAGE]) {
            const uintptr_t count = (uintptr_t)map_get(&votes, address - *start) + 1;

            if (census->addresses.items[i].is_pointer) {
                map_put(&votes, address - *start, (void *)count);
                tied = count == most || (tied && count < most);
                *offset = count > most ? address - *start : *offset;
                most = MAX(most, count);
            }
        }
    }
    for (size_t i = 0; i < PAGE; i++) {
        free(starts[i].items);
    }
    free(starts);
    map_clear(&votes, NULL);
    return most != 0 && !tied && fit_at(program, census, *offset).split == NULL;
}

static bool place_by_anchor(struct program *program, const struct metadata *metadata,
                            uint64_t *offset)
{
    const struct symbol_file *const file = program->file;

    program->checked = true;
    *offset = (metadata->anchor_address & ~program->thumb_bit) - program->anchor_address;
    if (file->has_offset && file->offset != *offset) {
        return mismatch(program, "at that load offset it misplaces ", metadata->anchor_name);
    }
    /* Loaders move whole pages, so any other distance is a change in the code. */
    return file->has_offset || *offset % PAGE == 0 ||
           mismatch(program, "it has another address for ", metadata->anchor_name);
}

static bool place(struct program *program, struct trace *trace, const struct census *census,
                  uint64_t *offset)
{
    const struct metadata *const metadata = &trace->metadata;
    bool wanted = false;

    if (program->has_anchor) {
        return place_by_anchor(program, metadata, offset);
    }
    *offset = program->file->offset;
    ARRAY_FOR (address, census->addresses) {
        wanted |= address->is_call ||
                  (address->is_pointer && ELF_MEMBER(&program->elf, 0, Ehdr, e_type) == ET_DYN);
    }
    if (wanted && !program->file->has_offset && fit_at(program, census, 0).named == 0) {
        if (!guess_offset(program, census, offset)) {
            return mismatch(program, "it holds none of the traced functions; ",
                            "was it loaded elsewhere (--load-offset)?");
        }
        notes_add(&trace->notes, "%s seems to have been loaded at --load-offset 0x%" PRIx64,
                  program->file->path, *offset);
    }
    return metadata->anchor_name == NULL || metadata->anchor_address - *offset < program->low ||
           metadata->anchor_address - *offset >= program->high ||
           mismatch(program, "it has no function ", metadata->anchor_name);
}

static bool agrees(struct program *program, const struct trace *trace, const struct census *census,
                   uint64_t offset)
{
    const struct fit fit = fit_at(program, census, offset);

    ARRAY_FOR (known, trace->metadata.symbols.sorted) {
        const struct symbol *const symbol =
            symbols_find(&program->symbols, (*known)->address - offset);

        if (symbol != NULL && !symbol->is_data &&
            symbol->address != ((*known)->address & ~program->thumb_bit) - offset) {
            return mismatch(program, "it has another address for ", (*known)->name);
        }
        program->checked |= symbol != NULL;
    }
    program->checked |= fit.calls != 0;
    return fit.split == NULL ||
           mismatch(program, "a traced call starts in the middle of ", fit.split->name);
}

/* The programs of different processes may have the same addresses. */
static struct symbols *table_for(const struct program *program, struct trace *trace,
                                 const struct census *census)
{
    const char *const name = basename(program->file->path);
    char *const process = alloc_text(name, MIN(strcspn(name, "."), sizeof(union ktrace_name) - 1));
    const bool own = !program->has_anchor && !program->checked && *process != '\0' &&
                     text_map_find(&census->processes.map, process) != NULL;
    struct symbols *const table =
        own ? &TEXT_MAP_ITEM(trace->metadata.programs, process)->symbols : &trace->metadata.symbols;

    free(process);
    return table;
}

static void add_symbols(const struct program *program, struct symbols *table, uint64_t offset)
{
    ARRAY_FOR (item, program->symbols.sorted) {
        if (map_get(&table->by_address, (*item)->address + offset) == NULL) {
            struct symbol *const symbol =
                symbols_add(table, (*item)->address + offset, (*item)->size, (*item)->name);

            symbol->is_data = (*item)->is_data;
            symbol->file = (*item)->file != NULL ? copy_text((*item)->file) : NULL;
        }
    }
    table->thumb |= program->thumb_bit != 0;
    symbols_sort(table);
}

static bool use_program(struct program *program, struct trace *trace)
{
    struct census census = {0};
    uint64_t offset = 0;

    take_census(&census, trace);
    const bool usable =
        place(program, trace, &census, &offset) && agrees(program, trace, &census, offset);
    if (usable) {
        struct symbols *const table = table_for(program, trace, &census);

        if (!program->checked && fit_at(program, &census, offset).named == 0) {
            notes_add(&trace->notes,
                      "%s holds none of the trace's code addresses; was it loaded elsewhere "
                      "(--load-offset)?",
                      program->file->path);
        } else if (!program->checked && table == &trace->metadata.symbols) {
            notes_add(&trace->notes,
                      "%s cannot be checked, as the trace has no anchor in it: another build would "
                      "give wrong names",
                      program->file->path);
        }
        add_symbols(program, table, offset);
    }
    free(census.addresses.items);
    map_clear(&census.seen, NULL);
    text_map_clear(&census.processes.map);
    return usable;
}

/* Uses the file only if it has the anchor, or only if it has not. */
static bool load(struct trace *trace, const struct symbol_file *file, bool anchored)
{
    struct program program = {.file = file, .low = UINT64_MAX};
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0) {
        return report("cannot read %s: %m", file->path);
    }
    const bool usable =
        ((fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && elf_open(&program.elf, fd)) ||
         report("%s is not an ELF file", file->path)) &&
        same_machine(&program, trace) && read_symbols(&program, trace->metadata.anchor_name) &&
        (program.has_anchor != anchored || use_program(&program, trace));
    symbols_free(&program.symbols);
    elf_close(&program.elf);
    close(fd);
    return usable;
}

/* Anchored files go first, so that their addresses do not mislead the guesses for the others. */
bool trace_load_symbols(struct trace *trace, const struct symbol_file *files, size_t count)
{
    bool usable = true;

    for (size_t i = 0; usable && i < 2 * count; i++) {
        usable = load(trace, &files[i < count ? i : i - count], i < count);
    }
    return usable;
}
