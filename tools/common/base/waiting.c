#include "waiting.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t interrupt_seen;
static unsigned interrupt_grace_seconds;

int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int wait_ms(int64_t deadline)
{
    const int64_t left = deadline - now_ms();
    return left < 0 ? 0 : left > LONGEST_WAIT_MS ? LONGEST_WAIT_MS : (int)left;
}

static void note_interrupt(int number)
{
    (void)number;
    interrupt_seen = 1;
    alarm(interrupt_grace_seconds);
}

void catch_interrupts(unsigned grace_seconds)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    interrupt_grace_seconds = grace_seconds;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        if (signal(signals[i], note_interrupt) == SIG_IGN) {
            signal(signals[i], SIG_IGN);
        }
    }
}

bool interrupted(void)
{
    return interrupt_seen != 0;
}
