#include "boot.h"
#include "console.h"
#include "smp.h"
#include "trace.h"

#define BACKTRACE_DEPTH 24

bool panicking;

static void panic_print_frame(uintptr_t address)
{
    /* A call that never returns may be its function's last instruction. */
    const struct ktrace_symbol *symbol = ktrace_symbol_at(address - 1);

    if (symbol != NULL) {
        console_print("  %s+0x%x", symbol->name, (unsigned)(address - symbol->address));
    } else {
        console_print("  0x%llx", (unsigned long long)address);
    }
}

void panic(const char *format, ...)
{
    static char message[256];
    static uintptr_t frames[BACKTRACE_DEPTH];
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

    const size_t depth = trace_backtrace(frames, BACKTRACE_DEPTH);
    symbols_init(); /* in case the boot has not come that far */
    ktrace_panic(message, frames, depth);
    console_print("panic: %s", message);
    for (size_t i = 0; i < depth; i++) {
        panic_print_frame(frames[i]);
    }
    if (boot_options.dump_on_panic) {
        trace_dump();
    }
    console_print("halted");
    arch_halt();
}
