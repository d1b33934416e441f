#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METADATA_SIZE 128

/* clang-format off */
#define RIG_EVENTS(GROUP, EVENT) EVENT(probe, rig, sample, "", (u64, first), (u64, second))
/* clang-format on */
KTRACE_DECLARE_EVENTS(RIG_EVENTS);
KTRACE_DEFINE_EVENTS(RIG_EVENTS);

_Thread_local volatile struct rig_cpu rig_cpu;

uintptr_t ktrace_port_mask_interrupts(void)
{
    const bool was_masked = rig_cpu.masked;
    rig_cpu.masked = true;
    return was_masked;
}

void ktrace_port_restore_interrupts(uintptr_t saved)
{
    rig_cpu.masked = saved;
}

uint32_t ktrace_port_cpu(void)
{
    return rig_cpu.index;
}

uint64_t ktrace_port_clock(void)
{
    rig_cpu.clock_read_by = rig_cpu.index;
    const uint64_t now = __atomic_add_fetch(&rig_cpu.clock, rig_cpu.ticking, __ATOMIC_RELAXED);
    return now & UINT64_MAX >> (64 - KTRACE_CLOCK_BITS);
}

_Noreturn void rig_fail(const char *file, int line, const char *property)
{
    fprintf(stderr, "%s:%d: violated: %s\n", file, line, property);
    _Exit(1);
}

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9e3779b97f4a7c15U;
    return value ^ value >> 29;
}

uint64_t rig_random(uint64_t *seed, uint64_t limit)
{
    return mix(mix(++*seed)) % limit;
}

uint64_t rig_word(uint64_t number, uint64_t time, uint64_t thread, uint32_t words, uint32_t index)
{
    return mix(mix(mix(mix(number + 1) + time) + thread) + (words << 8 | index));
}

void rig_boot(uint32_t cpus, uint32_t slots, enum ktrace_mode mode, bool pin_boot)
{
    static uint64_t
        memory[KTRACE_MEMORY_SIZE(RIG_CPUS, RIG_MAX_SLOTS * KTRACE_BLOCK_SIZE, METADATA_SIZE) / 8];
    const size_t size = KTRACE_MEMORY_SIZE(cpus, slots * KTRACE_BLOCK_SIZE, METADATA_SIZE);
    const struct ktrace_config config = {
        .events = &ktrace_events,
        /* At the array's end, where the sanitizer sees an overrun. */
        .memory = (char *)memory + sizeof(memory) - size,
        .size = size,
        .metadata_size = METADATA_SIZE,
        .cpus = cpus,
        .groups = KTRACE_GRP_ALL,
        .mode = mode,
        .pin_boot = pin_boot,
    };

    memset(&ktrace_state, 0, sizeof(ktrace_state));
    memset(&ktrace_image, 0, sizeof(ktrace_image));
    rig_cpu = (struct rig_cpu){0};
    CHECK(ktrace_init_rings(&config) == KTRACE_OK);
    CHECK(rig_ring(0)->slots == slots);
}

void rig_age(void)
{
    struct ktrace_ring *ring = rig_ring(0);
    const struct ktrace_counts at = {.events = UINT32_MAX - 20, .full = UINT32_MAX - 1};

    ring->block.pointer->sequence = ring->tail.sequence = UINT32_MAX - 3;
    ring->block.pointer->at = ring->tail.at = at;
    ring->full.low = (uint32_t)at.full;
    rig_cpu.attempts = ring->rewound = ktrace_counts_total(&at);
}

struct ktrace_ring *rig_ring(uint32_t cpu)
{
    return ktrace_buffer_ring(ktrace_live_buffer(0), cpu);
}

void rig_switch_thread(void)
{
    struct ktrace_thread_record thread = {.id = ++rig_cpu.thread};

    thread.name.words[0] = ~thread.id;
    thread.process = thread.id % 2;
    ktrace_set_thread(&thread);
}

void rig_fill(uint64_t *payload, uint32_t words)
{
    const uint64_t number = rig_cpu.attempts++;

    for (uint32_t i = 0; i < words; i++) {
        payload[i] =
            rig_word(number, rig_cpu.ticking ? 0 : rig_cpu.clock, rig_cpu.thread, words, i);
    }
}

void rig_emit(const uint64_t *payload, uint32_t words)
{
    if (words == RIG_FAST_WORDS) {
        KTRACE(sample, payload[0], payload[1]);
    } else {
        ktrace_record(KTRACE_FIRST_EVENT, payload, words);
    }
}

void rig_write(uint32_t words)
{
    uint64_t payload[RIG_MAX_WORDS];

    rig_fill(payload, words);
    rig_emit(payload, words);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*prove)(void);
    } proofs[] = {
        {"model", prove_against_model},       {"writer_steps", prove_writer_steps},
        {"nested", prove_nested_writers},     {"migration", prove_migration},
        {"reader_steps", prove_reader_steps}, {"threads", prove_racing_threads},
    };

    for (size_t i = 0; argc == 2 && i < sizeof(proofs) / sizeof(proofs[0]); i++) {
        if (strcmp(argv[1], proofs[i].name) == 0) {
            proofs[i].prove();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s PROOF\n", argv[0]);
    return 2;
}
