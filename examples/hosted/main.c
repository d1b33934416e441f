/* Counts primes on three threads, and writes the trace of that, function calls and all. */
#include <pthread.h>
#include <stdio.h>

#include "ktrace.h"
#include "port.h"

#define WORKERS 3
#define NUMBERS_EACH 200
#define METADATA_BYTES 4096

/* clang-format off */
#define PRIME_EVENTS(GROUP, EVENT) \
    KTRACE_STAGE_EVENTS(EVENT) \
    KTRACE_SPAN_EVENTS(EVENT) \
    GROUP(maths, 0x1000) \
    EVENT(maths, primes, found, "", (u32, prime))
/* clang-format on */
KTRACE_DECLARE_EVENTS(PRIME_EVENTS);
KTRACE_DEFINE_EVENTS(PRIME_EVENTS);

struct worker {
    pthread_t thread;
    uint32_t cpu;
    uint32_t primes;
};

static KTRACE_UNTRACED void become(uint32_t cpu, const char *name)
{
    struct ktrace_thread_record thread = {.id = (uintptr_t)pthread_self()};

    this_cpu = cpu;
    ktrace_make_name(&thread.name, name);
    ktrace_set_thread(&thread);
}

static bool is_prime(uint32_t number)
{
    for (uint32_t divisor = 2; divisor * divisor <= number; divisor++) {
        if (number % divisor == 0) {
            return false;
        }
    }
    return number >= 2;
}

static void count_primes(struct worker *worker, uint32_t first)
{
    KTRACE(begin, "count", first);
    for (uint32_t number = first; number < first + NUMBERS_EACH; number++) {
        if (is_prime(number)) {
            worker->primes++;
            KTRACE(found, number);
            KTRACE(counter, "primes", worker->primes);
        }
    }
    KTRACE(end, "count", first);
}

/* Not traced, since the thread has no CPU yet when it enters. */
static KTRACE_UNTRACED void *run_worker(void *argument)
{
    struct worker *worker = argument;

    become(worker->cpu, "worker");
    count_primes(worker, (worker->cpu - 1) * NUMBERS_EACH);
    return NULL;
}

static uint32_t run_workers(void)
{
    struct worker workers[WORKERS];
    uint32_t primes = 0;

    KTRACE(stage_begin, "start");
    for (uint32_t i = 0; i < WORKERS; i++) {
        workers[i] = (struct worker){.cpu = i + 1};
        pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]);
    }
    KTRACE(stage_end, "start");
    for (uint32_t i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        primes += workers[i].primes;
    }
    return primes;
}

static bool save_trace(const char *path)
{
    static struct ktrace_reader reader;
    char bytes[4096];
    FILE *file = fopen(path, "wb");
    bool whole =
        file != NULL && ktrace_read_begin(&reader, ktrace_live_root(), NULL, 0) == KTRACE_OK;

    for (size_t size = 0; whole && (size = ktrace_read(&reader, bytes, sizeof(bytes))) > 0;) {
        whole = fwrite(bytes, size, 1, file) == 1;
    }
    return file != NULL && fclose(file) == 0 && whole;
}

KTRACE_UNTRACED int main(void)
{
    static uint64_t memory[KTRACE_MEMORY_SIZE(1 + WORKERS, 64 * 1024, METADATA_BYTES) / 8];
    const struct ktrace_config config = {
        .events = &ktrace_events,
        .memory = memory,
        .size = sizeof(memory),
        .metadata_size = METADATA_BYTES,
        .cpus = 1 + WORKERS,
        .groups = KTRACE_GRP_ALL,
        .clock_zero = ktrace_port_clock(),
        .clock_hz = 1000000000,
    };

    ktrace_init(&config);
    become(0, "main");
    printf("%u primes below %u\n", run_workers(), WORKERS * NUMBERS_EACH);
    ktrace_stop();
    if (!save_trace("primes.ktrace")) {
        perror("primes.ktrace");
        return 1;
    }
    return 0;
}
