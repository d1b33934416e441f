#include "vm.h"

#include "page.h"
#include "process.h"
#include "smp.h"
#include "string.h"

#define FIRST_MAP_ADDRESS 0x100000000UL

static void *alloc_zeroed_page(void)
{
    void *page = page_alloc(1);
    return page != NULL ? memset(page, 0, PAGE_SIZE) : NULL;
}

struct address_space *vm_create(void)
{
    struct address_space *space = kmalloc(sizeof(*space));
    uint64_t *root = space != NULL ? alloc_zeroed_page() : NULL;

    if (root == NULL) {
        kfree(space, sizeof(*space));
        return NULL;
    }
    arch_init_root(root);
    space->root = root;
    space->next_address = FIRST_MAP_ADDRESS;
    return space;
}

static void free_table(uint64_t *table, size_t entries, uint32_t levels_below)
{
    for (size_t i = 0; i < entries; i++) {
        void *below = physical_to_kernel(table[i] & ARCH_ENTRY_ADDRESS);
        if (table[i] != 0 && levels_below > 0) {
            free_table(below, TABLE_ENTRIES, levels_below - 1);
        } else if (table[i] != 0) {
            page_free(below, 1);
        }
    }
    page_free(table, 1);
}

void vm_destroy(struct address_space *space)
{
    for (const struct region *region = space->regions; region < space->regions + MAX_REGIONS;
         region++) {
        if (region->end != 0) {
            KTRACE(unmap, region->start, region->end - region->start);
        }
    }
    free_table(space->root, TABLE_ENTRIES / 2, 3);
    kfree(space, sizeof(*space));
}

void vm_switch(struct address_space *space)
{
    struct cpu *cpu = this_cpu();
    struct address_space *former = cpu->space;

    if (space == former) {
        return;
    }
    if (space != NULL) {
        __atomic_fetch_or(&space->active_cpus, 1U << arch_cpu(), __ATOMIC_SEQ_CST);
    }
    arch_switch_root(space != NULL ? space->root : NULL);
    cpu->space = space;
    if (former != NULL) {
        __atomic_fetch_and(&former->active_cpus, ~(1U << arch_cpu()), __ATOMIC_SEQ_CST);
    }
    KTRACE(tlb_flush, -1, TLB_TASK_SWITCH);
}

INLINE struct region *find_region(struct address_space *space, uintptr_t address)
{
    for (struct region *region = space->regions; region < space->regions + MAX_REGIONS; region++) {
        if (address >= region->start && address < region->end) {
            return region;
        }
    }
    return NULL;
}

enum status vm_add_region(struct address_space *space, const struct region *region)
{
    const uintptr_t saved = spin_lock(&space->lock);
    struct region *place = space->regions;

    while (place < space->regions + MAX_REGIONS && place->end != 0) {
        place++;
    }
    const bool room = place < space->regions + MAX_REGIONS;
    if (room) {
        *place = *region;
        KTRACE(map, region->start, region->end - region->start);
    }
    spin_unlock(&space->lock, saved);
    return room ? OK : ERR_NO_MEMORY;
}

int64_t vm_map(struct address_space *space, size_t size)
{
    if (size == 0 || size > MAX_REGION_SIZE) {
        return ERR_INVALID_ARGS;
    }
    size = pages_for(size) * PAGE_SIZE;
    /* A page is left out after each region, to catch overruns. */
    const uintptr_t start =
        __atomic_fetch_add(&space->next_address, size + PAGE_SIZE, __ATOMIC_RELAXED);
    const struct region region = {.start = start, .end = start + size, .writable = true};
    if (region.end > USER_TOP / 2 || vm_add_region(space, &region) != OK) {
        return ERR_NO_MEMORY;
    }
    return (int64_t)start;
}

static void flush_tlb(void *initiator)
{
    const struct cpu *cpu = this_cpu();

    arch_switch_root(cpu->space != NULL ? cpu->space->root : NULL);
    KTRACE(tlb_flush, -1, cpu == initiator ? TLB_LOCAL_SHOOTDOWN : TLB_REMOTE_SHOOTDOWN);
}

