/* Boot options typed at a running target. */
#include "bootopts/options.h"

/* A line that is wrong is copied, for the library to refuse together with the rest. */
static void translate_line(struct ktrace_span line, struct bootopts_settings *settings,
                           struct bootopts *switches)
{
    struct ktrace_span option = span_trim(line);
    const bool for_kernel = span_take(&option, "kernel.");
    struct bootopts_use use = {
        .word = bootopts_split_word(option), .settings = settings, .switches = switches};
    use.option = bootopts_find_option(use.word.name);

    const size_t start = settings->buffer.size;
    if (use.option && !bootopts_apply_option(&use)) {
        if (settings->buffer.size > start) {
            return;
        }
        line.size = 0; /* a switch: keep the numbers of the lines that follow */
    } else if (for_kernel && bootopts_is_setting(option)) {
        line = option;
    }
    settings->buffer.size = start;
    span_add(&settings->buffer, line);
    span_add(&settings->buffer, SPAN("\n"));
}

static void translate(struct ktrace_span text, struct bootopts_settings *settings,
                      struct bootopts *switches)
{
    for (text = span_without_byte_order_mark(text); text.size;) {
        translate_line(span_split(&text, '\n'), settings, switches);
    }
}

size_t bootopts_translate(const char *text, size_t size, char *settings, size_t capacity)
{
    struct bootopts_settings translated = {.buffer.capacity = capacity};
    translated.buffer.data = settings;
    translate((struct ktrace_span){text, size}, &translated, NULL);
    return translated.buffer.size;
}

void bootopts_set_switches(struct bootopts *options, const char *text, size_t size)
{
    struct bootopts_settings discarded = {0};
    translate((struct ktrace_span){text, size}, &discarded, options);
}
