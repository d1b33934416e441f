#include "boot_check.h"

#include <string.h>

#include "bootopts/bootopts.h"
#include "fuzz.h"

void check_boot(const char *cmdline, const uint8_t *initrd, size_t initrd_size)
{
    static struct bootopts options;
    static char warnings[4096];
    KTRACE_TEXT_IN(messages, warnings);
    const struct bootopts_input input = {
        .cmdline = cmdline, .initrd = initrd, .initrd_size = initrd_size, .messages = &messages};

    bootopts_parse(&options, &input);
    FUZZ_CHECK(strnlen(options.cmdline, BOOTOPTS_CMDLINE_SIZE) < BOOTOPTS_CMDLINE_SIZE);
    FUZZ_CHECK(options.arguments_size <= BOOTOPTS_ARGUMENTS_SIZE);
    FUZZ_CHECK(options.arguments_size == 0 || options.arguments[options.arguments_size - 1] == 0);
    FUZZ_CHECK(options.settings_size <= BOOTOPTS_SETTINGS_SIZE);
    FUZZ_CHECK(strpbrk(warnings, "\r\033") == NULL);
    const struct ktrace_span lines = {options.settings, options.settings_size};
    KTRACE_EACH_ITEM (line, &lines, "\n") {
        struct ktrace_key_names names;
        FUZZ_CHECK(ktrace_find_key(&line, &names) != NULL);
    }
}
