/* Ends the trace with a panic's message and backtrace, and prints them. */
#include "kernel/boot.h"
#include "kernel/console.h"
#include "trace.h"

#define BACKTRACE_DEPTH 24

static void print_frame(uintptr_t address)
{
    /* A call that never returns may be its function's last instruction. */
    const struct ktrace_symbol *symbol = ktrace_symbol_at(address - 1);

    if (symbol != NULL) {
        console_print("  %s+0x%x", symbol->name, (unsigned)(address - symbol->address));
    } else {
        console_print("  0x%llx", (unsigned long long)address);
    }
}

void trace_panic(const char *message)
{
    static uintptr_t frames[BACKTRACE_DEPTH];
    const size_t depth = trace_backtrace(frames, BACKTRACE_DEPTH);

    symbols_init(); /* in case the boot has not come that far */
    ktrace_panic(message, frames, depth);
    console_print("panic: %s", message);
    for (size_t i = 0; i < depth; i++) {
        print_frame(frames[i]);
    }
    if (boot_options.switches.dump_on_panic) {
        trace_dump();
    }
}
