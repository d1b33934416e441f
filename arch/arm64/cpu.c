/* Traps on their way to portable code. */
#include "arm.h"

/* An entry of the vector table is four times its origin, plus its type. */
#define VECTOR_FROM_USER 8U
#define VECTOR_SYNCHRONOUS 0U
#define VECTOR_IRQ 1U

enum exception_class {
    CLASS_SYSCALL = 0x15,
    CLASS_USER_INSTRUCTION_ABORT = 0x20,
    CLASS_USER_DATA_ABORT = 0x24,
    CLASS_KERNEL_DATA_ABORT = 0x25,
};

#define SYNDROME_WRITE 0x40U
#define SYNDROME_KIND 0x3cU
#define KIND_TRANSLATION 0x04U
#define KIND_PERMISSION 0x0cU

struct trap_frame {
    union {
        struct syscall_frame syscall;
        uint64_t x[19];
    };
    uint64_t link;
    uint64_t user_stack;
    uint64_t state;
    uint64_t frame_pointer;
    uint64_t pc;
};

extern const uint8_t vectors[];
extern const uint8_t copy_failed[];
void arm_trap(struct trap_frame *frame, uint32_t vector);

void arch_init_cpu(uint32_t cpu)
{
    WRITE_REGISTER("tpidr_el1", cpu);
    WRITE_REGISTER("vbar_el1", vectors);
    __asm__ volatile("isb");
}

uintptr_t arch_new_context(uintptr_t stack_top, void (*start)(void))
{
    /* As arch_switch_context() loads them: x29, x30 and ten more. */
    uint64_t *words = (uint64_t *)stack_top - 12;

    for (size_t i = 0; i < 12; i++) {
        words[i] = i == 1 ? (uintptr_t)start : 0;
    }
    return (uintptr_t)words;
}

static __attribute__((noinline)) void handle_exception(struct trap_frame *frame, uint64_t syndrome,
                                                       bool from_user)
{
    const uint64_t exception = syndrome >> 26;
    const uint64_t kind = syndrome & SYNDROME_KIND;
    const bool execute = exception == CLASS_USER_INSTRUCTION_ABORT;

    if ((!execute && exception != CLASS_USER_DATA_ABORT && exception != CLASS_KERNEL_DATA_ABORT) ||
        (kind != KIND_TRANSLATION && kind != KIND_PERMISSION)) {
        entry_fatal_trap("exception", syndrome, frame->pc, from_user);
    }
    const uint32_t flags = (kind == KIND_PERMISSION ? FAULT_PRESENT : 0) |
                           (syndrome & SYNDROME_WRITE ? FAULT_WRITE : 0) |
                           (from_user ? FAULT_USER : 0) | (execute ? FAULT_EXECUTE : 0);
    const bool copying =
        frame->pc >= (uintptr_t)arch_copy_user && frame->pc < (uintptr_t)copy_failed;
    if (!entry_page_fault(READ_REGISTER("far_el1"), frame->pc, flags, copying)) {
        frame->pc = (uintptr_t)copy_failed;
    }
}

void arm_trap(struct trap_frame *frame, uint32_t vector)
{
    const uint64_t syndrome = READ_REGISTER("esr_el1");
    const bool from_user = vector >= VECTOR_FROM_USER;

    if (vector == VECTOR_FROM_USER + VECTOR_SYNCHRONOUS && syndrome >> 26 == CLASS_SYSCALL) {
        entry_syscall(&frame->syscall);
        return;
    }
    if (vector % 4 == VECTOR_IRQ) {
        gic_interrupt(frame->pc, frame->frame_pointer);
    } else if (vector % 4 == VECTOR_SYNCHRONOUS) {
        handle_exception(frame, syndrome, from_user);
    } else {
        entry_fatal_trap("unexpected interrupt", vector, frame->pc, false);
    }
    if (from_user) {
        entry_return_to_user();
    }
}
