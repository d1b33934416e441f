/* Where traps reach portable code. This file has no function sites. */
#include "entry.h"

#include "console.h"
#include "process.h"
#include "smp.h"

void entry_start_cpu(uint32_t cpu)
{
    /* Before the first function with a site. */
    arch_init_cpu(cpu);
    ktrace_start_cpu(cpu);
    ktrace_set_call_stack(&cpus[cpu].idle->calls);
    smp_secondary_main(cpu);
}

INLINE bool work_before_user(void)
{
    return __builtin_expect(KTRACE_LOAD(this_cpu()->reschedule) || current_thread()->killed, 0);
}

void entry_return_to_user(void)
{
    while (work_before_user()) {
        arch_unmask_interrupts();
        if (current_thread()->killed) {
            process_exit_thread();
        }
        sched_yield(KTRACE_PREEMPTED);
        arch_mask_interrupts();
    }
}

void entry_syscall(struct syscall_frame *frame)
{
    arch_unmask_interrupts();
    syscall_dispatch(frame);
    arch_mask_interrupts();
    if (work_before_user()) {
        entry_return_to_user();
    }
}

void entry_interrupt(enum interrupt source, uint32_t number, uintptr_t pc, uintptr_t frame_pointer)
{
    struct cpu *cpu = this_cpu();

    interrupts_now_masked();
    cpu->in_interrupt = true;
    if (source == INTERRUPT_TIMER && cpu->sample_due != NEVER) {
        cpu->sample_due = ktrace_sample(pc, frame_pointer);
    }
    irq_dispatch(source, number);
    cpu->in_interrupt = false;
    interrupts_soon_unmasked();
}

bool entry_page_fault(uintptr_t address, uintptr_t pc, uint32_t flags, bool copying)
{
    if (!(flags & FAULT_USER) && !(copying && address < USER_TOP)) {
        panic("page fault at 0x%llx, pc 0x%llx", (unsigned long long)address,
              (unsigned long long)pc);
    }
    /* User memory is copied only with interrupts unmasked. */
    arch_unmask_interrupts();
    const bool handled = do_page_fault(address, pc, flags);
    arch_mask_interrupts();
    return handled;
}

void entry_fatal_trap(const char *what, uint64_t code, uintptr_t pc, bool from_user)
{
    if (!from_user) {
        panic("%s 0x%llx, pc 0x%llx", what, (unsigned long long)code, (unsigned long long)pc);
    }
    arch_unmask_interrupts();
    process_crash(what, code, pc);
}
