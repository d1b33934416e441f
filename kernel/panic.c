#include "console.h"
#include "smp.h"

bool panicking;
void (*on_panic)(const char *message);

void panic(const char *format, ...)
{
    static char message[256];
    struct ktrace_text text = {message, 0, sizeof(message)};
    va_list arguments;

    arch_mask_interrupts();
    if (__atomic_exchange_n(&panicking, true, __ATOMIC_SEQ_CST)) {
        smp_stop_self();
    }
    smp_stop_others();
    va_start(arguments, format);
    ktrace_vprint(&text, format, arguments);
    va_end(arguments);
    on_panic(message);
    console_print("halted");
    arch_halt();
}
