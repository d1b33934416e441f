/* Finds a trace's root and extents in a machine's memory, and has the library's reader read them.
 */
#include <byteswap.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "extent_copy.h"
#include "ktrace/image/recover.h"
#include "page_tables.h"
#include "records.h"

#define FOUND_LIMIT 4096U
#define ENTRY_LIMIT 1024U
#define ROOT_FIXED offsetof(struct ktrace_root, entries)
/* An extent may reach this far past the end of a short image. */
#define LONGEST_SHORTFALL (UINT64_C(1) << 28)
#define SWAPPED_IS_BIG_ENDIAN (BYTE_ORDER == LITTLE_ENDIAN)

/* A place that starts with a root's or an extent's magic. */
struct found {
    uint64_t address;
    bool swapped; /* it is not in the host's byte order */
    struct ktrace_extent extent;
};

struct search {
    const struct memory *memory;
    ARRAY(struct found) roots;
    ARRAY(struct found) extents;
    struct page_tables *tables; /* not looked for until needed */
    uint64_t budget;            /* bytes that may still be copied, as a file may be all roots */
};

struct candidate {
    struct search *search;
    struct found found;
    struct ktrace_root stored; /* its entries are below */
    struct ktrace_root_entry entries[ENTRY_LIMIT];
    struct extent_copy copies[ENTRY_LIMIT];
    size_t current; /* the entry that is being copied */
    struct ktrace_root root;
    int32_t unsound; /* ktrace_recover()'s result */
    uint64_t missing;
    uint64_t strays;
    bool scattered; /* some extent is not where the root says */
};

static void find_magics(void *context, uint64_t address, const uint8_t *bytes, size_t size)
{
    const uint64_t roots[] = {KTRACE_ROOT_MAGIC, bswap_64(KTRACE_ROOT_MAGIC)};
    const uint32_t extents[] = {KTRACE_EXTENT_MAGIC, bswap_32(KTRACE_EXTENT_MAGIC)};
    const uint8_t *const end = bytes + size + sizeof roots[0];
    struct search *const search = context;

    /* Each magic has the byte 0x89 at its start or, on a big-endian target, at its end. */
    for (const uint8_t *at = bytes; (at = memchr(at, 0x89, (size_t)(end - at))) != NULL; at++) {
        for (size_t i = 0; i < 4; i++) {
            const bool swapped = i % 2;
            const bool is_root = i < 2;
            const size_t length = is_root ? sizeof roots[0] : sizeof extents[0];
            const size_t start =
                (size_t)(at - bytes) - (swapped == SWAPPED_IS_BIG_ENDIAN ? length - 1 : 0);
            const void *const magic = is_root ? (const void *)&roots[swapped] : &extents[swapped];
            struct found found = {address + start, swapped, {0}};

            if (start >= size || memcmp(bytes + start, magic, length) != 0) {
                continue;
            }
            memcpy(&found.extent, bytes + start, sizeof found.extent);
            swap_fields(&found.extent, swapped ? "4444" : "");
            if (is_root && search->roots.count < FOUND_LIMIT) {
                ARRAY_PUSH(search->roots, found);
            } else if (!is_root && search->extents.count < FOUND_LIMIT) {
                ARRAY_PUSH(search->extents, found);
            }
        }
    }
}

static uint64_t flaws_of(const struct extent_copy *copy)
{
    return copy->strays + copy->missing;
}

/*
 * Keeps the copy with the fewest flaws. Of equals it takes the one in more pieces: where
 * page tables scatter an extent, its physical neighbours are not part of it.
 */
static void try_pieces(void *context, const struct segment *pieces, size_t count)
{
    struct candidate *const candidate = context;
    struct extent_copy *const best = &candidate->copies[candidate->current];
    const uint64_t size = candidate->entries[candidate->current].size;
    const bool in_pieces = pieces[count - 1].address - pieces[0].address != pieces[count - 1].place;

    if (size > candidate->search->budget) {
        return;
    }
    candidate->search->budget -= size;
    struct extent_copy copy =
        extent_copy_read(candidate->search->memory, pieces, count, candidate->found.swapped);
    if (copy.bytes != NULL &&
        (best->bytes == NULL || flaws_of(&copy) < flaws_of(best) + in_pieces)) {
        extent_copy_free(best);
        *best = copy;
    } else {
        extent_copy_free(&copy);
    }
}

