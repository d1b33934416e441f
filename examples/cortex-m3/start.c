#include "board.h"

extern uint32_t data_image[], data_start[], data_end[], bss_end[], stack_top[];

void on_reset(void)
{
    const uint32_t *from = data_image;

    for (volatile uint32_t *to = data_start; to < bss_end; to++) {
        *to = to < data_end ? *from++ : 0;
    }
    main();
}

__attribute__((section(".vectors"), used)) static const struct {
    const uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_top, {[0] = on_reset, [13] = on_pendsv, [14] = on_systick}};
