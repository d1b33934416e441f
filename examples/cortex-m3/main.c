/*
 * Traces its own start, prints that trace on the UART, and then lets ktrace-ctl drive it there.
 * Built with `make STREAM=1`, it only sends: the one-way stream, with console text in between.
 */
#include "board.h"
#include "events.h"
#include "tasks.h"

#ifndef STREAM
#define STREAM 0
#endif

#define RING_BYTES 4096
#define METADATA_BYTES 1792
#define READINGS_IN_DUMP 6
#define READINGS_IN_LINE 100
#define FIRST_WRAP \
    (CLOCK_HZ / 40) /* after 25 ms rather than 3 minutes, to show that it is harmless */

KTRACE_DEFINE_EVENTS(FIRMWARE_EVENTS);

static uint64_t trace_memory[KTRACE_MEMORY_SIZE(1, RING_BYTES, METADATA_BYTES) / 8];
static struct ktrace_reader reader;
static volatile uint32_t readings;

static void uart_put(void *context, char byte)
{
    (void)context;
    while (UART->state & UART_TX_FULL) {
    }
    UART->data = (uint8_t)byte;
}

static void uart_send(const uint8_t *header, const void *payload, size_t size)
{
    for (size_t i = 0; i < KTRACE_FRAME_HEADER_SIZE; i++) {
        uart_put(NULL, (char)header[i]);
    }
    for (size_t i = 0; i < size; i++) {
        uart_put(NULL, ((const char *)payload)[i]);
    }
}

/* Measures how long after each tick it gets to run. */
static void sensor_task(void)
{
    for (;; readings++, sleep_until_tick()) {
        const uint32_t delay = SYSTICK->reload - SYSTICK->value;
        KTRACE(begin, "measure", 0);
        KTRACE(reading, readings, delay);
        KTRACE(counter, "delay", delay);
        KTRACE(end, "measure", 0);
    }
}

static void start_tracing(void)
{
    static const struct ktrace_config config = {
        .events = &ktrace_events,
        .memory = trace_memory,
        .size = sizeof(trace_memory),
        .metadata_size = METADATA_BYTES,
        .cpus = 1,
        .groups = KTRACE_GRP_ALL,
        .mode = KTRACE_CIRCULAR,
        .boot_id = 1,
        .clock_zero = ~FIRST_WRAP,
        .clock_hz = CLOCK_HZ,
    };

    TIMER->reload = UINT32_MAX;
    TIMER->value = FIRST_WRAP;
    TIMER->control = 1;
    ktrace_init(&config);
    ktrace_describe("arch cortex-m3");
}

static _Noreturn void serve_link(void)
{
    static uint8_t request[512];
    static char reply[1536];
    static struct ktrace_link link = {.parser = {.buffer = request, .capacity = sizeof(request)},
                                      .reply = {reply, 0, sizeof(reply)},
                                      .answer = ktrace_link_answer,
                                      .context = &reader,
                                      .send = uart_send};

    for (;;) {
        if (UART->state & UART_RX_FULL) {
            const uint8_t byte = (uint8_t)UART->data;
            ktrace_link_serve(&link, &byte, 1);
        }
    }
}

static _Noreturn void send_stream(void)
{
    static struct ktrace_stream stream;
    uint8_t byte;

    for (uint32_t announced = 0;;) {
        while (!(UART->state & UART_TX_FULL) && ktrace_stream_pull(&stream, &byte, 1) == 1) {
            UART->data = byte;
        }
        if (readings - announced >= READINGS_IN_LINE) {
            char line[32];
            struct ktrace_text text = {line, 0, sizeof(line)};

            announced += READINGS_IN_LINE;
            ktrace_print(&text, "%u readings\n", (unsigned)announced);
            for (size_t i = 0; i < text.size; i++) {
                uart_put(NULL, line[i]);
            }
        }
    }
}

int main(void)
{
    start_tracing();
    KTRACE(stage_begin, "uart");
    UART->divider = CLOCK_HZ / 115200;
    UART->control = 3; /* send and receive */
    KTRACE(stage_end, "uart");
    KTRACE(stage_begin, "tasks");
    tasks_start(sensor_task);
    KTRACE(stage_end, "tasks");

    if (STREAM) {
        send_stream();
    }
    while (readings < READINGS_IN_DUMP) {
    }
    ktrace_stop();
    ktrace_dump_to_console(&reader, uart_put, NULL);
    ktrace_start(KTRACE_GRP_ALL, KTRACE_CIRCULAR);
    serve_link();
}
