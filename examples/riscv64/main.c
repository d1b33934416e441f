/*
 * Three threads count primes, and then the trace goes to the console. With `crash` first on the
 * command line the kernel panics instead, and the next boot prints the trace that is left.
 */
#include "kernel.h"

#define WORKERS 3

static bool crash;
static uint32_t finished;

static __attribute__((noinline)) bool is_prime(uint64_t number)
{
    uint64_t divisor = 2;

    while (number % divisor != 0) {
        divisor++;
    }
    return divisor == number;
}

static __attribute__((noinline)) uint64_t count_primes(uint64_t limit)
{
    uint64_t found = 0;

    for (uint64_t number = 2; number < limit; number++) {
        found += is_prime(number);
    }
    KTRACE(primes_counted, limit, found);
    return found;
}

static void worker(void)
{
    for (uint64_t limit = 10; limit <= 100; limit *= 10) {
        count_primes(limit);
        thread_sleep(2);
    }
    __atomic_fetch_add(&finished, 1, __ATOMIC_RELEASE);
}

static void supervisor(void)
{
    static const char stop[] = "ftrace.tracer=nop\nftrace.tracing_on=0";

    while (__atomic_load_n(&finished, __ATOMIC_ACQUIRE) < WORKERS) {
        thread_sleep(1);
    }
    if (crash) {
        panic("the command line asked for a crash");
    }
    ktrace_set(stop, sizeof(stop) - 1, 0, NULL);
    ktrace_dump(false);
    power_off();
}

void kernel_main(const char *command_line)
{
    if (ktrace_dump(true)) {
        power_off();
    }
    crash = command_line[0] == 'c' && command_line[1] == 'r';
    KTRACE(stage_begin, "threads");
    thread_create(0, "supervisor", supervisor);
    thread_create(0, "one", worker);
    thread_create(1, "two", worker);
    thread_create(1, "three", worker);
    wake_other_cpu();
    KTRACE(stage_end, "threads");
    ktrace_boot_done();
}
