/* The kernel's use of lib/ktrace. Outside this folder, only main.c and syscall.c call it. */
#ifndef KERNEL_TRACE_H
#define KERNEL_TRACE_H

#include "kernel/handle.h"
#include "kernel/sched.h"

/* boot.c, in the order of the boot. */
extern struct ktrace_text trace_boot_messages;
void trace_start_early(uint64_t first_tick);
void trace_describe_kernel(void);
void trace_take_options(void);
void symbols_init(void);
void ftrace_init(void);
void trace_init(void);

/* heap.c */
void trace_use_heap(void);
void trace_heap_end_boot(void);

/* syscall.c */
extern const struct object_type tracer_type;
extern struct mutex trace_mutex; /* held around the library's control calls, once init runs */
enum status trace_check_right(uint64_t handle);

/* inspect.c */
uint32_t trace_context(uintptr_t saved);
uintptr_t trace_stack_top(uintptr_t address);
bool trace_read_safely(void *to, uintptr_t address, size_t size);

#endif