static bool is_extent_of(const struct candidate *candidate, const struct found *found)
{
    const struct ktrace_root_entry *const entry = &candidate->entries[candidate->current];

    return found->swapped == candidate->found.swapped && found->extent.serial == entry->serial &&
           found->extent.kind == entry->kind &&
           found->extent.boot_id == candidate->stored.header.boot_id;
}

/* An extent that lies where another root expects one belongs to that other trace. */
static bool is_taken(const struct candidate *candidate, const struct found *found)
{
    ARRAY_FOR (root, candidate->search->roots) {
        if (root->address + (uint64_t)candidate->entries[candidate->current].offset ==
            found->address) {
            return true;
        }
    }
    return false;
}

/* The root holds virtual distances, which are physical ones only in a linear map. */
static void copy_extent(struct candidate *candidate)
{
    struct search *const search = candidate->search;
    const struct ktrace_root_entry *const entry = &candidate->entries[candidate->current];
    struct extent_copy *const copy = &candidate->copies[candidate->current];
    const uint64_t expected = candidate->found.address + (uint64_t)entry->offset;

    ARRAY_FOR (found, search->extents) {
        if (found->address == expected && is_extent_of(candidate, found)) {
            try_pieces(candidate, &(struct segment){expected, entry->size, 0}, 1);
        }
    }
    const bool in_place = copy->bytes != NULL;
    if (in_place && copy->strays == 0) {
        return;
    }
    ARRAY_FOR (found, search->extents) {
        if (is_extent_of(candidate, found) &&
            (in_place ? found->address == expected : !is_taken(candidate, found))) {
            candidate->scattered |= !in_place;
            search->tables = search->tables ? search->tables : page_tables_find(search->memory);
            try_pieces(candidate, &(struct segment){found->address, entry->size, 0}, 1);
            page_tables_follow(search->tables, found->address, entry->size, try_pieces, candidate);
        }
    }
    /* Blocks that are pieced together from the wrong pages would show events that never were. */
    if (!in_place && copy->strays > 0) {
        extent_copy_free(copy);
    }
}

static void *locate(void *context, int64_t offset, uint64_t size)
{
    struct candidate *const candidate = context;

    if (offset == 0 || offset == ROOT_FIXED) {
        return offset == 0 ? (size <= ROOT_FIXED ? (void *)&candidate->stored : NULL)
                           : (size <= sizeof candidate->entries ? candidate->entries : NULL);
    }
    for (size_t i = 0; i < candidate->stored.capacity; i++) {
        struct extent_copy *const copy = &candidate->copies[i];

        if (candidate->entries[i].serial == 0 || candidate->entries[i].offset != offset ||
            candidate->entries[i].size != size) {
            continue;
        }
        if (copy->bytes == NULL &&
            size <= memory_size(candidate->search->memory) + LONGEST_SHORTFALL) {
            candidate->current = i;
            copy_extent(candidate);
            candidate->missing += copy->missing;
            candidate->strays += copy->strays;
        }
        return copy->bytes;
    }
    return NULL;
}

static struct candidate *try_root(struct search *search, struct found found)
{
    struct candidate *const candidate = alloc_zeroed(1, sizeof *candidate);
    struct ktrace_root *const stored = &candidate->stored;

    candidate->search = search;
    candidate->found = found;
    memory_read(search->memory, found.address, stored, ROOT_FIXED);
    swap_fields(stored, found.swapped ? "8"
                                        "4442118"
                                        "44"
                                      : "");
    stored->capacity = stored->capacity <= ENTRY_LIMIT ? stored->capacity : 0;
    memory_read(search->memory, found.address + ROOT_FIXED, candidate->entries,
                stored->capacity * sizeof candidate->entries[0]);
    for (size_t i = 0; found.swapped && i < stored->capacity; i++) {
        swap_fields(&candidate->entries[i], "8844");
    }
    candidate->unsound = is_readable_version(stored->header.version)
                             ? ktrace_recover_any_version(&candidate->root, locate, candidate)
                             : KTRACE_ERR_NOT_SUPPORTED;
    return candidate;
}

static void candidate_free(struct candidate *candidate)
{
    for (size_t i = 0; candidate != NULL && i < candidate->stored.capacity; i++) {
        extent_copy_free(&candidate->copies[i]);
    }
    free(candidate);
}

/* Boards often show one RAM at several addresses. */
static bool is_mirror(const struct candidate *one, const struct candidate *other)
{
    bool same = memcmp(one->entries, other->entries, sizeof one->entries) == 0;

    for (size_t i = 0; same && i < one->stored.capacity; i++) {
        const struct extent_copy *const a = &one->copies[i];
        const struct extent_copy *const b = &other->copies[i];

        same = a->size == b->size && (a->size == 0 || memcmp(a->bytes, b->bytes, a->size) == 0);
    }
    return same;
}

