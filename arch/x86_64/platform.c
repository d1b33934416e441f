/* The serial port and the power switch of microvm, pc and q35. */
#include "x86.h"

#define SERIAL_DATA 0x3f8
#define SERIAL_INTERRUPTS 0x3f9
#define SERIAL_FORMAT 0x3fb
#define SERIAL_MODEM 0x3fc
#define SERIAL_STATUS 0x3fd
#define SERIAL_READY 0x20

#define MICROVM_SLEEP_CONTROL 0xfea00200UL
#define MICROVM_POWER_OFF 0x34
#define PC_POWER_CONTROL 0x604
#define PC_POWER_OFF 0x2000

/* 115200 baud, 8 bits, no parity. */
void serial_init(void)
{
    out_byte(SERIAL_FORMAT, 0x80); /* the first two ports are now the divisor */
    out_byte(SERIAL_DATA, 1);
    out_byte(SERIAL_INTERRUPTS, 0);
    out_byte(SERIAL_FORMAT, 0x03);
    out_byte(SERIAL_INTERRUPTS, 0);
    out_byte(SERIAL_MODEM, 0x03); /* DTR and RTS */
}

void arch_console_put(char character)
{
    while (!(in_byte(SERIAL_STATUS) & SERIAL_READY)) {
    }
    out_byte(SERIAL_DATA, (uint8_t)character);
}

void arch_halt(void)
{
    for (;;) {
        __asm__ volatile("cli; hlt");
    }
}

void arch_power_off(void)
{
    /* Each machine ignores the other's switch. */
    *(volatile uint8_t *)physical_to_kernel(MICROVM_SLEEP_CONTROL) = MICROVM_POWER_OFF;
    __asm__ volatile("outw %0, %1"
                     :
                     : "a"((uint16_t)PC_POWER_OFF), "d"((uint16_t)PC_POWER_CONTROL));
    arch_halt();
}

void arch_reset(void)
{
    static const struct table_pointer no_table = {0, NULL};

    /* A triple fault: microvm has no reset port. */
    __asm__ volatile("cli; lidt %0; int3" : : "m"(no_table));
    arch_halt();
}
