/* Reads PVH's start information, and ACPI's list of CPUs and interrupt controllers. */
#include "kernel/boot.h"
#include "kernel/link.h"
#include "kernel/string.h"
#include "x86.h"

#define MEBIBYTE 0x100000UL
#define MEMORY_IS_RAM 1U
#define ACPI_HEADER_SIZE 36U
#define MADT_ENTRIES 44U
#define MADT_CPU 0U
#define MADT_IO_APIC 1U

/* microvm's virtio transports. */
#define VIRTIO_BASE 0xfeb00000UL
#define VIRTIO_STRIDE 0x200U

struct start_info {
    uint32_t magic;
    uint32_t version;
    uint32_t flags;
    uint32_t module_count;
    uint64_t modules;
    uint64_t cmdline;
    uint64_t acpi_root;
    uint64_t memory_map;
    uint32_t memory_count;
};

struct start_range {
    uint64_t address;
    uint64_t size;
    uint32_t type; /* of a memory map entry */
};

uint8_t apic_ids[MAX_CPUS];
uint64_t io_apics[2];

/* ACPI's numbers are not aligned. */
static uint64_t read_number(const uint8_t *at, size_t size)
{
    uint64_t value = 0;

    memcpy(&value, at, size);
    return value;
}

static const uint8_t *find_madt(const uint8_t *root)
{
    const size_t width = root[15] >= 2 ? 8 : 4; /* revision 2 has 64-bit addresses */
    const uint8_t *list = physical_to_kernel(read_number(root + (width == 8 ? 24 : 16), width));

    for (size_t at = ACPI_HEADER_SIZE; at < read_number(list + 4, 4); at += width) {
        const uint8_t *table = physical_to_kernel(read_number(list + at, width));
        if (memcmp(table, "APIC", 4) == 0) {
            return table;
        }
    }
    return NULL;
}

static void read_madt(const uint8_t *madt, struct boot_info *info)
{
    const uint8_t *end = madt + read_number(madt + 4, 4);

    for (const uint8_t *entry = madt + MADT_ENTRIES; entry < end && entry[1] > 0;
         entry += entry[1]) {
        if (entry[0] == MADT_CPU && entry[4] & 1 && entry[3] != apic_ids[0]) {
            if (info->cpus < MAX_CPUS) {
                apic_ids[info->cpus] = entry[3];
            }
            info->cpus++;
        } else if (entry[0] == MADT_IO_APIC) {
            io_apics[read_number(entry + 8, 4) != 0] = read_number(entry + 4, 4);
        }
    }
}

/* microvm has 24 transports on a second I/O APIC, or else 8 from pin 16 of the first. */
static void find_link(struct boot_info *info)
{
    const uint32_t count = io_apics[1] != 0 ? 24 : io_apics[0] != 0 ? 8 : 0;

    for (uint32_t i = 0; i < count; i++) {
        if (link_probe(VIRTIO_BASE + i * VIRTIO_STRIDE)) {
            info->link = VIRTIO_BASE + i * VIRTIO_STRIDE;
            info->link_irq = (io_apics[1] != 0 ? 24 : 16) + i;
        }
    }
}

void arch_read_boot_info(uintptr_t firmware, struct boot_info *info)
{
    const struct start_info *start = physical_to_kernel(firmware);
    const struct start_range *range = physical_to_kernel(start->memory_map);
    uint64_t top = 0;

    info->cmdline = start->cmdline != 0 ? physical_to_kernel(start->cmdline) : "";
    for (uint32_t i = 0; i < start->memory_count; i++, range++) {
        if (range->type == MEMORY_IS_RAM && range->address < PHYSICAL_LIMIT) {
            boot_add_range(info->memory, &info->memory_count, range->address, range->size);
            top = range->address + range->size > top ? range->address + range->size : top;
        }
    }
    /* At a reset SeaBIOS works at the top of RAM, and just under 16 MiB below it. */
    top = (top + MEBIBYTE - 1) / MEBIBYTE * MEBIBYTE;
    boot_add_range(info->reserved, &info->reserved_count, top - MEBIBYTE, MEBIBYTE);
    boot_add_range(info->reserved, &info->reserved_count, top - 17 * MEBIBYTE, MEBIBYTE);
    if (start->module_count > 0) {
        range = physical_to_kernel(start->modules);
        info->initrd = (struct range){range->address, range->address + range->size};
    }
    info->cpus = 1;
    apic_ids[0] = (uint8_t)(*apic(APIC_ID) >> 24);
    const uint8_t *madt =
        start->acpi_root != 0 ? find_madt(physical_to_kernel(start->acpi_root)) : NULL;
    if (madt != NULL) {
        read_madt(madt, info);
    }
    find_link(info);
}