static bool is_better(const struct candidate *one, const struct candidate *other)
{
    const int soundness = COMPARE(one->unsound == 0, other->unsound == 0);

    return soundness > 0 ||
           (soundness == 0 && one->root.header.boot_id > other->root.header.boot_id);
}

static void describe_others(const struct candidate *best, const struct buffer *others, size_t count,
                            struct notes *notes)
{
    if (count > 0) {
        notes_add(notes,
                  "the memory holds %zu traces; this is the one at 0x%" PRIx64
                  ". To read another, save only its part of the memory: there is one at%s",
                  count + 1, best->found.address, others->data);
    }
}

static struct candidate *choose_root(struct search *search, struct notes *notes)
{
    struct candidate *best = NULL;
    struct buffer others = {0};
    size_t other_count = 0;
    uint32_t other_version = 0;

    ARRAY_FOR (found, search->roots) {
        struct candidate *loser = try_root(search, *found);

        if (loser->unsound == KTRACE_ERR_NOT_SUPPORTED && loser->stored.header.version < 256) {
            other_version = MAX(other_version, loser->stored.header.version);
        }
        const bool counts = loser->unsound >= 0 && (best == NULL || !is_mirror(loser, best));
        if (counts && (best == NULL || is_better(loser, best))) {
            struct candidate *const winner = loser;
            loser = best;
            best = winner;
        }
        if (counts && loser != NULL && other_count++ < 8) {
            put_format(&others, " 0x%" PRIx64 " (boot %u)", loser->found.address,
                       loser->root.header.boot_id);
        }
        candidate_free(loser);
    }
    if (best != NULL) {
        describe_others(best, &others, other_count, notes);
    } else if (other_version != 0) {
        notes_add(notes, "the memory may hold a trace of format version %u", other_version);
    }
    buffer_free(&others);
    return best;
}

static void describe_damage(const struct candidate *best, struct notes *notes)
{
    if (best->missing > 0) {
        notes_damage(notes,
                     "the memory image is too short: it ends %" PRIu64
                     " bytes before the trace does, and any events there are missing",
                     best->missing);
    } else if (best->strays > 0 && best->unsound == 0) {
        notes_damage(notes, "some blocks of the rings were overwritten, or lie in other pages");
    }
    if (best->unsound > 0) {
        notes_damage(notes, "%" PRId32 " buffers or histograms are left out: %s", best->unsound,
                     best->scattered ? "their pages are scattered, and no page table lists them"
                                     : "they are damaged, or the memory image is too short");
    }
}

/* The reader writes its structures in the host's byte order, around records in the target's. */
static void give_pass(struct candidate *best, uint32_t read_flags, struct chunk_sink sink)
{
    struct ktrace_reader *const reader = alloc_zeroed(1, sizeof *reader);
    uint8_t *const bytes = alloc_zeroed(sizeof(struct ktrace_chunk) + KTRACE_CHUNK_LIMIT, 1);
    struct ktrace_chunk *const header = (struct ktrace_chunk *)bytes;
    struct chunk chunk;

    ktrace_read_begin(reader, &best->root, NULL, read_flags);
    version1_prepare_reader(reader);
    while (ktrace_read(reader, header, sizeof *header) == sizeof *header) {
        const size_t size = ktrace_read(reader, header + 1, header->length);

        if (best->found.swapped) {
            sink_new_chunk(sink, header->type, header + 1, size, SWAPPED_IS_BIG_ENDIAN);
        } else if (chunk_in(bytes, sizeof *header + size, 0, &chunk)) {
            sink.take(sink.context, &chunk);
        }
    }
    free(bytes);
    free(reader);
}

bool memory_read_trace(const struct memory *memory, uint32_t read_flags, struct notes *notes,
                       struct chunk_sink sink)
{
    struct search search = {.memory = memory,
                            .budget = 64 * memory_size(memory) + 2 * LONGEST_SHORTFALL};

    memory_scan(memory, find_magics, &search);
    struct candidate *const best = choose_root(&search, notes);
    const bool found = best != NULL;
    if (found) {
        describe_damage(best, notes);
        give_pass(best, read_flags, sink);
    }
    candidate_free(best);
    page_tables_free(search.tables);
    free(search.roots.items);
    free(search.extents.items);
    return found;
}
