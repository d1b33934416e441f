#include "user.h"

#include "ktrace/base/span.h"

#define MAX_WORDS 2048

_Noreturn void program_start(const char *arguments, size_t size);

void program_start(const char *arguments, size_t size)
{
    static const char *words[MAX_WORDS];
    size_t count = 0;

    for (size_t at = 0; at < size; at += strlen(arguments + at) + 1) {
        if (count == MAX_WORDS) {
            warn("only the first %u arguments are used", MAX_WORDS);
            break;
        }
        words[count++] = arguments + at;
    }
    SYSCALL(process_exit, program_main(count, words));
    __builtin_unreachable();
}

static __attribute__((format(printf, 2, 0))) void write_line(uint32_t flags, const char *format,
                                                             va_list arguments)
{
    char line[MAX_CONSOLE_LINE + 1];
    struct ktrace_text text = {line, 0, sizeof(line)};

    ktrace_vprint(&text, format, arguments);
    SYSCALL(console_write, line, strlen(line), flags);
}

void print(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_line(0, format, arguments);
    va_end(arguments);
}

void warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    write_line(CONSOLE_WARNING, format, arguments);
    va_end(arguments);
}

void usage(const char *text)
{
    warn("usage: %s", text);
    SYSCALL(process_exit, EXIT_USAGE);
    __builtin_unreachable();
}

int64_t require(int64_t result, const char *what)
{
    if (result < 0) {
        warn("%s failed with status %d", what, (int)result);
        SYSCALL(process_exit, EXIT_FAILED);
    }
    return result;
}

bool parse_number(const char *text, int64_t *value)
{
    struct ktrace_span digits;
    uint64_t size = 0;

    ktrace_span_of(&digits, text);
    const bool negative = ktrace_take(&digits, "-");
    const bool valid = ktrace_to_number(&digits, 10, &size) && size <= INT64_MAX;
    *value = (int64_t)(negative ? 0 - size : size);
    return valid;
}

uint64_t count_argument(size_t count, const char *const *words, const char *usage_text)
{
    int64_t value = 0;

    if (count != 2 || !parse_number(words[1], &value) || value < 0) {
        usage(usage_text);
    }
    return (uint64_t)value;
}

void trace_event(enum ktrace_user_event kind, const char *name, int64_t value)
{
    require(SYSCALL(ktrace_write, kind, name, strlen(name), value), "ktrace_write");
}
