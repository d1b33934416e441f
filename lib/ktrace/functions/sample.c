/*
 * Each instance has a period, and each CPU a time at which that instance's next sample is due. The
 * times advance by whole periods, so a timer that ticks at some other rate gives the right average.
 */
#include "sample.h"

#include "../core/dispatch.h"

#define SAMPLE_DEPTH (KTRACE_MAX_PAYLOAD / 8 < 32 ? KTRACE_MAX_PAYLOAD / 8 : 32)

ktrace_caller_walk *ktrace_sample_callers;

static struct {
    ktrace_instances wanted;
    bool described;
    uint32_t hz[KTRACE_MAX_INSTANCES];
    uint64_t due[KTRACE_MAX_CPUS][KTRACE_MAX_INSTANCES];
} sampler;

void ktrace_set_instance_rate(uint32_t instance, uint32_t hz)
{
    if (hz != 0 && !sampler.described) {
        sampler.described = true;
        ktrace_add_line("event 0x", KTRACE_ID_SAMPLE,
                        "profile profile/sample stack:stack role=sample");
    }
    KTRACE_STORE(sampler.hz[instance], hz);
    KTRACE_RELEASE(sampler.wanted, (sampler.wanted & ~(1U << instance)) | (uint32_t)(hz != 0)
                                                                              << instance);
}

int32_t ktrace_set_profile_rate(uint32_t hz)
{
    if (ktrace_image.root == NULL || hz > KTRACE_MAX_PROFILE_HZ) {
        return hz > KTRACE_MAX_PROFILE_HZ ? KTRACE_ERR_INVALID_ARGS : KTRACE_ERR_BAD_STATE;
    }
#if KTRACE_SETTINGS
    ktrace_state.instances[0].settings.profile_hz = hz;
#endif
    ktrace_set_instance_rate(0, hz);
    return KTRACE_OK;
}

bool ktrace_is_sampling(void)
{
    return KTRACE_LOAD(sampler.wanted) != 0 && !KTRACE_LOAD(ktrace_state.frozen);
}

/* Returns whether a sample is due, and if so moves `due` on. */
static bool sample_is_due(uint64_t *due, uint64_t now, uint64_t period)
{
    /* A time that is more than a period away was set at a slower rate. */
    if (*due > now && *due - now <= period) {
        return false;
    }
    /* After a pause, half a period keeps a tick of the same rate clear of the boundary. */
    *due = *due <= now && now - *due < period ? *due + period : now + period - period / 2;
    return true;
}

static void sample_write(ktrace_instances instances, uintptr_t pc, uintptr_t frame)
{
    union {
        uintptr_t addresses[SAMPLE_DEPTH];
        uint64_t words[SAMPLE_DEPTH];
    } stack;
    struct ktrace_hit hit;
    size_t depth = 1;

    if (frame != 0 && ktrace_sample_callers != NULL) {
        depth += ktrace_sample_callers(frame, stack.addresses + 1, SAMPLE_DEPTH - 1);
    }
    stack.addresses[0] = pc;
    for (size_t i = sizeof(uintptr_t) < sizeof(uint64_t) ? depth : 0; i-- > 0;) {
        stack.words[i] = stack.addresses[i];
    }
    ktrace_hit_init(&hit, ktrace_this_cpu(), KTRACE_ID_SAMPLE, stack.words, 8 * (uint32_t)depth);
    ktrace_write_to(instances, &hit);
}

uint64_t ktrace_sample(uintptr_t pc, uintptr_t frame)
{
    ktrace_instances due = 0;
    uint64_t next = KTRACE_NEVER;
    uint64_t unused = 0;

    if (!ktrace_is_sampling()) {
        return next;
    }
    const uintptr_t saved = ktrace_port_mask_interrupts();
    uint64_t *const times = sampler.due[ktrace_cpu_index()];
    const uint64_t now = ktrace_now();
    KTRACE_EACH_INSTANCE (index, KTRACE_ACQUIRE(sampler.wanted)) {
        const uint32_t hz = KTRACE_LOAD(sampler.hz[index]);

        /* While the clock's rate is not known, every tick is a sample. */
        const uint64_t period = hz != 0 ? ktrace_divide(ktrace_state.clock_hz, hz, &unused) : 0;
        due |= (uint32_t)(hz != 0 && sample_is_due(&times[index], now, period)) << index;
        next = period != 0 && times[index] < next ? times[index] : next;
    }
    if (due != 0) {
        sample_write(due, pc, frame);
    }
    ktrace_port_restore_interrupts(saved);
    return next;
}
