/* The parts of Arm's MPS2 AN385 board that this firmware uses. */
#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

#define CLOCK_HZ 25000000U

struct timer {
    uint32_t control, value, reload;
};

struct uart {
    uint32_t data, state, control, interrupts, divider;
};

struct systick {
    uint32_t control, reload, value;
};

#define TIMER ((volatile struct timer *)0x40000000)
#define UART ((volatile struct uart *)0x40004000)
#define SYSTICK ((volatile struct systick *)0xe000e010)
#define INTERRUPT_CONTROL (*(volatile uint32_t *)0xe000ed04)

#define UART_TX_FULL 1U
#define UART_RX_FULL 2U
#define PEND_SWITCH (1U << 28)

void on_reset(void);
void on_pendsv(void);
void on_systick(void);
int main(void);

#endif
