/* A small kernel for QEMU's virt machine: two CPUs under SBI firmware, and preempted threads. */
#ifndef KERNEL_H
#define KERNEL_H

#include "tracing.h"

#define CPUS 2
#define CLOCK_HZ 10000000U
#define STACK_SIZE 8192U /* and each stack is aligned to it */

/* machine.c, which has no function sites. */
void start_first_cpu(uintptr_t hart, const uint32_t *device_tree);
void start_second_cpu(void);
void on_trap(uintptr_t pc, uintptr_t frame_pointer);
uint32_t this_cpu(void);
void console_put(void *unused, char byte);
void wake_other_cpu(void);
void interrupt_other_cpu(void);
_Noreturn void power_off(void);
_Noreturn void panic(const char *message);

/* threads.c. A thread stays on its CPU. */
void thread_adopt_idle(void);
void thread_create(uint32_t cpu, const char *name, void (*body)(void));
void thread_sleep(uint32_t ticks);
void on_tick(void);

/* main.c */
void kernel_main(const char *command_line);

#endif
