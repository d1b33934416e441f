/* Interrupts and page faults. */
#include "entry.h"
#include "link.h"
#include "process.h"
#include "smp.h"

void irq_dispatch(enum interrupt source, uint32_t number)
{
    static const char *const names[] = {
        [INTERRUPT_TIMER] = "timer", [INTERRUPT_IPI] = "ipi", [INTERRUPT_LINK] = "virtio"};

    sched_leave_idle();
    KTRACE(irq_handler_entry, (int32_t)number, names[source]);
    if (source == INTERRUPT_TIMER) {
        sched_timer_interrupt();
    } else if (source == INTERRUPT_IPI) {
        smp_ipi_interrupt();
        sched_ipi_interrupt();
    } else {
        link_interrupt();
    }
    KTRACE(irq_handler_exit, (int32_t)number, 1);
}

bool do_page_fault(uintptr_t address, uintptr_t pc, uint32_t flags)
{
    if (flags & FAULT_USER) {
        KTRACE(page_fault_user, address, pc, flags);
    } else {
        KTRACE(page_fault_kernel, address, pc, flags);
    }
    const enum status status = handle_mm_fault(current_thread()->process->space, address, flags);
    if (status != OK && flags & FAULT_USER) {
        process_crash(status == ERR_NO_MEMORY ? "out of memory at" : "page fault at", address, pc);
    }
    return status == OK;
}
