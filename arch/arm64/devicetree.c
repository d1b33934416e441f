/* Reads the flattened device tree. Every device that matters here is a child of the root or of
 * /cpus. */
#include "arm.h"
#include "kernel/boot.h"
#include "kernel/console.h"
#include "kernel/link.h"
#include "kernel/string.h"
#include "ktrace/include/text.h"

#define TREE_MAGIC 0xd00dfeedU
#define FIRST_SHARED_INTERRUPT 32U
#define CPU_ID_MASK 0xff00ffffffUL

enum tree_header_word {
    HEADER_MAGIC,
    HEADER_SIZE,
    HEADER_STRUCTURE,
    HEADER_STRINGS,
};

enum token {
    TOKEN_BEGIN_NODE = 1,
    TOKEN_END_NODE = 2,
    TOKEN_PROPERTY = 3,
    TOKEN_END = 9,
};

struct property {
    const uint32_t *cells;
    uint32_t size;
};

struct node {
    struct property compatible;
    struct property device_type;
    struct property reg;
    struct property interrupts;
};

INLINE uint32_t cell(const uint32_t *cells, size_t index)
{
    return __builtin_bswap32(cells[index]);
}

/* A number of one or two cells. */
static uint64_t number(const uint32_t *cells, uint32_t size)
{
    return size >= 8 ? (uint64_t)cell(cells, 0) << 32 | cell(cells, 1) : cell(cells, 0);
}

/* Whether a list of strings holds this one. */
static bool lists(const struct property *property, const char *text)
{
    const char *strings = (const char *)property->cells;

    for (size_t at = 0; at < property->size; at += strlen(strings + at) + 1) {
        if (ktrace_same_text(strings + at, text)) {
            return true;
        }
    }
    return false;
}

static void add_cpu(uint64_t id, struct boot_info *info)
{
    if (id == platform.cpu_ids[0]) {
        return;
    }
    if (info->cpus < MAX_CPUS) {
        platform.cpu_ids[info->cpus] = id;
    }
    info->cpus++;
}

/* The root of virt gives addresses and sizes two cells each. */
static void add_node(const struct node *node, struct boot_info *info)
{
    const uint32_t *reg = node->reg.cells;

    if (reg == NULL) {
        return;
    }
    const uint64_t address = number(reg, node->reg.size);
    if (lists(&node->device_type, "memory")) {
        for (size_t at = 0; at + 4 <= node->reg.size / 4; at += 4) {
            boot_add_range(info->memory, &info->memory_count, number(reg + at, 8),
                           number(reg + at + 2, 8));
        }
    } else if (lists(&node->device_type, "cpu")) {
        add_cpu(address, info);
    } else if (lists(&node->compatible, "virtio,mmio")) {
        if (node->interrupts.size >= 8 && link_probe(address)) {
            info->link = address;
            info->link_irq = FIRST_SHARED_INTERRUPT + cell(node->interrupts.cells, 1);
        }
    } else if (lists(&node->compatible, "arm,pl011")) {
        platform.uart = address;
    } else if (lists(&node->compatible, "arm,cortex-a15-gic") ||
               lists(&node->compatible, "arm,gic-400") || lists(&node->compatible, "arm,gic-v3")) {
        platform.gic = lists(&node->compatible, "arm,gic-v3") ? &gic_v3 : &gic_v2;
        platform.gic_distributor = address;
        platform.gic_cpu = number(reg + 4, 8);
    }
}

static void add_property(const char *name, const struct property *property, struct node *node,
                         struct boot_info *info)
{
    if (ktrace_same_text(name, "reg")) {
        node->reg = *property;
    } else if (ktrace_same_text(name, "compatible")) {
        node->compatible = *property;
    } else if (ktrace_same_text(name, "interrupts")) {
        node->interrupts = *property;
    } else if (ktrace_same_text(name, "device_type")) {
        node->device_type = *property;
    } else if (ktrace_same_text(name, "method")) {
        platform.psci_by_smc = lists(property, "smc");
    } else if (ktrace_same_text(name, "bootargs") && property->size > 0) {
        info->cmdline = (const char *)property->cells;
    } else if (ktrace_same_text(name, "linux,initrd-start")) {
        info->initrd.start = number(property->cells, property->size);
    } else if (ktrace_same_text(name, "linux,initrd-end")) {
        info->initrd.end = number(property->cells, property->size);
    }
}

void arch_read_boot_info(uintptr_t firmware, struct boot_info *info)
{
    const uint32_t *tree = physical_to_kernel(firmware);
    struct node node = {0};

    if (firmware < RAM_START || firmware >= PHYSICAL_LIMIT ||
        cell(tree, HEADER_MAGIC) != TREE_MAGIC) {
        panic("there is no device tree; boot kernel.img, not an ELF file");
    }
    const char *strings = (const char *)tree + cell(tree, HEADER_STRINGS);
    info->cmdline = "";
    info->cpus = 1;
    platform.cpu_ids[0] = READ_REGISTER("mpidr_el1") & CPU_ID_MASK;
    boot_add_range(info->reserved, &info->reserved_count, firmware, cell(tree, HEADER_SIZE));

    for (const uint32_t *at = tree + cell(tree, HEADER_STRUCTURE) / 4; cell(at, 0) != TOKEN_END;) {
        const uint32_t token = cell(at++, 0);
        if (token == TOKEN_PROPERTY) {
            const struct property property = {at + 2, cell(at, 0)};
            add_property(strings + cell(at, 1), &property, &node, info);
            at += 2 + (property.size + 3) / 4;
        } else if (token == TOKEN_BEGIN_NODE || token == TOKEN_END_NODE) {
            /* A node's properties come before its children, so either token ends them. */
            add_node(&node, info);
            node = (struct node){0};
            at += token == TOKEN_BEGIN_NODE ? strlen((const char *)at) / 4 + 1 : 0;
        }
    }
}
