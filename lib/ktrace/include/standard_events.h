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

#define KTRACE_GRP_META ((uint32_t)KTRACE_GROUP_meta)
#define KTRACE_GRP_MEMORY ((uint32_t)KTRACE_GROUP_memory)
#define KTRACE_GRP_SCHED ((uint32_t)KTRACE_GROUP_sched)
#define KTRACE_GRP_CONTENTION ((uint32_t)KTRACE_GROUP_contention)
#define KTRACE_GRP_IPC ((uint32_t)KTRACE_GROUP_ipc)
#define KTRACE_GRP_IRQ ((uint32_t)KTRACE_GROUP_irq)
#define KTRACE_GRP_PROBE ((uint32_t)KTRACE_GROUP_probe)
#define KTRACE_GRP_ARCH ((uint32_t)KTRACE_GROUP_arch)
#define KTRACE_GRP_SYSCALL ((uint32_t)KTRACE_GROUP_syscall)
#define KTRACE_GRP_VM ((uint32_t)KTRACE_GROUP_vm)
#define KTRACE_GRP_RESTRICTED ((uint32_t)KTRACE_GROUP_restricted)
#define KTRACE_GRP_POWER ((uint32_t)KTRACE_GROUP_power)
#define KTRACE_GRP_ALL 0xffffffffU /* yours too */

/* Why a thread leaves its CPU: sched_switch's prev_state. */
enum ktrace_thread_state {
    KTRACE_RUNNABLE = 0,
    KTRACE_ASLEEP = 1,
    KTRACE_BLOCKED = 2,
    KTRACE_DEAD = 16,
    KTRACE_PREEMPTED = 256
};

/* Emit sched_switch as the thread that leaves, then call ktrace_set_thread(). Idle threads are 0. */
#define KTRACE_THREAD_EVENTS(EVENT) \
    EVENT(sched, sched, sched_switch, \
          "role=switch next=next_pid next_name=next_comm state=prev_state " \
          "next_priority=next_prio", \
          (comm, prev_comm), (u64, prev_pid), (s32, prev_prio), (u32, prev_state), \
          (comm, next_comm), (u64, next_pid), (s32, next_prio)) \
    EVENT(sched, sched, sched_waking, "role=waking thread=pid name=comm cpu=target_cpu", \
          (comm, comm), (u64, pid), (s32, prio), (u32, target_cpu)) \
    EVENT(meta, task, task_rename, "role=rename thread=pid name=newcomm", \
          (u64, pid), (comm, oldcomm), (comm, newcomm))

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

#define KTRACE_STANDARD_EVENTS(EVENT) \
    KTRACE_THREAD_EVENTS(EVENT) KTRACE_INTERRUPT_EVENTS(EVENT) KTRACE_STAGE_EVENTS(EVENT) \
    KTRACE_SPAN_EVENTS(EVENT)
/* clang-format on */

#endif
