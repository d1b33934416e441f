/*
 * Replaces the application of examples/cortex-m3/rtos with timed rounds, of the kind that ROUND
 * names. It has its own port, which with TIME_MASKING also times how long interrupts stay masked.
 */
#include "board.h"
#include "scheduler.h"

#define ROUNDS 1000
#define RING_BYTES (160 * 1024)
#define METADATA_BYTES 3072

enum round {
    SWITCHES,
    VALUES,
    QUEUES,
    INTERRUPTS,
};

KTRACE_DEFINE_EVENTS(APP_EVENTS);

static struct QueueDefinition questions = QUEUE("questions");
static struct QueueDefinition answers = QUEUE("answers");
static uint32_t masked_at;
static uint32_t longest_masked;

uintptr_t ktrace_port_mask_interrupts(void)
{
    uintptr_t saved = 0;

    __asm__ volatile("mrs %0, primask; cpsid i" : "=r"(saved) : : "memory");
    masked_at = TIME_MASKING ? TIMER->value : masked_at;
    return saved;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    if (TIME_MASKING && masked_at - TIMER->value > longest_masked) {
        longest_masked = masked_at - TIMER->value;
    }
    __asm__ volatile("msr primask, %0" : : "r"(saved) : "memory");
}

uint32_t ktrace_port_cpu(void)
{
    return 0;
}

uint64_t ktrace_port_clock(void)
{
    return ~TIMER->value;
}

static void put(void *context, char byte)
{
    (void)context;
    UART->data = (uint8_t)byte;
}

static void put_hex(uint32_t number)
{
    for (int32_t shift = 28; shift >= 0; shift -= 4) {
        put(NULL, "0123456789abcdef"[number >> shift & 15]);
    }
    put(NULL, '\n');
}

static void answer(void)
{
    for (;;) {
        if (ROUND == QUEUES) {
            queue_take(&questions);
            queue_give(&answers);
        } else {
            task_yield();
        }
    }
}

/* Fills the unused stack with a pattern, and returns how much was used since the last call. */
static inline __attribute__((always_inline)) uint32_t mark_stack(void)
{
    volatile uint32_t *top = NULL;
    uint32_t used = 0;

    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (volatile uint32_t *at = top - STACK_WORDS / 2; at < top; *at++ = 0x5a5a5a5a) {
        used += used != 0 || *at != 0x5a5a5a5a ? sizeof(*at) : 0;
    }
    return used;
}

static void ask(void)
{
    static struct ktrace_reader reader;

    SYSTICK->control = 0;
    task_yield();
    ktrace_rewind();
    mark_stack();
    const uint32_t start = TIMER->value;
    for (uint32_t i = 0; i < ROUNDS; i++) {
        if (ROUND == SWITCHES) {
            task_yield();
        } else if (ROUND == VALUES) {
            KTRACE(sample, i * 0x9e3779b1U, i);
        } else if (ROUND == QUEUES) {
            queue_give(&questions);
            queue_take(&answers);
        } else {
            traceISR_ENTER();
            traceISR_EXIT();
        }
    }
    const uint32_t ticks = start - TIMER->value;
    put_hex(mark_stack());
    put_hex(ticks);
    put_hex(longest_masked);
    ktrace_dump_to_console(&reader, put, NULL);
    *(volatile uint32_t *)0xe000ed0c = 0x05fa0004; /* a reset, which ends QEMU */
}

int main(void)
{
    static struct task asker = {.pcTaskName = "asker"};
    static struct task answerer = {.pcTaskName = "answerer"};
    /* Past the 32 KB that the example links for: the board has more. */
    static const struct ktrace_config config = {
        .events = &ktrace_events,
        .memory = (void *)0x20010000,
        .size = KTRACE_MEMORY_SIZE(1, RING_BYTES, METADATA_BYTES),
        .metadata_size = METADATA_BYTES,
        .cpus = 1,
        .groups = KTRACE_GRP_ALL,
        .clock_hz = CLOCK_HZ};

    UART->control = 1;
    TIMER->reload = TIMER->value = UINT32_MAX;
    TIMER->control = 1;
    ktrace_init(&config);
    task_create(&asker, 1, ask);
    task_create(&answerer, 1, answer);
    scheduler_start();
    return 0;
}
