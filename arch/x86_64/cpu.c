/* Each CPU's descriptor tables, and traps on their way to portable code. */
#include "x86.h"

#define MSR_STAR 0xc0000081U
#define MSR_SYSCALL_ENTRY 0xc0000082U
#define MSR_SYSCALL_MASK 0xc0000084U
#define MSR_GS_BASE 0xc0000101U
#define SYSCALL_CLEARED_FLAGS \
    0x44700U /* alignment check, nested task, direction, interrupt, trap */
#define FIRST_TASK_SEGMENT 6U
#define STUB_SIZE 16U

struct __attribute__((packed)) task_segment {
    uint32_t unused;
    uint64_t stack;
    uint8_t more_unused[90];
    uint16_t io_map;
};

struct cpu_area {
    uint64_t index;
    uint64_t stack;
    uint64_t scratch;
    struct task_segment task;
} __attribute__((aligned(128)));

_Static_assert(offsetof(struct cpu_area, scratch) == CPU_SCRATCH, "used by entry.S");
_Static_assert(offsetof(struct cpu_area, task.stack) == CPU_TSS_STACK, "used by entry.S");

struct trap_frame {
    uint64_t registers[9];
    uint64_t vector;
    uint64_t error;
    uint64_t pc;
    uint64_t code_segment;
};

extern uint64_t gdt[];
extern const uint8_t trap_stubs[];
extern const uint8_t syscall_entry[];
extern const uint8_t copy_failed[];
void x86_trap(struct trap_frame *frame, uintptr_t frame_pointer);

static struct cpu_area areas[MAX_CPUS];
static uint64_t idt[VECTOR_COUNT][2];

static void write_msr(uint32_t msr, uint64_t value)
{
    __asm__ volatile("wrmsr" : : "c"(msr), "a"((uint32_t)value), "d"(value >> 32) : "memory");
}

void arch_init_cpu(uint32_t cpu)
{
    static const struct table_pointer idt_pointer = {sizeof(idt) - 1, idt};
    struct cpu_area *area = &areas[cpu];
    const uint64_t task = (uintptr_t)area + offsetof(struct cpu_area, task);
    const uint16_t place = (uint16_t)(FIRST_TASK_SEGMENT + 2 * cpu);

    for (size_t vector = 0; cpu == 0 && vector < VECTOR_COUNT; vector++) {
        const uint64_t stub = (uintptr_t)trap_stubs + vector * STUB_SIZE;
        idt[vector][0] = (stub & 0xffff) | KERNEL_CODE << 16 | 0x8eUL << 40 | (stub >> 16) << 48;
        idt[vector][1] = stub >> 32;
    }
    area->index = cpu;
    area->task.io_map = sizeof(area->task);
    gdt[place] =
        (sizeof(area->task) - 1) | (task & 0xffffff) << 16 | 0x89UL << 40 | (task >> 24) << 56;
    gdt[place + 1] = task >> 32;
    __asm__ volatile("lidt %0; ltr %w1" : : "m"(idt_pointer), "r"(place * 8) : "memory");
    write_msr(MSR_GS_BASE, (uintptr_t)area);
    write_msr(MSR_STAR, (uint64_t)(USER_DATA - 8) << 48 | (uint64_t)KERNEL_CODE << 32);
    write_msr(MSR_SYSCALL_ENTRY, (uintptr_t)syscall_entry);
    write_msr(MSR_SYSCALL_MASK, SYSCALL_CLEARED_FLAGS);
}

uintptr_t arch_new_context(uintptr_t stack_top, void (*start)(void))
{
    /* As arch_switch_context() pops them: six registers, then `start` as if called from nowhere. */
    uint64_t *words = (uint64_t *)stack_top - 8;

    for (size_t i = 0; i < 8; i++) {
        words[i] = i == 6 ? (uintptr_t)start : 0;
    }
    return (uintptr_t)words;
}

void x86_trap(struct trap_frame *frame, uintptr_t frame_pointer)
{
    const bool from_user = frame->code_segment & 3;

    if (frame->vector == VECTOR_PAGE_FAULT) {
        uintptr_t address = 0;
        __asm__ volatile("movq %%cr2, %0" : "=r"(address));
        const bool copying =
            frame->pc >= (uintptr_t)arch_copy_user && frame->pc < (uintptr_t)copy_failed;
        /* The error code's bits are those of enum fault_flag. */
        if (!entry_page_fault(address, frame->pc, (uint32_t)frame->error, copying)) {
            frame->pc = (uintptr_t)copy_failed;
        }
    } else if (frame->vector < VECTOR_TIMER) {
        entry_fatal_trap("exception", frame->vector, frame->pc, from_user);
    } else if (frame->vector <= VECTOR_LINK) {
        entry_interrupt((enum interrupt)(frame->vector - VECTOR_TIMER), (uint32_t)frame->vector,
                        frame->pc, frame_pointer);
        apic_end_of_interrupt();
    }
    if (from_user) {
        entry_return_to_user();
    }
}
