/*
 * Function tracing and probes by patching (KTRACE_FUNCTIONS; 64-bit little-endian targets).
 *
 * Each traceable function starts with a *site*, a no-op that your hook turns into a call of one of
 * three trampolines. A trampoline saves the argument registers and calls the handler of its kind.
 * To see a return, a handler swaps the return address for a fourth trampoline, and keeps the real
 * one on the thread's shadow stack. The library, the port, the hooks and whatever runs between
 * ktrace_set_call_stack() and the switch of stacks must have no sites.
 *
 * Without patching, build with -finstrument-functions and KTRACE_INSTRUMENT instead.
 */
#ifndef KTRACE_FUNCTIONS_H
#define KTRACE_FUNCTIONS_H

#include "internal/types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KTRACE_ARGUMENTS 6

enum ktrace_site_kind {
    KTRACE_SITE_OFF,
    KTRACE_SITE_FUNCTION, /* calls ktrace_on_function() */
    KTRACE_SITE_GRAPH,    /* calls ktrace_on_graph() */
    KTRACE_SITE_GENERAL,  /* calls ktrace_on_entry() */
    KTRACE_SITE_FULL, /* the same, with `more_registers` saved. Only for a patcher that has them */
};

struct ktrace_patcher {
    const uintptr_t *sites; /* the functions' addresses */
    size_t site_count;
    /* Makes site i of enum ktrace_site_kind kinds[i], safely while all CPUs run. */
    void (*patch)(const uint8_t *kinds);
    /* Copies kernel or user memory without ever faulting. False if it is not all there. */
    bool (*read)(void *to, uintptr_t address, size_t size);
    uintptr_t return_trampoline;
    /* For probes: each saved register's names, such as "di rdi", and those of the result. */
    const char *const *registers;
    size_t register_count;
    const char *result_register;
    size_t stack_offset; /* words from the saved registers to the function's stack pointer */
    /* If it is not 0, the words to the return slot. ktrace_on_graph() is then never false. */
    size_t slot_offset;
    /*
     * Optional, and ended by NULL: the registers that a full site saves too. They go downwards from
     * registers[-2], and registers[-1] is then `registers` itself.
     */
    const char *const *more_registers;
};

/* Needs a heap and symbols. The patcher is kept. */
int32_t ktrace_use_patcher(const struct ktrace_patcher *patcher);

/* Private to the library, like the fields of struct ktrace_call_stack. */
struct ktrace_call {
    uintptr_t return_address;
    uint64_t tag;
    uint32_t brief;        /* function and depth, as a short record holds them */
    uint32_t depth_inside; /* of the plain calls that it makes */
    /* The fast handlers leave the rest alone. */
    uintptr_t function;
    uint16_t in_root;
    uint16_t muted;
    uint16_t probed;
    uint16_t cpu;
    uint64_t time;
    uintptr_t arguments[KTRACE_ARGUMENTS];
};

struct ktrace_call_stack {
    struct ktrace_call *top;
    struct ktrace_call *last;
    struct ktrace_call *base;
    /* The places that plain calls may have: depths from 0 to the most that a short record holds. */
    struct ktrace_call *first_plain;
    struct ktrace_call *last_plain;
};

/* Give each thread one. It holds count - 1 calls; deeper ones are counted, not traced. */
void ktrace_call_stack_init(struct ktrace_call_stack *stack, struct ktrace_call *calls,
                            size_t count);

/* Call at each context switch, with interrupts masked, and on each CPU before it runs a site. */
void ktrace_set_call_stack(struct ktrace_call_stack *stack);

/* Puts the real return addresses back into a backtrace of the running thread. Any context. */
void ktrace_unhook_backtrace(uintptr_t *addresses, size_t count);

/* For the trampolines. When one of these two is false, go on as the general trampoline. */
bool ktrace_on_function(uintptr_t parent, uintptr_t function);
bool ktrace_on_graph(uintptr_t function, uintptr_t *return_slot);
/* `registers` starts with the arguments. */
void ktrace_on_entry(uintptr_t function, uintptr_t *return_slot, const uintptr_t *registers);
/* Returns the address to go on at. */
uintptr_t ktrace_on_return(uintptr_t result);

#ifdef __cplusplus
}
#endif

#endif
