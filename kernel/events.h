/* The kernel's events, named as in Linux where it has the same. docs/events.md lists them. */
#ifndef KERNEL_EVENTS_H
#define KERNEL_EVENTS_H

#include "arch.h"
#include "ktrace/include/ktrace.h"

/* clang-format off */
#define KERNEL_EVENTS(GROUP, EVENT) \
    EVENT(meta, initcall, initcall_start, "role=begin kind=stage label=func", (sym, func)) \
    EVENT(meta, initcall, initcall_finish, "role=end kind=stage label=func", \
          (sym, func), (s32, ret)) \
    KTRACE_LIFE_EVENTS(EVENT) \
    EVENT(meta, printk, console, "role=log label=msg", (str, msg)) \
    EVENT(memory, kmem, mm_page_alloc, "", (x32, pfn), (u32, pages)) \
    EVENT(memory, kmem, mm_page_free, "", (x32, pfn), (u32, pages)) \
    EVENT(memory, kmem, kmalloc, "", \
          (sym, call_site), (x64, ptr), (u32, bytes_req), (u32, bytes_alloc)) \
    EVENT(memory, kmem, kfree, "", (sym, call_site), (x64, ptr)) \
    KTRACE_SCHEDULER_EVENTS(EVENT) \
    EVENT(sched, sched, sched_wakeup, "role=wakeup thread=pid name=comm cpu=target_cpu", \
          (thread, woken), (u32, target_cpu)) \
    EVENT(sched, sched, sched_process_exec, "role=exec", (str, filename), (u32, pid)) \
    KTRACE_LOCK_EVENTS(EVENT) \
    EVENT(ipc, ipc, channel_write, "role=flow_out flow=flow", \
          (u64, flow), (u32, channel), (u32, bytes)) \
    EVENT(ipc, ipc, channel_read, "role=flow_in flow=flow", \
          (u64, flow), (u32, channel), (u32, bytes)) \
    KTRACE_INTERRUPT_EVENTS(EVENT) \
    EVENT(irq, ipi, ipi_raise, "", (x32, target_cpus), (literal, reason)) \
    KTRACE_SPAN_EVENTS(EVENT) \
    KTRACE_LOG_EVENTS(EVENT) \
    EVENT(arch, arch, cpu_online, "role=online", (u32, cpu)) \
    EVENT(arch, tlb, tlb_flush, "names=reason:tlb_reason", (s32, pages), (u32, reason)) \
    KTRACE_SYSCALL_EVENTS(EVENT) \
    KTRACE_FAULT_EVENTS(EVENT) \
    EVENT(vm, vm, map, "", (x64, address), (u64, bytes)) \
    EVENT(vm, vm, unmap, "", (x64, address), (u64, bytes)) \
    KTRACE_IDLE_EVENTS(EVENT)
/* clang-format on */

KTRACE_DECLARE_EVENTS(KERNEL_EVENTS);

#ifdef WITHOUT_SWITCH_CALLS
/* The benchmarks' baseline, so that all of this call counts as the cost of tracing. */
#define ktrace_switch(next, state) ((void)0)
#endif

enum tlb_reason {
    TLB_TASK_SWITCH,
    TLB_REMOTE_SHOOTDOWN,
    TLB_LOCAL_SHOOTDOWN,
};

INLINE void trace_milestone(const char *name)
{
    ktrace_describe("milestone %s %llu", name, (unsigned long long)arch_clock());
}

static __attribute__((noinline, cold, unused)) NO_SITE uintptr_t trace_unhook(uintptr_t address)
{
    ktrace_unhook_backtrace(&address, 1);
    return address;
}

/* The running function's caller, even while the graph tracer has hooked its return. */
INLINE uintptr_t trace_caller(void)
{
    extern const uint8_t ktrace_return_trampoline[];
    const uintptr_t address = (uintptr_t)__builtin_return_address(0);

    return address == (uintptr_t)ktrace_return_trampoline ? trace_unhook(address) : address;
}

#endif
