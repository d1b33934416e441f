/* Reads the loader's information, and ACPI's list of CPUs and interrupt controllers. */
#include "kernel/boot.h"
#include "kernel/link.h"
#include "kernel/string.h"
#include "x86.h"

#define PVH_MAGIC 0x336ec578U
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
    const uint64_t list_address = read_number(root + (width == 8 ? 24 : 16), width);
    const uint8_t *list = physical_to_kernel(list_address);

    for (size_t at = ACPI_HEADER_SIZE;
         list_address < PHYSICAL_LIMIT && at < read_number(list + 4, 4); at += width) {
        const uint64_t table = read_number(list + at, width);
        if (table < PHYSICAL_LIMIT && memcmp(physical_to_kernel(table), "APIC", 4) == 0) {
            return physical_to_kernel(table);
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

/* UEFI's map has many small neighbours, which are joined. */
void firmware_add_memory(const struct firmware_range *range, struct boot_info *info)
{
    if (range->type != MEMORY_IS_RAM || range->address >= PHYSICAL_LIMIT) {
        return;
    }
    if (info->memory_count > 0 && info->memory[info->memory_count - 1].end == range->address) {
        info->memory[info->memory_count - 1].end += range->size;
    } else {
        boot_add_range(info->memory, &info->memory_count, range->address, range->size);
    }
}

/* Returns ACPI's root pointer, or NULL. */
static const uint8_t *read_pvh(const struct start_info *start, struct boot_info *info)
{
    const struct firmware_range *range = physical_to_kernel(start->memory_map);
    uint64_t top = 0;

    info->cmdline = start->cmdline != 0 ? physical_to_kernel(start->cmdline) : "";
    for (uint32_t i = 0; i < start->memory_count; i++) {
        firmware_add_memory(&range[i], info);
    }
    for (size_t i = 0; i < info->memory_count; i++) {
        top = info->memory[i].end > top ? info->memory[i].end : top;
    }
    /* At a reset SeaBIOS works at the top of RAM, and just under 16 MiB below it. */
    top = (top + MEBIBYTE - 1) / MEBIBYTE * MEBIBYTE;
    boot_add_range(info->reserved, &info->reserved_count, top - MEBIBYTE, MEBIBYTE);
    boot_add_range(info->reserved, &info->reserved_count, top - 17 * MEBIBYTE, MEBIBYTE);
    if (start->module_count > 0) {
        range = physical_to_kernel(start->modules);
        info->initrd = (struct range){range->address, range->address + range->size};
    }
    return start->acpi_root != 0 ? physical_to_kernel(start->acpi_root) : NULL;
}

void arch_read_boot_info(uintptr_t firmware, struct boot_info *info)
{
    const struct start_info *start = physical_to_kernel(firmware);
    const bool by_pvh = start->magic == PVH_MAGIC;

    if (!by_pvh) {
        serial_init();
    }
    info->cmdline = "";
    const uint8_t *acpi_root =
        by_pvh ? read_pvh(start, info) : multiboot_read(physical_to_kernel(firmware), info);
    const uint8_t *madt = acpi_root != NULL ? find_madt(acpi_root) : NULL;
    apic_use_memory_interface();
    info->cpus = 1;
    apic_ids[0] = (uint8_t)(*apic(APIC_ID) >> 24);
    if (madt != NULL) {
        read_madt(madt, info);
    }
    /* On a real PC, some other device may be at those addresses. */
    if (by_pvh) {
        find_link(info);
    }
}