/* First hides the pages, and once no TLB holds them is called again to free them. */
static void clear_entries(uint64_t *root, const struct region *region, bool free)
{
    for (uintptr_t address = region->start; address < region->end; address += PAGE_SIZE) {
        uint64_t *entry = vm_find_entry(root, address);
        if (entry == NULL) {
            address |= (TABLE_ENTRIES - 1) * PAGE_SIZE;
        } else if (*entry != 0) {
            if (free) {
                page_free(physical_to_kernel(*entry & ARCH_ENTRY_ADDRESS), 1);
            }
            KTRACE_STORE(*entry, free ? 0 : *entry & ~ENTRY_PRESENT);
        }
    }
}

enum status vm_unmap(struct address_space *space, uintptr_t address)
{
    const uintptr_t saved = spin_lock(&space->lock);
    struct region *place = find_region(space, address);
    struct region region = {0};

    if (place != NULL && place->start == address) {
        region = *place;
        place->end = 0;
    }
    spin_unlock(&space->lock, saved);
    if (region.end == 0) {
        return ERR_INVALID_ARGS;
    }
    KTRACE(unmap, region.start, region.end - region.start);
    clear_entries(space->root, &region, false);
    arch_device_fence();
    smp_call(__atomic_load_n(&space->active_cpus, __ATOMIC_SEQ_CST), flush_tlb, this_cpu());
    clear_entries(space->root, &region, true);
    return OK;
}

static uint64_t *make_entry(uint64_t *table, uintptr_t address)
{
    for (uint32_t shift = 39; shift > 12; shift -= 9) {
        uint64_t *entry = &table[(address >> shift) % TABLE_ENTRIES];
        if (*entry == 0) {
            const void *below = alloc_zeroed_page();
            if (below == NULL) {
                return NULL;
            }
            KTRACE_RELEASE(*entry, arch_table_entry(kernel_to_physical(below)));
        }
        table = physical_to_kernel(*entry & ARCH_ENTRY_ADDRESS);
    }
    return &table[(address >> 12) % TABLE_ENTRIES];
}

static enum status fill_page(uint64_t *root, const struct region *region, uintptr_t address)
{
    const size_t offset = (address & ~(PAGE_SIZE - 1)) - region->start;
    uint64_t *entry = make_entry(root, address);

    if (entry != NULL && *entry != 0) {
        return OK; /* another thread was first */
    }
    uint8_t *page = entry != NULL ? alloc_zeroed_page() : NULL;
    if (page == NULL) {
        return ERR_NO_MEMORY;
    }
    if (offset < region->contents_size) {
        const size_t left = region->contents_size - offset;
        memcpy(page, region->contents + offset, left < PAGE_SIZE ? left : PAGE_SIZE);
    }
    if (region->executable) {
        arch_sync_instructions(page, PAGE_SIZE);
    }
    KTRACE_RELEASE(*entry,
                   arch_user_entry(kernel_to_physical(page), region->writable, region->executable));
    arch_device_fence();
    return OK;
}

enum status handle_mm_fault(struct address_space *space, uintptr_t address, uint32_t flags)
{
    const uintptr_t saved = spin_lock(&space->lock);
    const struct region *region = find_region(space, address);
    enum status status = ERR_ACCESS_DENIED;

    if (region != NULL && (region->writable || !(flags & FAULT_WRITE)) &&
        (region->executable || !(flags & FAULT_EXECUTE))) {
        status = fill_page(space->root, region, address);
    }
    spin_unlock(&space->lock, saved);
    return status;
}

bool user_range_writable(uintptr_t address, size_t size)
{
    struct address_space *space = current_thread()->process->space;
    const uintptr_t saved = spin_lock(&space->lock);
    const struct region *region = find_region(space, address);
    const bool writable = region != NULL && region->writable && size <= region->end - address;

    spin_unlock(&space->lock, saved);
    return writable || size == 0;
}

INLINE bool is_user_range(uintptr_t address, size_t size)
{
    return address <= USER_TOP && size <= USER_TOP - address;
}

bool copy_from_user(void *to, uintptr_t from, size_t size)
{
    return is_user_range(from, size) && arch_copy_user(to, (const void *)from, size);
}

bool copy_to_user(uintptr_t to, const void *from, size_t size)
{
    return is_user_range(to, size) && arch_copy_user((void *)to, from, size);
}
