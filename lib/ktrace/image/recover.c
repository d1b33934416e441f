/* Vets the memory of a dead trace, so that the reader stays inside it and comes to an end. */
#include "recover.h"

#include "../base/bytes.h"
#include "../include/text.h"
#include "../ring/ring.h"

#define RECOVER_MAX_ENTRIES 1024U

static bool recover_name_valid(const char *name)
{
    return name[KTRACE_INSTANCE_NAME_SIZE - 1] == '\0';
}

static bool recover_fill_valid(uint32_t fill, uint32_t block_size)
{
    const uint32_t bytes = fill & KTRACE_FILL_BYTES;
    return bytes >= sizeof(struct ktrace_block) && bytes <= block_size;
}

/* `room` is the size of the extent from the ring on. */
static bool recover_ring_valid(const struct ktrace_ring *ring, uint64_t room)
{
    if (ring->block_size < 256 || ring->block_size > KTRACE_BLOCK_SIZE ||
        ring->block_size % 8 != 0 || ring->blocks % 8 != 0 || ring->blocks > room ||
        ktrace_multiply(ring->slots, ring->block_size) > room - ring->blocks ||
        ring->opened > ring->slots || ring->head >= ring->opened ||
        !recover_fill_valid(ring->tail.fill, ring->block_size)) {
        return false;
    }
    const struct ktrace_block *head = ktrace_ring_slot(ring, ring->head);
    return head->sequence != 0 && recover_fill_valid(head->fill, ring->block_size);
}

static bool recover_buffer_valid(const struct ktrace_buffer *buffer, uint64_t size)
{
    if (size < sizeof(*buffer) || buffer->cpus > KTRACE_MAX_CPUS ||
        size < sizeof(*buffer) + buffer->cpus * sizeof(struct ktrace_ring)) {
        return false;
    }
    for (uint32_t cpu = 0; cpu < buffer->cpus; cpu++) {
        const struct ktrace_ring *ring = ktrace_buffer_ring(buffer, cpu);
        if (!recover_ring_valid(ring, size - ((uintptr_t)ring - (uintptr_t)buffer))) {
            return false;
        }
    }
    return recover_name_valid(buffer->info.instance);
}

static bool recover_table_valid(const struct ktrace_table *table, uint64_t size)
{
    return size >= sizeof(*table) && recover_name_valid(table->instance) &&
           table->text_size <= KTRACE_BLOCK_SIZE && table->row_words > 0 &&
           table->row_words <= KTRACE_BLOCK_SIZE / 8 &&
           sizeof(*table) + table->text_size +
                   ktrace_multiply(table->row_capacity, 8 * table->row_words) <=
               size;
}

static bool recover_metadata_valid(const struct ktrace_metadata *metadata, uint64_t size)
{
    if (size < sizeof(*metadata) || metadata->used > size - sizeof(*metadata) ||
        metadata->codebook % 8 != 0 || metadata->codebook > size - sizeof(struct ktrace_codebook)) {
        return false;
    }
    const struct ktrace_codebook *codebook =
        (const void *)((uintptr_t)metadata + metadata->codebook);
    return metadata->codebook == 0 ||
           codebook->ids <= size - metadata->codebook - sizeof(*codebook);
}

static bool recover_extent_valid(const struct ktrace_root_entry *entry, uint32_t boot_id,
                                 const void *memory)
{
    const struct ktrace_extent *extent = memory;

    if (extent == NULL || extent->magic != KTRACE_EXTENT_MAGIC || extent->boot_id != boot_id ||
        extent->serial != entry->serial || extent->kind != entry->kind ||
        extent->serial == UINT32_MAX) {
        return false;
    }
    if (entry->kind == KTRACE_EXTENT_METADATA) {
        return recover_metadata_valid(memory, entry->size);
    }
    return entry->kind == KTRACE_EXTENT_BUFFER
               ? recover_buffer_valid(memory, entry->size)
               : entry->kind == KTRACE_EXTENT_HISTOGRAM && recover_table_valid(memory, entry->size);
}

int32_t ktrace_recover_any_version(struct ktrace_root *copy, ktrace_locate_fn *locate,
                                   void *context)
{
    const size_t fixed = offsetof(struct ktrace_root, entries);
    const uint8_t *root = locate(context, 0, fixed);

    if (root == NULL || *(const uint64_t *)root != KTRACE_ROOT_MAGIC) {
        return KTRACE_ERR_NOT_FOUND;
    }
    ktrace_zero(copy, sizeof(*copy));
    ktrace_copy(copy, root, fixed);
    const uint32_t count = copy->capacity;
    const struct ktrace_root_entry *entries =
        count <= RECOVER_MAX_ENTRIES ? locate(context, (int64_t)fixed, count * sizeof(*entries))
                                     : NULL;
    size_t kept = 0;
    int32_t damaged = 0;

    for (uint32_t i = 0; entries != NULL && i < count; i++) {
        const struct ktrace_root_entry *entry = &entries[i];
        if (entry->serial == 0) {
            continue;
        }
        const bool plausible = entry->size >= sizeof(struct ktrace_extent) &&
                               (entry->offset & 7) == 0 && kept < KTRACE_MAX_EXTENTS &&
                               (kept == 0) == (entry->kind == KTRACE_EXTENT_METADATA);
        const void *extent = plausible ? locate(context, entry->offset, entry->size) : NULL;
        if (!recover_extent_valid(entry, copy->header.boot_id, extent)) {
            damaged++;
            continue;
        }
        ktrace_copy(&copy->entries[kept], entry, sizeof(*entry));
        copy->entries[kept++].offset = (intptr_t)((uintptr_t)extent - (uintptr_t)copy);
    }
    copy->magic = 0; /* so that the copy is never taken for a root */
    copy->dead = 1;
    return kept > 0 ? damaged : KTRACE_ERR_NOT_FOUND;
}

int32_t ktrace_recover(struct ktrace_root *copy, ktrace_locate_fn *locate, void *context)
{
    const int32_t damaged = ktrace_recover_any_version(copy, locate, context);

    return damaged < 0 || copy->header.version == KTRACE_FORMAT_VERSION ? damaged
                                                                        : KTRACE_ERR_NOT_SUPPORTED;
}
