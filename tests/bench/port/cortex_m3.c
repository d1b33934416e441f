/* Replaces the tasks of examples/cortex-m3 with a timed loop of events. */
#include "board.h"
#include "pair.h"

#define EVENTS 100000

KTRACE_DEFINE_EVENTS(PAIR_EVENTS);

static uint64_t memory[KTRACE_MEMORY_SIZE(1, 4096, PAIR_METADATA_BYTES) / 8];
static struct ktrace_reader reader;

void on_pendsv(void)
{
}

void on_systick(void)
{
}

static void put(void *context, char byte)
{
    (void)context;
    UART->data = (uint8_t)byte;
}

static __attribute__((noinline)) uint32_t time_loop(void)
{
    const uint32_t start = TIMER->value;

    for (uint32_t i = 0; i < EVENTS; i++) {
        KTRACE(pair, i, ~i);
    }
    return start - TIMER->value;
}

int main(void)
{
    static const struct ktrace_config config = {.events = &ktrace_events,
                                                .memory = memory,
                                                .size = sizeof(memory),
                                                .metadata_size = PAIR_METADATA_BYTES,
                                                .cpus = 1,
                                                .clock_hz = CLOCK_HZ};

    UART->control = 1;
    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->control = 1;
    ktrace_init(&config);
    const uint32_t ticks_off = time_loop();
    ktrace_start(KTRACE_GRP_ALL, KTRACE_CIRCULAR);
    const uint32_t ticks_on = time_loop();
    ktrace_describe("cmdline %u", (unsigned)(ticks_on - ticks_off));
    ktrace_dump_to_console(&reader, put, NULL);
    *(volatile uint32_t *)0xe000ed0c = 0x05fa0004; /* a reset, which ends QEMU */
    return 0;
}
