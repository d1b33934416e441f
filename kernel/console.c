#include "console.h"

#include "abi.h"
#include "cpu.h"

#define LINE_SIZE (MAX_CONSOLE_LINE + 64)

void (*on_warning)(const char *message);

static struct spinlock console_lock;

static void console_write_line(const char *line)
{
    /* A panic may have stopped the lock's holder. */
    const bool locking = !panicking;
    const uintptr_t saved = locking ? spin_lock(&console_lock) : 0;

    for (; *line != '\0'; line++) {
        arch_console_put(*line);
    }
    arch_console_put('\r');
    arch_console_put('\n');
    if (locking) {
        spin_unlock(&console_lock, saved);
    }
}

static __attribute__((format(printf, 2, 0))) void console_line(bool warning, const char *format,
                                                               va_list arguments)
{
    char line[LINE_SIZE];
    struct ktrace_text text = {line, 0, sizeof(line)};

    ktrace_print(&text, "%s", warning ? "warning: " : "");
    const char *message = line + text.size;
    ktrace_vprint(&text, format, arguments);
    for (char *at = line; *at != '\0'; at++) {
        if ((uint8_t)*at < ' ' || *at == '\x7f') {
            *at = *at == '\t' ? ' ' : '?';
        }
    }
    KTRACE(console, line);
    console_write_line(line);
    if (warning && on_warning != NULL && !panicking) {
        on_warning(message);
    }
}

void console_print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    console_line(false, format, arguments);
    va_end(arguments);
}

void console_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    console_line(true, format, arguments);
    va_end(arguments);
}

void console_put_dump(void *unused, char byte)
{
    static char line[LINE_SIZE];
    static size_t size;

    (void)unused;
    if (byte != '\n' && size + 1 < sizeof(line)) {
        line[size++] = byte;
        return;
    }
    line[size] = '\0';
    size = 0;
    console_write_line(line);
}
