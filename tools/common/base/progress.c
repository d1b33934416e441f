#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "waiting.h"

#define PERIOD_MS 250

static int64_t due = NEVER;
static bool showing;

void progress_enable(void)
{
    due = isatty(STDERR_FILENO) != 0 ? now_ms() + PERIOD_MS : NEVER;
}

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
    if (due != NEVER && total != 0 && now_ms() >= due) {
        fprintf(stderr, "\r%s: %3.0f%%\033[K", activity, 100.0 * (double)done / (double)total);
        showing = true;
        progress_enable();
    }
}

void progress_clear(void)
{
    if (showing) {
        fputs("\r\033[K", stderr);
        showing = false;
    }
}
