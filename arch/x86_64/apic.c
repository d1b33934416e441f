/* The local and I/O APICs: the timer, IPIs and starting CPUs; and the clock's rate, from the PIT.
 */
#include "kernel/boot.h"
#include "kernel/console.h"
#include "kernel/string.h"
#include "x86.h"

enum apic_register {
    APIC_END_OF_INTERRUPT = 0xb0,
    APIC_SPURIOUS = 0xf0,
    APIC_COMMAND = 0x300,
    APIC_DESTINATION = 0x310,
    APIC_TIMER = 0x320,
    APIC_LEGACY_PIN = 0x350,
    APIC_TIMER_START = 0x380,
    APIC_TIMER_COUNT = 0x390,
    APIC_TIMER_DIVIDER = 0x3e0,
};

#define APIC_ENABLED 0x100U
#define APIC_MASKED 0x10000U
#define APIC_DIVIDE_BY_1 0xbU
#define APIC_BUSY 0x1000U
#define APIC_INIT 0x4500U
#define APIC_START_UP 0x4600U
#define IO_APIC_PINS 24U
#define IO_APIC_LEVEL 0x8000U

#define PIT_HZ 1193182UL
#define PIT_COUNTER 0x40
#define PIT_COMMAND 0x43
#define PIT_ONE_SHOT 0x30
#define PIT_LATCH_ALL 0xc2
#define PIT_EXPIRED 0x80
#define MEASURED_PIT_TICKS 1193U /* a millisecond */
#define MEGAHERTZ 1000000UL

extern const uint8_t start_code[];
extern const uint8_t start_code_end[];
extern uintptr_t starting_stack;
extern uint64_t starting_cpu;

static uint64_t timer_hz;

INLINE volatile uint32_t *apic(enum apic_register offset)
{
    return physical_to_kernel(LOCAL_APIC + offset);
}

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

void arch_init_interrupts(void)
{
    out_byte(0x21, 0xff); /* mask both 8259s */
    out_byte(0xa1, 0xff);
    memcpy(physical_to_kernel(START_PAGE), start_code, (size_t)(start_code_end - start_code));
}

void arch_init_cpu_interrupts(void)
{
    *apic(APIC_SPURIOUS) = APIC_ENABLED | VECTOR_SPURIOUS;
    *apic(APIC_LEGACY_PIN) = APIC_MASKED;
    *apic(APIC_TIMER_DIVIDER) = APIC_DIVIDE_BY_1;
    *apic(APIC_TIMER) = VECTOR_TIMER;
}

void apic_end_of_interrupt(void)
{
    *apic(APIC_END_OF_INTERRUPT) = 0;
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

static void apic_command(uint32_t cpu, uint32_t command)
{
    const uintptr_t saved = arch_mask_interrupts();

    *apic(APIC_DESTINATION) = (uint32_t)apic_ids[cpu] << 24;
    *apic(APIC_COMMAND) = command;
    while (*apic(APIC_COMMAND) & APIC_BUSY) {
        arch_relax();
    }
    arch_restore_interrupts(saved);
}

void arch_send_ipi(uint32_t cpu)
{
    apic_command(cpu, VECTOR_IPI);
}

void arch_start_cpu(uint32_t cpu, uintptr_t stack_top)
{
    starting_stack = stack_top;
    starting_cpu = cpu;
    apic_command(cpu, APIC_INIT);
    apic_command(cpu, APIC_START_UP | START_PAGE >> 12);
}

void arch_enable_link_interrupt(uint32_t irq)
{
    volatile uint32_t *io_apic = physical_to_kernel(io_apics[irq / IO_APIC_PINS]);
    const uint32_t entry = 0x10 + 2 * (irq % IO_APIC_PINS);

    io_apic[0] = entry + 1;
    io_apic[4] = (uint32_t)apic_ids[0] << 24;
    io_apic[0] = entry;
    io_apic[4] = IO_APIC_LEVEL | VECTOR_LINK;
}
