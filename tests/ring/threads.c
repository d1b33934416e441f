/* Two writers and a reader that really run at once, with rewinds and changes of mode. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>

#include "audit.h"

#define ROUNDS 200
#define PASSES 1000 /* in a round */

struct writer {
    pthread_t thread;
    uint32_t cpu;
    uint64_t attempts;
};

static bool finished;

static void *write_until_finished(void *argument)
{
    struct writer *writer = argument;
    uint64_t seed = (uint64_t)writer->cpu << 32;

    rig_cpu.index = writer->cpu;
    rig_set_thread();
    while (!__atomic_load_n(&finished, __ATOMIC_RELAXED)) {
        const uint64_t choice = rig_random(&seed, 4096);
        if (choice == 0) {
            sched_yield(); /* on a busy host, lets the reader in between time slices too */
        } else if (choice < 256) {
            rig_set_thread();
        }
        rig_cpu.clock += choice;
        rig_write((enum rig_kind)(choice % RIG_KINDS),
                  8 + (uint32_t)choice / 8 % (RIG_MAX_BYTES - 7));
    }
    writer->attempts = rig_cpu.attempts;
    return NULL;
}

/* Returns how many events it saw. `tails` are where the next pass must begin, unless rewound. */
static uint64_t check_pass(uint32_t flags, bool may_overwrite, bool rewound, uint64_t *tails)
{
    const struct audit *audit = audit_pass(flags);
    uint64_t seen = 0;

    for (uint32_t cpu = 0; cpu < RIG_CPUS; cpu++) {
        const struct audit_ring *ring = &audit->rings[cpu];
        const uint64_t begin = ktrace_counts_total(&ring->begin);
        CHECK(rewound ? begin >= tails[cpu] : begin == tails[cpu]);
        CHECK(may_overwrite || audit_overwritten(ring) == 0);
        tails[cpu] = flags & KTRACE_READ_CONSUME ? ktrace_counts_total(&ring->end) : begin;
        seen += ring->count;
    }
    return seen;
}

static uint64_t race(uint64_t seed, bool may_overwrite)
{
    struct writer writers[RIG_CPUS];
    uint64_t tails[RIG_CPUS] = {0};
    uint64_t seen = 0;

    rig_boot(RIG_CPUS, 2 + (uint32_t)rig_random(&seed, RIG_MAX_SLOTS - 1),
             may_overwrite ? KTRACE_CIRCULAR : KTRACE_STREAMING, rig_random(&seed, 2));
    finished = false;
    for (uint32_t cpu = 0; cpu < RIG_CPUS; cpu++) {
        writers[cpu].cpu = cpu;
        CHECK(pthread_create(&writers[cpu].thread, NULL, write_until_finished, &writers[cpu]) == 0);
    }
    for (size_t pass = 0; pass < PASSES || seen == 0; pass++) {
        const uint64_t choice = rig_random(&seed, 64);
        if (choice == 0) {
            ktrace_rewind();
        } else if (choice < 8 && may_overwrite) {
            ktrace_start(KTRACE_GRP_ALL, choice == 1 ? KTRACE_ONESHOT : KTRACE_CIRCULAR);
        }
        seen += check_pass(choice % 4 == 1 ? KTRACE_READ_CONSUME : 0, may_overwrite, choice == 0,
                           tails);
    }
    __atomic_store_n(&finished, true, __ATOMIC_RELAXED);
    for (uint32_t cpu = 0; cpu < RIG_CPUS; cpu++) {
        pthread_join(writers[cpu].thread, NULL);
    }
    seen += check_pass(KTRACE_READ_CONSUME, may_overwrite, false, tails);
    for (uint32_t cpu = 0; cpu < RIG_CPUS; cpu++) {
        CHECK(tails[cpu] == writers[cpu].attempts);
    }
    return seen;
}

void prove_racing_threads(void)
{
    uint64_t seen = 0;

    for (uint64_t round = 0; round < ROUNDS; round++) {
        seen += race(round << 32, round % 2);
    }
    printf("%llu events read\n", (unsigned long long)seen);
}
