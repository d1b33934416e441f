/* What the tracer may learn about the running code. Events call these, so they have no sites. */
#include "kernel/boot.h"
#include "kernel/string.h"
#include "kernel/vm.h"
#include "trace.h"

/* From the linker script. */
extern const uint8_t kernel_start[];
extern const uint8_t kernel_end[];

uint32_t trace_context(uintptr_t saved)
{
    const struct cpu *cpu = this_cpu();

    (void)saved;
    return (cpu->in_interrupt ? KTRACE_IN_INTERRUPT : 0) | cpu->spinlocks << 8;
}

uintptr_t trace_stack_top(uintptr_t address)
{
    const struct thread *thread = current_thread();

    return thread != NULL && thread->stack_top - address <= STACK_SIZE ? thread->stack_top : 0;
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

bool trace_read_safely(void *to, uintptr_t address, size_t size)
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
