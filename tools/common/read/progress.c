#include "progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define PERIOD_MS 250U

static uint64_t due = UINT64_MAX;
static bool showing;

static uint64_t milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void progress_enable(void)
{
    due = isatty(STDERR_FILENO) != 0 ? milliseconds() + PERIOD_MS : UINT64_MAX;
}

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
    if (due != UINT64_MAX && total != 0 && milliseconds() >= due) {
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
