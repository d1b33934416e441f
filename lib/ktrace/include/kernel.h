/*
 * All that a kernel needs beyond events (KTRACE_SETTINGS): its command line, backtraces, function
 * tracing, panics, the previous boot's trace and syscalls. docs/porting.md goes through it.
 *
 *     ktrace_start_cpu(0);                              first, and on each other CPU as it starts
 *     ktrace_start_kernel(&kernel, ktrace_now());
 *     ktrace_use_symbol_table(&ktrace_symbol_table);    these two for function tracing
 *     ktrace_use_sites();
 *     ktrace_apply_command_line(cpus, command_line);    before the other CPUs start
 *     ktrace_boot_done();
 *
 * These are control calls, unless they say otherwise. Those marked "pack" need an architecture's
 * pack.
 */
#ifndef KTRACE_KERNEL_H
#define KTRACE_KERNEL_H

#include "syscalls.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Only the first three are needed. */
struct ktrace_kernel {
    const struct ktrace_event_list *events; /* &ktrace_events */
    /*
     * Holds the metadata and a ring for early events. The rest of it is the heap, from which the
     * real rings come. 8-byte aligned, and in any state.
     */
    void *memory;
    size_t size;
    /* Boots use the two halves of `memory` in turn. It must be where no reset or loader clears it.
     */
    bool keep_previous;
    bool own_heap;     /* `memory` has no heap, since you will call ktrace_use_heap() */
    bool late_dump;    /* `ktrace.dump` waits for KTRACE_ACTION_BOOT_DONE */
    uint64_t clock_hz; /* 0 for the pack's, or for a later ktrace_set_clock_rate() */

    /* The console, for warnings, panics and dumps. `context` is NULL. */
    void (*put)(void *context, char byte);

    /*
     * With several CPUs: interrupts all the others, whose handler calls ktrace_on_interrupt(). It
     * may be NULL if each CPU calls that from a periodic interrupt.
     */
    void (*interrupt_cpus)(void);

    /* For backtraces, with -fno-omit-frame-pointer: the top of the stack that `address` lies in. */
    uintptr_t (*stack_top)(uintptr_t address);
    /* KTRACE_IN_INTERRUPT if it is so, plus the spinlocks held times 256. */
    uint32_t (*context)(uintptr_t saved);

    /*
     * If text is read-only: maps the 4 KiB page of `address` writable, and returns the page's
     * start there. With 0 it takes that away. The other CPUs are stopped meanwhile.
     */
    uint8_t *(*alias_text)(uintptr_t address);
    /* For probes that read memory: copies it without ever faulting. False if it is not all there.
     */
    bool (*read)(void *to, uintptr_t address, size_t size);

    /* For the syscalls. Each is false for a bad address. `writable` may be NULL. */
    bool (*copy_in)(void *to, uintptr_t from, size_t size);
    bool (*copy_out)(uintptr_t to, const void *from, size_t size);
    bool (*writable)(uintptr_t address, size_t size);
};

/* Records all events from now on. `first_tick` is the clock at the boot's start. `kernel` is kept.
 */
int32_t ktrace_start_kernel(const struct ktrace_kernel *kernel, uint64_t first_tick);
/* The same in two halves, for an event before the second's thousands of instructions. */
int32_t ktrace_start_kernel_rings(const struct ktrace_kernel *kernel, uint64_t first_tick);
void ktrace_describe_kernel(void);

/*
 * Applies the options of docs/boot-options.md, leaves other words alone, and warns of mistakes. The
 * early events that the options ask for move to the real rings.
 */
void ktrace_apply_command_line(uint32_t cpus, const char *command_line);

/* Ends the boot that reports time and circular rings keep. */
void ktrace_boot_done(void);

/* Puts a warning of the boot in the trace. True if `traceoff_on_warning` asks for ktrace_stop(). */
bool ktrace_on_warning(const char *message);

/*
 * Ends the trace with the message and a backtrace, prints those, writes the trace back from the
 * data cache, and dumps it if an option asked. Any context, once the other CPUs are stopped.
 */
void ktrace_on_panic(const char *message);

/* Prints this boot's trace, or the previous boot's, on the console. False if there is none. */
bool ktrace_dump(bool previous);

/*
 * With `own_heap` and `keep_previous`, call this before anything else takes memory. `claim` takes
 * what the last boot's heap held out of your allocator, or is false. Without `own_heap` it is done.
 */
void ktrace_find_previous(bool (*claim)(void *memory, size_t size));
/* For ktrace_read_begin(). NULL if there is none. */
struct ktrace_root *ktrace_previous_root(void);

/* ---- CPUs, backtraces and function sites (pack) ---- */

