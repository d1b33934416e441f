/* What the tracer may learn about the running code. Events call these, so they have no sites. */
#include "kernel/boot.h"
#include "kernel/string.h"
#include "kernel/vm.h"
#include "trace.h"

/* From the linker script. */
extern const uint8_t kernel_start[];
extern const uint8_t kernel_end[];
extern const uint8_t tracer_text[];
extern const uint8_t tracer_text_end[];

/* The same on both architectures. */
struct frame {
    const struct frame *caller;
    uintptr_t return_address;
};

uint32_t trace_context(uintptr_t saved)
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
