/*
 * The standard groups, with Zircon's bits, and ready-made events. Name these lists inside your own
 * to get the schedule, interrupts, boot stages, spans and counters in every view.
 */
#ifndef KTRACE_STANDARD_EVENTS_H
#define KTRACE_STANDARD_EVENTS_H

#include "internal/events.h"

/* clang-format off */
#define KTRACE_STANDARD_GROUPS(GROUP) \
    GROUP(meta, 0x001) GROUP(memory, 0x002) GROUP(sched, 0x004) GROUP(contention, 0x008) \
    GROUP(ipc, 0x010) GROUP(irq, 0x020) GROUP(probe, 0x040) GROUP(arch, 0x080) \
    GROUP(syscall, 0x100) GROUP(vm, 0x200) GROUP(restricted, 0x400) GROUP(power, 0x800)

enum { KTRACE_STANDARD_GROUPS(KTRACE_GROUP_MASK) KTRACE_STANDARD_GROUPS_MASK = 0xfff };

#define KTRACE_GRP_META ((ktrace_u32)KTRACE_GROUP_meta)
#define KTRACE_GRP_MEMORY ((ktrace_u32)KTRACE_GROUP_memory)
#define KTRACE_GRP_SCHED ((ktrace_u32)KTRACE_GROUP_sched)
#define KTRACE_GRP_CONTENTION ((ktrace_u32)KTRACE_GROUP_contention)
#define KTRACE_GRP_IPC ((ktrace_u32)KTRACE_GROUP_ipc)
#define KTRACE_GRP_IRQ ((ktrace_u32)KTRACE_GROUP_irq)
#define KTRACE_GRP_PROBE ((ktrace_u32)KTRACE_GROUP_probe)
#define KTRACE_GRP_ARCH ((ktrace_u32)KTRACE_GROUP_arch)
#define KTRACE_GRP_SYSCALL ((ktrace_u32)KTRACE_GROUP_syscall)
#define KTRACE_GRP_VM ((ktrace_u32)KTRACE_GROUP_vm)
#define KTRACE_GRP_RESTRICTED ((ktrace_u32)KTRACE_GROUP_restricted)
#define KTRACE_GRP_POWER ((ktrace_u32)KTRACE_GROUP_power)
#define KTRACE_GRP_ALL 0xffffffffU /* yours too */

/* Why a thread leaves its CPU: sched_switch's prev_state. */
enum ktrace_thread_state {
    KTRACE_RUNNABLE = 0,
    KTRACE_ASLEEP = 1,
    KTRACE_BLOCKED = 2,
    KTRACE_DEAD = 16,
    KTRACE_PREEMPTED = 256
};

#define KTRACE_SWITCH_ROLE \
    "role=switch next=next_pid next_name=next_comm state=prev_state next_priority=next_prio"
#define KTRACE_WAKING_ROLE "role=waking thread=pid name=comm cpu=target_cpu"
#define KTRACE_RENAME_EVENTS(EVENT) \
    EVENT(meta, task, task_rename, "role=rename thread=pid name=newcomm", \
          (u64, pid), (comm, oldcomm), (comm, newcomm))

/* Emit sched_switch as the thread that leaves, then call ktrace_set_thread(). Idle threads are 0. */
#define KTRACE_THREAD_EVENTS(EVENT) \
    EVENT(sched, sched, sched_switch, KTRACE_SWITCH_ROLE, \
          (switching, prev_comm), (u64, prev_pid), (s32, prev_prio), (u32, prev_state), \
          (switching, next_comm), (u64, next_pid), (s32, next_prio)) \
    EVENT(sched, sched, sched_waking, KTRACE_WAKING_ROLE, \
          (comm, comm), (u64, pid), (s32, prio), (u32, target_cpu)) \
    KTRACE_RENAME_EVENTS(EVENT)

#define KTRACE_INTERRUPT_EVENTS(EVENT) \
    EVENT(irq, irq, irq_handler_entry, "role=begin kind=interrupt label=name", \
          (s32, irq), (str, name)) \
    EVENT(irq, irq, irq_handler_exit, "role=end kind=interrupt", (s32, irq), (s32, ret))

/* Stages by name, which needs no symbols. */
#define KTRACE_STAGE_EVENTS(EVENT) \
    EVENT(meta, boot, stage_begin, "role=begin kind=stage label=name", (str, name)) \
    EVENT(meta, boot, stage_end, "role=end kind=stage label=name", (str, name))

#define KTRACE_SPAN_EVENTS(EVENT) \
    EVENT(probe, user, begin, "role=begin label=name", (str, name), (s64, value)) \
    EVENT(probe, user, end, "role=end label=name", (str, name), (s64, value)) \
    EVENT(probe, user, mark, "role=instant label=name", (str, name), (s64, value)) \
    EVENT(probe, user, counter, "role=counter label=name value=value", (str, name), (s64, value))

/* For KTRACE_LOG(). */
#define KTRACE_LOG_EVENTS(EVENT) \
    KTRACE_EVENT_AS(EVENT, ktrace_log, probe, log, message, "role=log label=msg", (format, msg))

#define KTRACE_STANDARD_EVENTS(EVENT) \
    KTRACE_THREAD_EVENTS(EVENT) KTRACE_INTERRUPT_EVENTS(EVENT) KTRACE_STAGE_EVENTS(EVENT) \
    KTRACE_SPAN_EVENTS(EVENT) KTRACE_LOG_EVENTS(EVENT)

