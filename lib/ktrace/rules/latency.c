/*
 * The tracers irqsoff and wakeup. Each new worst case is recorded, and the buffer that ends with it
 * becomes the snapshot, where later events cannot overwrite what led up to it.
 */
#include "../core/instance.h"
#include "rule.h"

#if KTRACE_TRIGGERS

uint32_t ktrace_tracers_in_use;

static struct {
    ktrace_instances users[KTRACE_TRACER_WAKEUP + 1];
    uint64_t worst[KTRACE_MAX_INSTANCES];
    uint64_t started[KTRACE_MAX_INSTANCES]; /* what began before then was not watched whole */
    uint32_t busy;
} latency;

void ktrace_use_latency_tracers(void)
{
    ktrace_state.tracers |= 1U << KTRACE_TRACER_IRQSOFF | 1U << KTRACE_TRACER_WAKEUP;
    ktrace_describe_builtin(KTRACE_ID_IRQSOFF, "irqsoff latency:u64 since:u64 began:sym ended:sym "
                                               "role=latency value=latency since=since");
    ktrace_describe_builtin(KTRACE_ID_WAKEUP,
                            "wakeup latency:u64 since:u64 waker:u64 waker_cpu:u64 "
                            "role=latency value=latency since=since");
}

void ktrace_update_latency(ktrace_instances restarted)
{
    uint32_t in_use = 0;

    KTRACE_EACH_BIT (index, restarted) {
        latency.started[index] = ktrace_now();
        latency.worst[index] = 0;
    }
    for (uint32_t tracer = KTRACE_TRACER_IRQSOFF; tracer <= KTRACE_TRACER_WAKEUP; tracer++) {
        ktrace_instances users = 0;
        KTRACE_EACH_BIT (index, ktrace_state.buffered) {
            users |= ktrace_state.instances[index].settings.tracer == tracer ? 1U << index : 0;
        }
        KTRACE_RELEASE(latency.users[tracer], users);
        in_use |= users != 0 ? 1U << tracer : 0;
    }
    KTRACE_RELEASE(ktrace_tracers_in_use, in_use);
}

/* With interrupts masked. payload[1] is when it began; payload[0] is filled in here. */
static void latency_report(uint32_t tracer, uint32_t id, uint64_t *payload)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    const uint64_t ticks = ktrace_clock() - payload[1];
    struct ktrace_hit hit;

    KTRACE_EACH_BIT (index, KTRACE_ACQUIRE(latency.users[tracer]) & KTRACE_LOAD(ktrace_state.on) &
                                KTRACE_ACQUIRE(cpu->instances)) {
        if ((int64_t)ticks <= (int64_t)KTRACE_LOAD(latency.worst[index]) ||
            payload[1] < latency.started[index]) {
            continue;
        }
        /* New worst cases soon get rare, and two at once must not undo each other's snapshot. */
        while (KTRACE_SWAP(latency.busy, 1) != 0) {
        }
        if (ticks > latency.worst[index]) {
            latency.worst[index] = ticks;
            payload[0] = ktrace_nanoseconds(ticks);
            ktrace_hit_init(&hit, cpu, id, payload, 32);
            ktrace_write_to(1U << index, &hit);
            ktrace_take_snapshot(index);
        }
        KTRACE_RELEASE(latency.busy, 0);
    }
}

void ktrace_interrupts_masked(uintptr_t where)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();

    cpu->masked_at = where;
    cpu->masked_since = ktrace_clock();
}

void ktrace_interrupts_unmasking(uintptr_t where)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    uint64_t payload[4];

    payload[1] = cpu->masked_since;
    payload[2] = cpu->masked_at;
    payload[3] = where;
    cpu->masked_since = 0;
    if (payload[1] != 0) {
        latency_report(KTRACE_TRACER_IRQSOFF, KTRACE_ID_IRQSOFF, payload);
    }
}

void ktrace_thread_woken(struct ktrace_wakeup *wakeup)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();

    wakeup->since = ktrace_clock();
    wakeup->waker_cpu = ktrace_port_cpu();
    wakeup->waker = ktrace_running(ktrace_this_cpu())->id;
    ktrace_port_restore_interrupts(saved);
}

void ktrace_thread_running(struct ktrace_wakeup *wakeup)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    uint64_t payload[4];

    payload[1] = wakeup->since;
    payload[2] = wakeup->waker;
    payload[3] = wakeup->waker_cpu;
    wakeup->since = 0;
    latency_report(KTRACE_TRACER_WAKEUP, KTRACE_ID_WAKEUP, payload);
    ktrace_port_restore_interrupts(saved);
}

#endif
