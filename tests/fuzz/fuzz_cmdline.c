/* A command line at boot, and the same words typed at a running target. */
#include <stdlib.h>
#include <string.h>

#include "boot_check.h"
#include "bootopts/bootopts.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct bootopts switches;
    const char *text = (const char *)data;

    char *cmdline = strndup(text, size);
    check_boot(cmdline, NULL, 0);
    free(cmdline);

    const size_t needed = bootopts_translate(text, size, NULL, 0);
    char *settings = malloc(needed + 1);
    FUZZ_CHECK(bootopts_translate(text, size, settings, needed) == needed);
    free(settings);
    bootopts_set_switches(&switches, text, size);
    return 0;
}