/* Call it in an interrupt handler on each CPU: see `interrupt_cpus`. It takes no lock. */
void ktrace_on_interrupt(void);
/* Serves as a heap's `synchronize`. */
void ktrace_synchronize_cpus(void);

/* Return addresses from a frame pointer on, innermost first. Returns how many. Any context. */
size_t ktrace_walk_frames(uintptr_t frame, uintptr_t *addresses, size_t capacity);

/* What arch/symbols.sh writes. */
struct ktrace_symbol_table {
    const struct ktrace_symbol *symbols;
    size_t count;
    const char *lines; /* the functions, as the trace describes them */
    size_t size;
};

extern const struct ktrace_symbol_table ktrace_symbol_table;

/* As ktrace_use_symbols(), in a hundredth of the time. */
void ktrace_use_symbol_table(const struct ktrace_symbol_table *table);

/*
 * Offers function tracing and probes (KTRACE_FUNCTIONS), in the functions that were compiled with
 * -fpatchable-function-entry. Call it before there is a second thread. It warns when it fails.
 */
int32_t ktrace_use_sites(void);

/* ---- Syscalls ---- */

/* Keep one, zeroed at first, for each reader: each handle or open file. */
struct ktrace_session {
    struct ktrace_session_memory *memory;
    uint64_t position;
    uint32_t flags; /* enum ktrace_read_flag, as selected. The other fields are private */
    char instance[KTRACE_INSTANCE_NAME_SIZE];
};

/* Any enum ktrace_action but KTRACE_ACTION_WAIT. `request` is a user's address. */
int32_t ktrace_sys_control(struct ktrace_session *session, uint32_t action, uint32_t options,
                           uintptr_t request);
/* Returns the bytes read or, for no `data` and no `size`, the trace's size; or else a status. */
int64_t ktrace_sys_read(struct ktrace_session *session, uintptr_t data, uint64_t offset,
                        uint64_t size);
void ktrace_close_session(struct ktrace_session *session);

#ifdef __cplusplus
}
#endif

#if KTRACE_DISABLED
#define ktrace_start_cpu(...) KTRACE_INSTEAD((void)0, ktrace_start_cpu(__VA_ARGS__))
#define ktrace_describe_kernel(...) KTRACE_INSTEAD((void)0, ktrace_describe_kernel(__VA_ARGS__))
#define ktrace_apply_command_line(...) \
    KTRACE_INSTEAD((void)0, ktrace_apply_command_line(__VA_ARGS__))
#define ktrace_boot_done(...) KTRACE_INSTEAD((void)0, ktrace_boot_done(__VA_ARGS__))
#define ktrace_on_panic(...) KTRACE_INSTEAD((void)0, ktrace_on_panic(__VA_ARGS__))
#define ktrace_find_previous(...) KTRACE_INSTEAD((void)0, ktrace_find_previous(__VA_ARGS__))
#define ktrace_on_interrupt(...) KTRACE_INSTEAD((void)0, ktrace_on_interrupt(__VA_ARGS__))
#define ktrace_close_session(...) KTRACE_INSTEAD((void)0, ktrace_close_session(__VA_ARGS__))
#define ktrace_start_kernel(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_start_kernel(__VA_ARGS__))
#define ktrace_start_kernel_rings(...) \
    KTRACE_INSTEAD(KTRACE_OK, ktrace_start_kernel_rings(__VA_ARGS__))
#define ktrace_use_sites(...) KTRACE_INSTEAD(KTRACE_OK, ktrace_use_sites(__VA_ARGS__))
#define ktrace_on_warning(...) KTRACE_INSTEAD(0, ktrace_on_warning(__VA_ARGS__))
#define ktrace_dump(...) KTRACE_INSTEAD(0, ktrace_dump(__VA_ARGS__))
#define ktrace_previous_root(...) KTRACE_INSTEAD(KTRACE_NULL, ktrace_previous_root(__VA_ARGS__))
#define ktrace_walk_frames(...) KTRACE_INSTEAD(0U, ktrace_walk_frames(__VA_ARGS__))
#define ktrace_sys_control(...) \
    KTRACE_INSTEAD(KTRACE_ERR_NOT_SUPPORTED, ktrace_sys_control(__VA_ARGS__))
#define ktrace_sys_read(...) KTRACE_INSTEAD(KTRACE_ERR_NOT_SUPPORTED, ktrace_sys_read(__VA_ARGS__))
#define ktrace_use_symbol_table(...) KTRACE_INSTEAD((void)0, ktrace_use_symbol_table(__VA_ARGS__))
#define ktrace_synchronize_cpus KTRACE_NULL
#endif

#endif
