/* What the library's optional parts need of this kernel. Events call these, so they have no sites.
 */
#include "trace.h"

#include "boot.h"
#include "console.h"
#include "smp.h"
#include "string.h"
#include "vm.h"

/* From the linker script. */
extern const uintptr_t function_sites[];
extern const uintptr_t function_sites_end[];
extern const uint8_t kernel_start[];
extern const uint8_t kernel_end[];
extern const uint8_t tracer_text[];
extern const uint8_t tracer_text_end[];

/* The same on both architectures. */
struct frame {
    const struct frame *caller;
    uintptr_t return_address;
};

struct rendezvous {
    const uint8_t *kinds;
    uint32_t waiting;
    bool done;
};

static uint32_t trace_context(uintptr_t saved)
{
    const struct cpu *cpu = this_cpu();

    return (arch_was_masked(saved) ? KTRACE_INTERRUPTS_OFF : 0) |
           (cpu->in_interrupt ? KTRACE_IN_INTERRUPT : 0) | cpu->spinlocks << 8;
}

size_t trace_backtrace(uintptr_t *addresses, size_t capacity)
{
    const uintptr_t top = current_thread()->stack_top;
    const struct frame *frame = __builtin_frame_address(0);
    uintptr_t found[CALL_STACK_DEPTH];
    size_t count = 0;
    size_t kept = 0;

    for (uintptr_t floor = top - STACK_SIZE;
         count < CALL_STACK_DEPTH && (uintptr_t)frame >= floor && (uintptr_t)(frame + 1) <= top;
         frame = frame->caller) {
        found[count++] = frame->return_address;
        floor = (uintptr_t)(frame + 1);
    }
    ktrace_unhook_backtrace(found, count);
    for (size_t i = 0; i < count && kept < capacity; i++) {
        if (found[i] >= (uintptr_t)tracer_text_end ||
            (found[i] >= (uintptr_t)kernel_start && found[i] < (uintptr_t)tracer_text)) {
            addresses[kept++] = found[i];
        }
    }
    return kept;
}

/* Where a byte can be read with no fault and no side effect, or NULL. */
static const uint8_t *readable(uintptr_t address)
{
    const struct address_space *space = this_cpu()->space;

    if (address < USER_TOP) {
        const uint64_t *place = space != NULL ? vm_find_entry(space->root, address) : NULL;
        const uint64_t entry = place != NULL ? KTRACE_LOAD(*place) : 0;
        return entry & ENTRY_PRESENT
                   ? physical_to_kernel((entry & ARCH_ENTRY_ADDRESS) + address % PAGE_SIZE)
                   : NULL;
    }
    bool valid = address >= (uintptr_t)kernel_start && address < (uintptr_t)kernel_end;
    const uint64_t physical = address - DIRECT_MAP;
    for (size_t i = 0; !valid && i < boot_info.memory_count; i++) {
        valid = physical >= boot_info.memory[i].start && physical < boot_info.memory[i].end &&
                physical >= KERNEL_PHYSICAL + KERNEL_SPACE && physical < PHYSICAL_LIMIT;
    }
    return valid ? (const uint8_t *)address : NULL;
}

static bool read_safely(void *to, uintptr_t address, size_t size)
{
    for (size_t done = 0; done < size;) {
        const uint8_t *from = readable(address + done);
        const size_t in_page = PAGE_SIZE - (address + done) % PAGE_SIZE;
        const size_t part = size - done < in_page ? size - done : in_page;
        if (from == NULL) {
            return false;
        }
        memcpy((uint8_t *)to + done, from, part);
        done += part;
    }
    return true;
}

static void write_sites(const uint8_t *kinds)
{
    uintptr_t aliased_page = 0;
    uint8_t *alias = NULL;

    for (size_t i = 0; function_sites + i < function_sites_end; i++) {
        const uintptr_t site = function_sites[i];
        uint8_t code[ARCH_MAX_SITE];
        const size_t size = arch_site_code(site, kinds != NULL ? kinds[i] : KTRACE_SITE_OFF, code);
        if (memcmp((const void *)site, code, size) == 0) {
            continue;
        }
        /* Functions are aligned, so a site never crosses a page. */
        if (alias == NULL || site / PAGE_SIZE != aliased_page) {
            aliased_page = site / PAGE_SIZE;
            alias = arch_alias_text(site);
        }
        memcpy(alias + site % PAGE_SIZE, code, size);
        arch_sync_instructions((const void *)site, size);
    }
    arch_alias_text(0);
}

/* Every CPU waits here, where there are no sites, while one of them writes. */
static void patch_in_rendezvous(void *argument)
{
    struct rendezvous *rendezvous = argument;

    __atomic_fetch_or(&rendezvous->waiting, 1U << arch_cpu(), __ATOMIC_ACQ_REL);
    if (arch_cpu() == 0) {
        while ((online_cpus & ~KTRACE_ACQUIRE(rendezvous->waiting)) != 0) {
            spin_wait();
        }
        write_sites(rendezvous->kinds);
        KTRACE_RELEASE(rendezvous->done, true);
    }
    while (!KTRACE_ACQUIRE(rendezvous->done)) {
        spin_wait();
    }
    arch_serialize();
}

static void patch_sites(const uint8_t *kinds)
{
    struct rendezvous rendezvous = {.kinds = kinds};

    smp_call(UINT32_MAX, patch_in_rendezvous, &rendezvous);
}

void ftrace_init(void)
{
    static const struct ktrace_inspector inspector = {trace_context, trace_backtrace};
    static struct ktrace_patcher patcher = {.patch = patch_sites, .read = read_safely};

    ktrace_use_inspector(&inspector);
    /* Compilers leave several no-ops, between which a thread could be when its site is patched. */
    patch_sites(NULL);
    arch_describe_patcher(&patcher);
    patcher.sites = function_sites;
    patcher.site_count = (size_t)(function_sites_end - function_sites);
    if (ktrace_use_patcher(&patcher) != KTRACE_OK) {
        console_warn("there is not enough memory for function tracing");
    }
}
