/* What goes to the kernel's console: warnings, panics and dumps. */
#include "glue.h"

#if KTRACE_SETTINGS

#define CONSOLE_BACKTRACE_DEPTH 24U

static void console_say_line(struct ktrace_span *line)
{
    void (*const put)(void *, char) = ktrace_glue.kernel != NULL ? ktrace_glue.kernel->put : NULL;

    for (size_t i = 0; put != NULL && i <= line->size; i++) {
        const char each = (char)(i < line->size ? line->at[i] : '\n');
        put(NULL, (char)(i < line->size && ((uint8_t)each < ' ' || each == 0x7f) ? '?' : each));
    }
    if (!ktrace_glue.booted && ktrace_image.root != NULL && ktrace_take(line, "warning:")) {
        ktrace_describe("warning%.*s", KTRACE_SHOW(line));
    }
}

void ktrace_say(const char *format, ...)
{
    static char characters[320];
    KTRACE_TEXT_IN(text, characters);
    struct ktrace_span line;
    va_list arguments;

    va_start(arguments, format);
    ktrace_vprint(&text, format, arguments);
    va_end(arguments);
    ktrace_span_of(&line, characters);
    console_say_line(&line);
}

void ktrace_say_messages(struct ktrace_text *messages)
{
    struct ktrace_span rest;
    struct ktrace_span line;

    ktrace_span_set(&rest, messages->data,
                    ktrace_text_fits(messages) ? messages->size : messages->capacity - 1);
    while (ktrace_split(&rest, "\n", &line)) {
        console_say_line(&line);
    }
    if (!ktrace_text_fits(messages)) {
        ktrace_say("warning: there were more warnings about settings than could be kept");
    }
    messages->size = 0;
}

bool ktrace_on_warning(const char *message)
{
    if (!ktrace_glue.booted && ktrace_image.root != NULL) {
        ktrace_describe("warning %s", message);
    }
    return ktrace_glue.applied && ktrace_glue.switches.stop_on_warning;
}

bool ktrace_dump(bool previous)
{
#if KTRACE_CONSOLE
    static struct ktrace_reader reader;
    struct ktrace_root *root = previous ? ktrace_previous_root() : ktrace_image.root;

    if (root != NULL && ktrace_glue.kernel->put != NULL) {
        ktrace_dump_root(&reader, root, ktrace_glue.kernel->put, NULL);
        return true;
    }
#endif
    (void)previous;
    return false;
}

static void console_clean_cache(void)
{
#ifdef KTRACE_ARCH
    const struct ktrace_root *root = ktrace_image.root;

    for (uint32_t i = 0; i < root->capacity; i++) {
        if (root->entries[i].serial != 0) {
            ktrace_arch_clean_data((uintptr_t)root + (uintptr_t)root->entries[i].offset,
                                   (size_t)root->entries[i].size);
        }
    }
    ktrace_arch_clean_data((uintptr_t)root, sizeof(*root));
#endif
}

void ktrace_on_panic(const char *message)
{
    static uintptr_t frames[CONSOLE_BACKTRACE_DEPTH];

    if (ktrace_image.root == NULL) {
        return;
    }
    const size_t depth = ktrace_backtrace(frames, CONSOLE_BACKTRACE_DEPTH);
    ktrace_panic(message, frames, depth);
    console_clean_cache();
    ktrace_say("panic: %s", message);
    for (size_t i = 0; i < depth; i++) {
        /* A call that never returns may be its function's last instruction. */
        const struct ktrace_symbol *symbol = ktrace_symbol_at(frames[i] - 1);
        ktrace_say("  %s%s0x%llx", symbol != NULL ? symbol->name : "", symbol != NULL ? "+" : "",
                   (unsigned long long)(frames[i] - (symbol != NULL ? symbol->address : 0)));
    }
    if (ktrace_glue.switches.dump_on_panic) {
        ktrace_dump(false);
    }
}

#endif
