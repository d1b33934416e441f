/* The kernel's use of lib/ktrace. Outside this folder, only main.c and syscall.c call it. */
#ifndef KERNEL_TRACE_H
#define KERNEL_TRACE_H

#include "kernel/handle.h"
#include "kernel/sched.h"

/* recovery.c */
void trace_start_early(uint64_t first_tick);
void trace_reserve_previous(void);
struct ktrace_root *trace_previous_root(void); /* or NULL */
size_t trace_previous_pages(void);

/* heap.c */
void trace_use_heap(void);
void trace_heap_end_boot(void);
void trace_synchronize(void);

/* boot.c */
void trace_describe_kernel(void);
struct ktrace_text *trace_boot_messages(void);
void trace_print_boot_messages(void); /* and empty them */
void symbols_init(void);
void trace_init(void);
void trace_end_boot(void);
void trace_dump(void);

/* syscall.c */
extern const struct object_type tracer_type;
extern struct mutex trace_mutex; /* held around the library's control calls, once init runs */
enum status trace_check_right(uint64_t handle);

/* panic.c */
void trace_panic(const char *message);

/* patch.c */
void ftrace_init(void);

/* inspect.c */
uint32_t trace_context(uintptr_t saved);
size_t trace_backtrace(uintptr_t *addresses, size_t capacity);
bool trace_read_safely(void *to, uintptr_t address, size_t size);

#endif
