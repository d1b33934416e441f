#include "boot_check.h"

#include <string.h>

#include "bootopts/bootopts.h"
#include "bootopts/settings_text.h"
#include "fuzz.h"

static void check_warning(void *context, const char *message)
{
    (void)context;
    FUZZ_CHECK(message[0] != '\0' && strpbrk(message, "\r\n\033") == NULL);
}

void check_boot(const char *cmdline, const uint8_t *initrd, size_t initrd_size)
{
    static struct bootopts options;
    const struct bootopts_input input = {
        .cmdline = cmdline, .initrd = initrd, .initrd_size = initrd_size, .warn = check_warning};

    bootopts_parse(&options, &input);
    FUZZ_CHECK(strnlen(options.cmdline, BOOTOPTS_CMDLINE_SIZE) < BOOTOPTS_CMDLINE_SIZE);
    FUZZ_CHECK(options.arguments_size <= BOOTOPTS_ARGUMENTS_SIZE);
    FUZZ_CHECK(options.arguments_size == 0 || options.arguments[options.arguments_size - 1] == 0);
    FUZZ_CHECK(options.settings_size <= BOOTOPTS_SETTINGS_SIZE);
    for (struct ktrace_span lines = {options.settings, options.settings_size}; lines.size > 0;) {
        FUZZ_CHECK(bootopts_is_setting(span_split(&lines, '\n')));
    }
}
