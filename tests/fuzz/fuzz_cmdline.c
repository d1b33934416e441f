/* A command line at boot, and the same words typed at a running target. */
#include <stdlib.h>
#include <string.h>

#include "boot_check.h"
#include "bootopts/bootopts.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ktrace_switches switches;
    struct ktrace_text messages = {0};
    struct ktrace_options measured = {.messages = &messages, .switches = &switches};
    const char *text = (const char *)data;

    char *cmdline = strndup(text, size);
    check_boot(cmdline, NULL, 0);
    free(cmdline);

    ktrace_translate_lines(&measured, text, size, "error");
    const size_t needed = measured.settings.size;
    struct ktrace_options written = {
        {malloc(needed + 1), 0, needed}, .messages = &messages, .switches = &switches};
    ktrace_translate_lines(&written, text, size, "error");
    FUZZ_CHECK(written.settings.size == needed);
    free(written.settings.data);
    return 0;
}
