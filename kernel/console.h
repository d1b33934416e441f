#ifndef KERNEL_CONSOLE_H
#define KERNEL_CONSOLE_H

#include <stdbool.h>

/* Each prints one line, with control characters made harmless, and records it as an event. */
void console_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
void console_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For the tracer: prints each line once it is whole, and records nothing. */
void console_put_dump(void *unused, char byte);

_Noreturn void panic(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Hooks for kernel/trace/. on_panic runs once the other CPUs have stopped, and prints the message.
 */
extern void (*on_warning)(const char *message);
extern void (*on_panic)(const char *message);

#endif
