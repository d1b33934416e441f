/*
 * A priority inversion. Five times a second, the least urgent task holds the bus for 15 ms, just as
 * the most urgent one needs it. The idle task sends the trace on the UART.
 */
#include "board.h"
#include "scheduler.h"

#define PERIOD (TICK_HZ / 5)
#define ROUNDS 20
#define METADATA_BYTES 3072

KTRACE_DEFINE_EVENTS(APP_EVENTS);

static uint64_t trace_memory[KTRACE_MEMORY_SIZE(1, 4096, METADATA_BYTES) / 8];
static struct QueueDefinition bus = MUTEX("spi_bus");
static struct QueueDefinition samples = QUEUE("samples");

static void work(uint32_t milliseconds)
{
    for (const uint32_t start = TIMER->value;
         start - TIMER->value < milliseconds * (CLOCK_HZ / 1000);) {
    }
}

static void uart_put(uint8_t byte)
{
    while (UART->state & UART_TX_FULL) {
    }
    UART->data = byte;
}

static void log_to_flash(void)
{
    for (uint32_t tick = PERIOD;; tick += PERIOD) {
        task_sleep_until(tick);
        queue_take(&bus);
        work(15);
        queue_give(&bus);
    }
}

static void filter_samples(void)
{
    for (;;) {
        queue_take(&samples);
        work(10);
    }
}

static void control_motor(void)
{
    for (uint32_t round = 1;; round++) {
        task_sleep_until(round * PERIOD + 1);
        queue_give(&samples);
        queue_take(&bus);
        KTRACE(sample, SYSTICK->value, round);
        queue_give(&bus);
        for (const char *text = "20 rounds\n"; round == ROUNDS && *text != '\0'; text++) {
            uart_put((uint8_t)*text);
        }
    }
}

int main(void)
{
    static const struct ktrace_config config = {
        .events = &ktrace_events,
        .memory = trace_memory,
        .size = sizeof(trace_memory),
        .metadata_size = METADATA_BYTES,
        .cpus = 1,
        .groups = KTRACE_GRP_ALL,
        .mode = KTRACE_CIRCULAR,
        .clock_hz = CLOCK_HZ,
    };
    static struct task logger = {.pcTaskName = "logger"};
    static struct task filter = {.pcTaskName = "filter"};
    static struct task control = {.pcTaskName = "control"};
    static struct ktrace_stream stream;

    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->control = 1;
    UART->divider = CLOCK_HZ / 115200;
    UART->control = 1;
    ktrace_init(&config);
    ktrace_describe("name irq 15 SysTick");
    task_create(&logger, 1, log_to_flash);
    task_create(&filter, 2, filter_samples);
    task_create(&control, 3, control_motor);
    scheduler_start();
    for (uint8_t byte = 0;;) {
        if (ktrace_stream_pull(&stream, &byte, 1) == 1) {
            uart_put(byte);
        }
    }
}
