/* Usage: loop EVENTS THREADS. Prints the slowest thread's CPU time in nanoseconds. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "writer.h"

static uint64_t events;
static pthread_barrier_t ready;
static int64_t elapsed[WRITER_THREADS];

static int64_t cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *run(void *argument)
{
    const uint32_t index = (uint32_t)(uintptr_t)argument;
    const uint64_t count = events;

    if (writer_start_thread) {
        writer_start_thread(index);
    }
    pthread_barrier_wait(&ready);
    const int64_t start = cpu_time();
    for (uint64_t i = 0; i < count; i++) {
        emit(i, ~i);
    }
    elapsed[index] = cpu_time() - start;
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[WRITER_THREADS];
    const uint32_t count = argc == 3 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;
    int64_t slowest = 0;

    if (count < 1 || count > WRITER_THREADS) {
        return 2;
    }
    events = strtoull(argv[1], NULL, 10);
    pthread_barrier_init(&ready, NULL, count);
    if (writer_start) {
        writer_start();
    }
    for (uint32_t i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, run, (void *)(uintptr_t)i);
    }
    for (uint32_t i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        slowest = elapsed[i] > slowest ? elapsed[i] : slowest;
    }
    if (writer_finish) {
        writer_finish();
    }
    printf("%lld\n", (long long)slowest);
    return 0;
}
