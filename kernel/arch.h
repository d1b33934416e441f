/*
 * All that differs between architectures. Each supplies arch_inline.h, with:
 *   KERNEL_PHYSICAL, struct syscall_frame {number, arguments[5]}
 *   arch_unmask_interrupts(), arch_cpu_index(), arch_wait_for_interrupt(), arch_here()
 *   arch_table_entry(), arch_user_entry(), ARCH_ENTRY_ADDRESS, arch_device_fence()
 * The library's pack for the architecture has the rest of masking, and the clock.
 */
#ifndef KERNEL_ARCH_H
#define KERNEL_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For what must never become a function with a site. */
#define INLINE static inline __attribute__((always_inline))

/* For the bottom of a thread's stack, which never returns and would stay open in call graphs. */
#define NO_SITE __attribute__((patchable_function_entry(0, 0)))

#define MAX_CPUS 8
#define DIRECT_MAP 0xffff800000000000UL
#define PHYSICAL_LIMIT 0x100000000UL /* RAM above this is left alone */
#define KERNEL_SPACE 0x200000UL      /* the image's room; the recovery area follows it */
#define RECOVERY_AREA_SIZE 0x80000UL
#define USER_TOP 0x00007f0000000000UL

#include "arch_inline.h"

#define KTRACE_CPU() arch_cpu_index()
#include "ktrace_arch.h"

#define ARCH_NAME KTRACE_ARCH
#define arch_mask_interrupts ktrace_arch_mask_interrupts
#define arch_restore_interrupts ktrace_arch_restore_interrupts
#define arch_was_masked ktrace_arch_was_masked
#define arch_clock() ((uint64_t)ktrace_arch_clock())
#define arch_relax ktrace_arch_relax

INLINE uint32_t arch_cpu(void)
{
    return (uint32_t)arch_cpu_index();
}

INLINE void *physical_to_kernel(uint64_t address)
{
    return (void *)(address + DIRECT_MAP);
}

/* Only for memory from the page allocator. */
INLINE uint64_t kernel_to_physical(const volatile void *pointer)
{
    return (uintptr_t)pointer - DIRECT_MAP;
}

#define MAX_RANGES 16

struct range {
    uint64_t start;
    uint64_t end;
};

struct boot_info {
    struct range memory[MAX_RANGES];
    struct range reserved[MAX_RANGES];
    size_t memory_count;
    size_t reserved_count;
    struct range initrd;
    const char *cmdline;
    uint32_t cpus; /* may be more than MAX_CPUS */
    uint64_t link; /* physical address of the link's virtio-mmio device, or 0 */
    uint32_t link_irq;
};

/* ---- Boot ---- */
void arch_read_boot_info(uintptr_t firmware, struct boot_info *info);
uint64_t arch_measure_clock(void); /* ticks per second */
void arch_init_interrupts(void);   /* once, on the boot CPU */
void arch_init_cpu(uint32_t cpu);  /* traps and the CPU number: before anything else on each CPU */
void arch_init_cpu_interrupts(void);
void arch_start_cpu(uint32_t cpu, uintptr_t stack_top); /* it calls entry_start_cpu() */

/* ---- Devices ---- */
void arch_console_put(char character);
void arch_set_timer(uint64_t deadline); /* on this CPU; UINT64_MAX for never */
void arch_send_ipi(uint32_t cpu);
void arch_enable_link_interrupt(uint32_t irq); /* routed to CPU 0 */
_Noreturn void arch_power_off(void);
_Noreturn void arch_reset(void);
_Noreturn void arch_halt(void);

/* ---- Address spaces: four levels of 512 entries, with bit 0 for present ---- */
void arch_init_root(uint64_t *root);
void arch_switch_root(const uint64_t *root); /* NULL for none; flushes this CPU's user TLB */
void arch_sync_instructions(const void *memory, size_t size);
/* Maps the page of a text address writable elsewhere, or with 0 takes that away. */
uint8_t *arch_alias_text(uintptr_t address);
bool arch_copy_user(void *to, const void *from, size_t size); /* false on a fault */

/* ---- Threads ---- */
uintptr_t arch_new_context(uintptr_t stack_top, void (*start)(void));
void arch_switch_context(uintptr_t *from, uintptr_t to, uintptr_t to_stack_top);
_Noreturn void arch_enter_user(uintptr_t entry, uintptr_t stack, uintptr_t first, uintptr_t second,
                               uintptr_t kernel_stack_top);

/* ---- What the architecture calls, with interrupts masked ---- */
enum interrupt {
    INTERRUPT_TIMER,
    INTERRUPT_IPI,
    INTERRUPT_LINK,
};

enum fault_flag {
    FAULT_PRESENT = 1U << 0,
    FAULT_WRITE = 1U << 1,
    FAULT_USER = 1U << 2,
    FAULT_EXECUTE = 1U << 4,
};

_Noreturn void kernel_main(uint64_t first_tick, uintptr_t firmware);
_Noreturn void entry_start_cpu(uint32_t cpu);
void entry_syscall(struct syscall_frame *frame); /* leaves the result in the first argument */
/* The last two are those of the interrupted code. */
void entry_interrupt(enum interrupt source, uint32_t number, uintptr_t pc, uintptr_t frame_pointer);
/* `flags` are enum fault_flag. False if a copy from or to user memory must fail. */
bool entry_page_fault(uintptr_t address, uintptr_t pc, uint32_t flags, bool copying);
_Noreturn void entry_fatal_trap(const char *what, uint64_t code, uintptr_t pc, bool from_user);
void entry_return_to_user(void);

#endif
