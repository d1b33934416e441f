/* Address spaces: regions whose pages are made when they are first touched. */
#ifndef KERNEL_VM_H
#define KERNEL_VM_H

#include "abi.h"
#include "cpu.h"

#define MAX_REGIONS 48
#define MAX_REGION_SIZE 0x100000000UL
#define TABLE_ENTRIES 512
#define ENTRY_PRESENT 1UL

struct region {
    uintptr_t start;
    uintptr_t end;           /* 0 while the place is free */
    const uint8_t *contents; /* zeros follow them */
    uint32_t contents_size;
    bool writable;
    bool executable;
};

struct address_space {
    struct spinlock lock;
    uint32_t active_cpus;
    uint64_t *root;
    uintptr_t next_address; /* addresses are never reused, so an unmap races with no map */
    struct region regions[MAX_REGIONS];
};

struct address_space *vm_create(void);
void vm_destroy(struct address_space *space); /* once no CPU uses it */
void vm_switch(struct address_space *space);  /* with interrupts masked; NULL for none */

enum status vm_add_region(struct address_space *space, const struct region *region);
/* Zeroed and writable. Returns the address, or a negative enum status. */
int64_t vm_map(struct address_space *space, size_t size);
enum status vm_unmap(struct address_space *space, uintptr_t address);

/* `flags` are enum fault_flag. */
enum status handle_mm_fault(struct address_space *space, uintptr_t address, uint32_t flags);

/* These work on the running process. */
bool user_range_writable(uintptr_t address, size_t size);
bool copy_from_user(void *to, uintptr_t from, size_t size);
bool copy_to_user(uintptr_t to, const void *from, size_t size);

/* The last-level entry for an address, or NULL if a table on the way is missing. */
INLINE uint64_t *vm_find_entry(uint64_t *table, uintptr_t address)
{
    for (uint32_t shift = 39; shift > 12; shift -= 9) {
        const uint64_t entry = KTRACE_LOAD(table[(address >> shift) % TABLE_ENTRIES]);
        if (!(entry & ENTRY_PRESENT)) {
            return NULL;
        }
        table = physical_to_kernel(entry & ARCH_ENTRY_ADDRESS);
    }
    return &table[(address >> 12) % TABLE_ENTRIES];
}

#endif