/* ---- The lists below are not in KTRACE_STANDARD_EVENTS: name the ones that you emit. ---- */

/*
 * In place of KTRACE_THREAD_EVENTS, for a kernel that keeps a struct ktrace_thread for each thread
 * and calls ktrace_switch(). The trace is the same, but a wake-up takes 9 bytes rather than 36.
 */
#define KTRACE_SCHEDULER_EVENTS(EVENT) \
    EVENT(sched, sched, sched_switch, KTRACE_SWITCH_ROLE, \
          (switching, prev_comm), (u64, prev_pid), (s32, prev_prio), (u32, prev_state), \
          (comm, next_comm), (u64, next_pid), (s32, next_prio)) \
    EVENT(sched, sched, sched_waking, KTRACE_WAKING_ROLE, (thread, woken), (u32, target_cpu)) \
    KTRACE_RENAME_EVENTS(EVENT)

/* Name each number once, with ktrace_name_syscall(). */
#define KTRACE_SYSCALL_EVENTS(EVENT) \
    EVENT(syscall, raw_syscalls, sys_enter, "role=begin kind=syscall label=id names=id:syscall", \
          (u64, id)) \
    EVENT(syscall, raw_syscalls, sys_exit, "role=end kind=syscall label=id names=id:syscall", \
          (u64, id), (s64, ret))

/*
 * Emit the first two around a wait for a lock. `owner` is the holder's thread id, or
 * KTRACE_NO_THREAD; `ret` is 0 if the lock was taken. The other two are optional, and give the
 * length of each hold. A lock with an empty name is shown by its address, or its symbol.
 */
#define KTRACE_LOCK_EVENTS(EVENT) \
    EVENT(contention, lock, contention_begin, \
          "role=begin kind=lock label=name id=lock_addr owner=owner", \
          (x64, lock_addr), (u64, owner), (str, name)) \
    EVENT(contention, lock, contention_end, "role=end kind=lock result=ret", \
          (x64, lock_addr), (s32, ret)) \
    EVENT(contention, lock, lock_acquired, "role=begin kind=hold label=name id=lock_addr", \
          (x64, lock_addr), (str, name)) \
    EVENT(contention, lock, lock_release, "role=end kind=hold id=lock_addr", (x64, lock_addr))

/* Says what the running thread is about to sleep on, where that is not a lock. */
#define KTRACE_WAIT_EVENTS(EVENT) \
    EVENT(sched, sched, sched_wait, "role=block label=on", (str, on))

/* Any thread may emit these for any other. `tgid` is the process, or 0. */
#define KTRACE_LIFE_EVENTS(EVENT) \
    EVENT(meta, task, task_newtask, "role=new_thread thread=pid name=comm process=tgid", \
          (u64, pid), (u64, tgid), (comm, comm)) \
    EVENT(sched, sched, sched_process_exit, "role=exit thread=pid", \
          (comm, comm), (u64, pid), (s32, prio))

#define KTRACE_FAULT_EVENTS(EVENT) \
    EVENT(vm, exceptions, page_fault_user, "role=fault address=address", \
          (x64, address), (x64, ip), (x32, error_code)) \
    EVENT(vm, exceptions, page_fault_kernel, "role=fault address=address", \
          (x64, address), (sym, ip), (x32, error_code))

/* `state` is how deep the CPU sleeps, or KTRACE_IDLE_EXIT. */
#define KTRACE_IDLE_EVENTS(EVENT) \
    EVENT(power, power, cpu_idle, "role=idle value=state", (u32, state), (u32, cpu_id))

/* The last two go around the callback. */
#define KTRACE_TIMER_EVENTS(EVENT) \
    EVENT(irq, timer, timer_start, "", (x64, timer), (u64, timeout), (str, name)) \
    EVENT(irq, timer, timer_cancel, "", (x64, timer)) \
    EVENT(irq, timer, timer_expire_entry, "role=begin kind=timer label=name", \
          (x64, timer), (str, name)) \
    EVENT(irq, timer, timer_expire_exit, "role=end kind=timer", (x64, timer))

/* Any thread or interrupt may end a request. No two that are under way may share an id. */
#define KTRACE_REQUEST_EVENTS(EVENT) \
    EVENT(ipc, request, request_begin, "role=begin kind=request label=name id=id", \
          (u64, id), (str, name)) \
    EVENT(ipc, request, request_end, "role=end kind=request id=id", (u64, id), (s64, ret))

/* The two ends of a message, which viewers join with an arrow. */
#define KTRACE_MESSAGE_EVENTS(EVENT) \
    EVENT(ipc, ipc, message_send, "role=flow_out flow=id", (u64, id)) \
    EVENT(ipc, ipc, message_receive, "role=flow_in flow=id", (u64, id))
/* clang-format on */

#define KTRACE_NO_THREAD __UINT64_MAX__
#define KTRACE_IDLE_EXIT __UINT32_MAX__

/* These two are control calls. */
#define ktrace_name_syscall(number, name) \
    ktrace_describe("name syscall %u %s", (unsigned)(number), name)

/*
 * Call it for each idle thread whose id is not 0, or with KTRACE_NO_THREAD if there is none. Thread
 * 0 is then a thread like any other.
 */
#define ktrace_declare_idle_thread(id) \
    ktrace_describe("idle_thread 0x%llx", (unsigned long long)(id))

#endif
