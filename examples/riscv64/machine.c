/* The firmware, the console, the device tree and traps. */
#include "kernel.h"

#define UART ((volatile uint8_t *)0x10000000)
#define UART_STATUS 5
#define UART_READY 0x20
#define TICK (CLOCK_HZ / 1000)
#define INTERRUPT (1UL << 63)
#define SOFTWARE_INTERRUPT 1U
#define TIMER_INTERRUPT 5U

enum sbi_extension {
    SBI_TIMER = 0x54494d45,
    SBI_IPI = 0x735049,
    SBI_HARTS = 0x48534d,
    SBI_RESET = 0x53525354,
};

void second_entry(void);

static uintptr_t first_hart;
static volatile bool panicking;
static volatile uint32_t running_cpus = 1;

/* Calls an extension's first function. */
static void sbi(enum sbi_extension extension, uintptr_t first, uintptr_t second)
{
    __asm__ volatile("mv a0, %0; mv a1, %1; li a6, 0; mv a7, %2; ecall"
                     :
                     : "r"(first), "r"(second), "r"(extension)
                     : "a0", "a1", "a6", "a7", "memory");
}

uint32_t this_cpu(void)
{
    uint32_t cpu;

    __asm__ volatile("mv %0, tp" : "=r"(cpu));
    return cpu;
}

void console_put(void *unused, char byte)
{
    (void)unused;
    while (!(UART[UART_STATUS] & UART_READY)) {
    }
    *UART = (uint8_t)byte;
}

/* Finds the property `bootargs`. The device tree's words are big-endian. */
static const char *find_command_line(const uint32_t *tree)
{
    const uint8_t *bytes = (const uint8_t *)tree;
#define WORD(at) \
    ((uint32_t)bytes[at] << 24 | bytes[(at) + 1] << 16 | bytes[(at) + 2] << 8 | bytes[(at) + 3])
    const char *names = (const char *)bytes + WORD(12);

    for (uint32_t at = WORD(8); WORD(at) != 9; at += 4) {
        if (WORD(at) == 1) { /* a node, and then its name */
            do {
                at += 4;
            } while (bytes[at + 3] != 0);
        } else if (WORD(at) == 3) { /* a property: its size, its name and its value */
            if (ktrace_same_text(names + WORD(at + 8), "bootargs")) {
                return (const char *)bytes + at + 12;
            }
            at += 8 + (WORD(at + 4) + 3) / 4 * 4;
        }
    }
    return "";
}

static void set_timer(void)
{
    uint64_t now;

    __asm__ volatile("rdtime %0" : "=r"(now));
    sbi(SBI_TIMER, now + TICK, 0);
}

static _Noreturn void idle(void)
{
    set_timer();
    __asm__ volatile("csrw sie, %0; csrsi sstatus, 2"
                     :
                     : "r"(1U << SOFTWARE_INTERRUPT | 1U << TIMER_INTERRUPT));
    for (;;) {
        __asm__ volatile("wfi");
    }
}

void start_first_cpu(uintptr_t hart, const uint32_t *device_tree)
{
    const char *command_line = find_command_line(device_tree);

    first_hart = hart;
    ktrace_start_cpu(0);
    thread_adopt_idle();
    tracing_start(command_line);
    kernel_main(command_line);
    idle();
}

void start_second_cpu(void)
{
    ktrace_start_cpu(1);
    thread_adopt_idle();
    running_cpus = 2;
    idle();
}

void wake_other_cpu(void)
{
    sbi(SBI_HARTS, first_hart ^ 1, (uintptr_t)second_entry);
}

void interrupt_other_cpu(void)
{
    sbi(SBI_IPI, 1U << (first_hart ^ this_cpu() ^ 1), 0);
}

void on_trap(uintptr_t pc, uintptr_t frame_pointer)
{
    uintptr_t cause;

    __asm__ volatile("csrr %0, scause; csrci sip, 2" : "=r"(cause));
    if (!(cause & INTERRUPT)) {
        panic("an exception");
    }
    while (panicking) {
        running_cpus = 1;
        __asm__ volatile("wfi");
    }
    ktrace_on_interrupt();
    if (cause == (INTERRUPT | TIMER_INTERRUPT)) {
        ktrace_sample(pc, frame_pointer);
        set_timer();
        on_tick();
    }
}

void power_off(void)
{
    for (;;) {
        sbi(SBI_RESET, 0, 0);
    }
}

void panic(const char *message)
{
    __asm__ volatile("csrci sstatus, 2");
    panicking = true;
    interrupt_other_cpu();
    while (running_cpus > 1) {
        __asm__ volatile(".insn i 0x0f, 0, x0, x0, 0x010"); /* pause */
    }
    ktrace_on_panic(message);
    for (;;) {
        sbi(SBI_RESET, 2, 0); /* a warm reset */
    }
}
