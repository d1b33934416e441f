#include "page_tables.h"

#include <stdlib.h>
#include <sys/param.h>

#define TABLE_SIZE 4096U
#define ENTRIES (TABLE_SIZE / sizeof(uint64_t))
#define ADDRESS_BITS UINT64_C(0x0000fffffffff000)
#define MOST_LEVELS 5U
#define TABLE_LIMIT 16384U
#define MAPPING_LIMIT 16U

struct entry_format {
    unsigned shift;    /* that makes an address of an entry: 2 on riscv64 */
    uint64_t ram_base; /* a guess at where a raw dump starts; 0 if the addresses are known */
};

static const struct entry_format formats[] = {
    {0, 0}, {2, 0}, {0, 0x40000000}, {0, 0x80000000}, {2, 0x80000000}};
#define FORMATS_WITHOUT_GUESS 2U

struct table {
    uint64_t address;
    uint64_t entries[ENTRIES];
};

struct page_tables {
    const struct memory *memory;
    size_t format_count;
    ARRAY(struct table) tables; /* every page that looks like one */
};

struct slot {
    const struct table *table; /* NULL if there is no such slot */
    size_t index;
};

/* The address in the memory that an entry points to, or UINT64_MAX if it is not valid. */
static uint64_t target_of(uint64_t entry, const struct entry_format *format)
{
    return entry & 1 ? (entry << format->shift & ADDRESS_BITS) - format->ram_base : UINT64_MAX;
}

static bool looks_like_table(const struct page_tables *tables, const uint8_t *page)
{
    int votes = 0;

    for (size_t i = 0; i < ENTRIES; i++) {
        const uint64_t entry = load_integer(page + i * sizeof entry, sizeof entry, false);
        bool into_ram = false;

        for (size_t j = 0; entry & 1 && j < tables->format_count; j++) {
            into_ram |= memory_has(tables->memory, target_of(entry, &formats[j]));
        }
        /* A valid entry that points elsewhere may map a device. */
        votes += into_ram ? 1 : entry != 0 && !(entry & 1) ? -1 : 0;
    }
    return votes > 0;
}

static void collect(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    struct page_tables *const tables = context;

    for (size_t at = (0 - address) % TABLE_SIZE; at + TABLE_SIZE <= size; at += TABLE_SIZE) {
        if (tables->tables.count < TABLE_LIMIT && looks_like_table(tables, bytes + at)) {
            struct table table = {.address = address + at};

            for (size_t i = 0; i < ENTRIES; i++) {
                table.entries[i] = load_integer(bytes + at + 8 * i, 8, false);
            }
            ARRAY_PUSH(tables->tables, table);
        }
    }
}

struct page_tables *page_tables_find(const struct memory *memory)
{
    struct page_tables *const tables = alloc_zeroed(1, sizeof *tables);

    tables->memory = memory;
    tables->format_count = memory->raw ? COUNT_OF(formats) : FORMATS_WITHOUT_GUESS;
    memory_scan(memory, collect, tables);
    return tables;
}

void page_tables_free(struct page_tables *tables)
{
    if (tables != NULL) {
        free(tables->tables.items);
        free(tables);
    }
}

struct walk {
    const struct page_tables *tables;
    const struct entry_format *format;
    uint64_t page_size;
};

static uint64_t slot_target(const struct walk *walk, struct slot slot)
{
    return slot.table != NULL ? target_of(slot.table->entries[slot.index], walk->format)
                              : UINT64_MAX;
}

/* The next slot, counting from *number through all tables, that points to `address`. */
static struct slot find_slot(const struct walk *walk, uint64_t address, size_t *number)
{
    while (*number < walk->tables->tables.count * ENTRIES) {
        const struct slot slot = {&walk->tables->tables.items[*number / ENTRIES],
                                  *number % ENTRIES};

        ++*number;
        if (slot_target(walk, slot) == address) {
            return slot;
        }
    }
    return (struct slot){0};
}

/*
 * The slot that maps the next virtual addresses. After a table's last, that is the first of the
 * table which its parent lists next. A linear map points to tables too, but from a leaf whose
 * neighbour is seldom a table.
 */
static struct slot next_slot(const struct walk *walk, struct slot slot, unsigned level)
{
    struct slot parent;
    size_t number = 0;

    if (slot.index + 1 < ENTRIES) {
        return (struct slot){slot.table, slot.index + 1};
    }
    for (unsigned tries = 0; level < MOST_LEVELS && tries < 3 &&
                             (parent = find_slot(walk, slot.table->address, &number)).table != NULL;
         tries++) {
        const uint64_t next = slot_target(walk, next_slot(walk, parent, level + 1));

        ARRAY_FOR (table, walk->tables->tables) {
            if (table->address == next && table->entries[0] & 1) {
                return (struct slot){table, 0};
            }
        }
    }
    return (struct slot){0};
}

static bool follow(const struct walk *walk, struct slot slot, uint64_t skip, uint64_t size,
                   struct memory *range)
{
    for (uint64_t done = 0; done < size; skip = 0) {
        const uint64_t page = slot_target(walk, slot);
        const uint64_t length = MIN(walk->page_size - skip, size - done);

        if (page % walk->page_size != 0 || !memory_has(walk->tables->memory, page)) {
            return false;
        }
        ARRAY_PUSH(range->segments, (struct segment){page + skip, length, done});
        done += length;
        slot = done < size ? next_slot(walk, slot, 1) : slot;
    }
    return true;
}

void page_tables_follow(const struct page_tables *tables, uint64_t address, uint64_t size,
                        mapping_visit_fn *visit, void *context)
{
    struct memory range = {.fd = -1};

    for (size_t i = 0; i < 2 * tables->format_count; i++) {
        const struct walk walk = {tables, &formats[i / 2],
                                  i % 2 ? ENTRIES * TABLE_SIZE : TABLE_SIZE};
        const uint64_t skip = address % walk.page_size;
        struct slot first;
        size_t number = 0;

        for (unsigned tries = 0; tries < MAPPING_LIMIT &&
                                 (first = find_slot(&walk, address - skip, &number)).table != NULL;
             tries++) {
            range.segments.count = 0;
            if (follow(&walk, first, skip, size, &range)) {
                visit(context, range.segments.items, range.segments.count);
            }
        }
    }
    memory_close(&range);
}
