/* The APIC's timer, and its rate and the clock's, which are measured against the PIT. */
#include "kernel/boot.h"
#include "kernel/console.h"
#include "x86.h"

#define PIT_HZ 1193182UL
#define PIT_COUNTER 0x40
#define PIT_COMMAND 0x43
#define PIT_ONE_SHOT 0x30
#define PIT_LATCH_ALL 0xc2
#define PIT_EXPIRED 0x80
#define MEASURED_PIT_TICKS 1193U /* a millisecond */
#define MEGAHERTZ 1000000UL

static uint64_t timer_hz;

struct sample {
    uint64_t clock;
    uint64_t uncertainty;
    uint32_t timer;
    uint32_t pit;
    bool expired;
};

INLINE uint32_t read_pit(bool *expired)
{
    out_byte(PIT_COMMAND, PIT_LATCH_ALL);
    *expired = in_byte(PIT_COUNTER) & PIT_EXPIRED;
    const uint32_t low = in_byte(PIT_COUNTER);
    return low | (uint32_t)in_byte(PIT_COUNTER) << 8;
}

/* All three clocks just as the PIT steps: the tightest of several tries, as a host may pause us. */
static struct sample sample_clocks(void)
{
    struct sample best = {.uncertainty = UINT64_MAX};

    for (uint32_t tries = 0; tries < 8; tries++) {
        struct sample sample;
        const uint32_t former = read_pit(&sample.expired);
        do {
            sample.clock = arch_clock();
            sample.pit = read_pit(&sample.expired);
        } while (sample.pit == former && !sample.expired);
        sample.timer = *apic(APIC_TIMER_COUNT);
        sample.uncertainty = arch_clock() - sample.clock;
        best = sample.uncertainty < best.uncertainty ? sample : best;
    }
    return best;
}

INLINE uint64_t rate_of(uint64_t ticks, uint32_t pit_ticks)
{
    /* Finer than this is noise, and rounding makes QEMU's counted instructions exactly 1 GHz. */
    return (ticks * PIT_HZ / pit_ticks + MEGAHERTZ / 2) / MEGAHERTZ * MEGAHERTZ;
}

uint64_t arch_measure_clock(void)
{
    struct sample first;
    struct sample last = {.expired = true};

    arch_init_cpu_interrupts();
    /* Again if the PIT ran out, which takes a pause of 55 ms. Without a PIT, assume 1 GHz. */
    for (uint32_t tries = 0; last.expired && tries < 100; tries++) {
        *apic(APIC_TIMER_START) = UINT32_MAX;
        out_byte(PIT_COMMAND, PIT_ONE_SHOT);
        out_byte(PIT_COUNTER, 0xff);
        out_byte(PIT_COUNTER, 0xff);
        first = sample_clocks();
        while (first.pit - read_pit(&last.expired) < MEASURED_PIT_TICKS && !last.expired) {
        }
        last = sample_clocks();
    }
    *apic(APIC_TIMER_START) = 0;
    if (last.expired) {
        console_warn("the clock cannot be measured without a PIT; times assume 1 GHz");
        return timer_hz = 1000 * MEGAHERTZ;
    }
    timer_hz = rate_of(first.timer - last.timer, first.pit - last.pit);
    return rate_of(last.clock - first.clock, first.pit - last.pit);
}

void arch_set_timer(uint64_t deadline)
{
    const uint64_t now = arch_clock();
    /* At most a second at a time, which fits the counter; the scheduler then sets it again. */
    const uint64_t ticks = deadline <= now             ? 0
                           : deadline - now < clock_hz ? deadline - now
                                                       : clock_hz;

    *apic(APIC_TIMER_START) =
        deadline == UINT64_MAX ? 0 : (uint32_t)(ticks * (timer_hz / 1000) / (clock_hz / 1000) + 1);
}
