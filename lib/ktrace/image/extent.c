/* The root's list of extents, and the making of buffers. */
#include "../base/bytes.h"
#include "image.h"

struct ktrace_image ktrace_image;

void ktrace_list_extent(struct ktrace_extent *extent, uint32_t kind, size_t size)
{
    struct ktrace_root *root = ktrace_image.root;
    struct ktrace_root_entry *entry = root->entries;

    /* The root has an entry for every extent that the limits allow. */
    while (entry->serial != 0) {
        entry++;
    }
    extent->magic = KTRACE_EXTENT_MAGIC;
    extent->kind = kind;
    extent->boot_id = root->header.boot_id;
    extent->serial = ++ktrace_image.last_serial;
    entry->offset = (intptr_t)((uintptr_t)extent - (uintptr_t)root);
    entry->size = size;
    entry->kind = kind;
    KTRACE_RELEASE(entry->serial, extent->serial);
}

/* Whoever was draining the buffer learns from this how many events it never got. */
static void extent_describe_discarded(const struct ktrace_buffer *buffer)
{
    for (uint32_t cpu = 0; cpu < buffer->cpus; cpu++) {
        const struct ktrace_ring *ring = ktrace_buffer_ring(buffer, cpu);
        struct ktrace_position end;

        ktrace_ring_end(ring, &end);
        if (ring->drained && ktrace_counts_total(&end.at) > ktrace_counts_total(&ring->tail.at)) {
            ktrace_describe("discarded %u %u %llu %llu %llu", (unsigned)buffer->extent.serial,
                            (unsigned)cpu, (unsigned long long)end.at.events,
                            (unsigned long long)end.at.full, (unsigned long long)end.at.nested);
        }
    }
}

void ktrace_unlist_extent(const struct ktrace_extent *extent)
{
    if (KTRACE_SETTINGS && extent->kind == KTRACE_EXTENT_BUFFER) {
        extent_describe_discarded((const struct ktrace_buffer *)extent);
    }
    for (size_t i = 0; i < KTRACE_MAX_EXTENTS; i++) {
        struct ktrace_root_entry *entry = &ktrace_image.root->entries[i];
        if (entry->serial == extent->serial) {
            KTRACE_STORE(entry->serial, 0);
        }
    }
}

size_t ktrace_buffer_size(uint32_t slots)
{
    return sizeof(struct ktrace_buffer) +
           ktrace_image.root->header.cpus *
               (sizeof(struct ktrace_ring) + sizeof(struct ktrace_handles) +
                (size_t)slots * KTRACE_BLOCK_SIZE);
}

struct ktrace_buffer *ktrace_buffer_init(void *memory, uint32_t slots, const char *instance)
{
    struct ktrace_buffer *buffer = memory;
    const struct ktrace_header *header = &ktrace_image.root->header;
    uint8_t *next = (uint8_t *)ktrace_buffer_ring(buffer, header->cpus);

    ktrace_zero(buffer, sizeof(*buffer));
    for (size_t i = 0; instance[i] != '\0'; i++) {
        buffer->info.instance[i] = instance[i];
    }
    buffer->size = ktrace_buffer_size(slots);
    buffer->cpus = header->cpus;
    for (uint32_t cpu = 0; cpu < KTRACE_CPUS(buffer->cpus); cpu++) {
        ktrace_ring_init(ktrace_buffer_ring(buffer, cpu), (struct ktrace_handles *)next, slots,
                         header->clock_zero);
        next += sizeof(struct ktrace_handles) + (size_t)slots * KTRACE_BLOCK_SIZE;
    }
    return buffer;
}
