/* The kernel's use of lib/ktrace. */
#ifndef KERNEL_TRACE_H
#define KERNEL_TRACE_H

#include "handle.h"
#include "sched.h"

/*
 * Right after the kernel's space lie two slots, which boots use in turn, so that a boot's first
 * event does not overwrite the trace of the boot before. Each holds a root, the metadata and the
 * ring for early events.
 */
#define RECOVERY_SLOT_SIZE 0x40000UL
#define RECOVERY_AREA_SIZE (2 * RECOVERY_SLOT_SIZE)

/* trace_recovery.c */
void trace_start_early(uint64_t first_tick);
uint32_t trace_boot_id(void);
void trace_reserve_previous(void);
struct ktrace_root *trace_previous_root(void); /* or NULL */
size_t trace_previous_pages(void);

/* trace_heap.c */
void trace_use_heap(void);
void trace_heap_end_boot(void);
void trace_synchronize(void);

/* trace_boot.c */
void trace_describe_kernel(void);
void symbols_init(void);
void trace_init(void);
void trace_end_boot(void);
void trace_milestone(const char *name);
void trace_note_warning(const char *message);
void trace_dump(void);

/* trace_syscall.c */
extern const struct object_type tracer_type;
extern struct mutex trace_mutex; /* held around the library's control calls, once init runs */
enum status trace_check_right(uint64_t handle);
/* With the scheduler's lock held: wakes the waiter for a filling ring, and then returns true. */
bool trace_check_backlog(void);

/* trace_patch.c */
void ftrace_init(void);

/* trace_inspect.c */
uint32_t trace_context(uintptr_t saved);
size_t trace_backtrace(uintptr_t *addresses, size_t capacity);
bool trace_read_safely(void *to, uintptr_t address, size_t size);

/* The running function's caller, even while the graph tracer has hooked its return. */
INLINE uintptr_t trace_caller(void)
{
    uintptr_t address = (uintptr_t)__builtin_return_address(0);

    ktrace_unhook_backtrace(&address, 1);
    return address;
}

#endif
