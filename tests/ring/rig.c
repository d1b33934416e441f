#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define METADATA_SIZE 2048

KTRACE_DEFINE_EVENTS(RIG_EVENTS);

_Thread_local volatile struct rig_cpu rig_cpu;
uint32_t rig_threads;
unsigned long long rig_mutant;

static struct ktrace_thread threads[RIG_CPUS][RIG_MAX_THREADS + 1];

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

uint64_t rig_hash(uint64_t number, uint64_t time, uint64_t thread)
{
    return mix(mix(mix(number + 1) + time) + thread);
}

uint8_t rig_byte(uint64_t hash, uint32_t size, uint32_t index)
{
    return (uint8_t)mix(hash + (size << 8 | index));
}

/* There are more of these than a block has handles. */
const char *rig_text(uint64_t hash)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwx";

    return letters + (hash >> 32) % sizeof(letters);
}

uint64_t rig_subject(uint64_t hash)
{
    return 1 + (hash >> 16) % rig_threads;
}

uint64_t rig_next_thread(uint64_t thread)
{
    return thread % rig_threads + 1;
}

bool rig_is_thread(const struct ktrace_thread_record *record, uint64_t id)
{
    return record->id == id && ktrace_same_name(&record->name, &threads[0][id].record.name);
}

/* Each boot has new names, since the library's cache of threads outlives it here. */
static void make_threads(void)
{
    static uint32_t boots;

    boots++;
    memset(threads, 0, sizeof(threads));
    for (uint32_t id = 1; id <= RIG_MAX_THREADS; id++) {
        struct ktrace_thread_record record = {.id = id};
        snprintf(record.name.text, sizeof(record.name.text), "%hu/%hx", (uint16_t)id,
                 (uint16_t)boots);
        threads[0][id].record = threads[1][id].record = record;
    }
    rig_threads = 3;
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
    rig_cpu = (struct rig_cpu){.clock = rig_cpu.clock};
    make_threads();
    CHECK(ktrace_init_rings(&config) == KTRACE_OK);
    CHECK(rig_ring(0)->slots == slots);
}

void rig_age(void)
{
    struct ktrace_ring *ring = rig_ring(0);
    const struct ktrace_counts at = {.events = UINT32_MAX - 20, .full = UINT32_MAX - 1};

    ring->block->sequence = ring->tail.sequence = UINT32_MAX - 3;
    ring->block->at = ring->tail.at = at;
    ring->full.low = (uint32_t)at.full;
    rig_cpu.attempts = ring->rewound = ktrace_counts_total(&at);
}

struct ktrace_ring *rig_ring(uint32_t cpu)
{
    return ktrace_buffer_ring(ktrace_live_buffer(0), cpu);
}

void rig_set_thread(void)
{
    rig_cpu.thread = rig_next_thread(rig_cpu.thread);
    ktrace_set_thread(&threads[rig_cpu.index][rig_cpu.thread].record);
}

void rig_prepare(struct rig_event *event, enum rig_kind kind, uint32_t size)
{
    event->kind = kind;
    event->size = size;
    event->thread = rig_cpu.thread;
    event->hash = rig_hash(rig_cpu.attempts++, rig_cpu.ticking ? 0 : rig_cpu.clock, event->thread);
    for (uint32_t i = 0; kind == RIG_BYTES && i < size; i++) {
        event->bytes[i] = rig_byte(event->hash, size, i);
    }
    if (kind == RIG_SWITCH || kind == RIG_SWITCH_BY_NAME) {
        rig_cpu.thread = rig_next_thread(event->thread);
    }
}

void rig_emit(const struct rig_event *event)
{
    struct ktrace_thread *const mine = threads[rig_cpu.index];
    struct ktrace_thread *const next = &mine[rig_next_thread(event->thread)];
    const uint32_t state = event->hash % KTRACE_STATE_LIMIT;
    const uint64_t payload[] = {event->hash, ~event->hash, 0};

    switch (event->kind) {
    case RIG_FIXED:
        KTRACE(fixed, payload[0], payload[1]);
        break;
    case RIG_BYTES:
        KTRACE(bytes, event->bytes, event->size);
        break;
    case RIG_NAMED:
        KTRACE(named, &mine[rig_subject(event->hash)], event->hash, rig_text(event->hash));
        break;
    case RIG_SWITCH:
        ktrace_switch(next, state);
        break;
    case RIG_SWITCH_BY_NAME:
        KTRACE(sched_switch, &mine[event->thread].record.name, event->thread, 0, state,
               &next->record.name, next->record.id, 0);
        ktrace_set_thread(&next->record);
        break;
    default:
        ktrace_record(KTRACE_FIRST_EVENT + RIG_FIXED, payload, 2 * sizeof(*payload));
    }
}

void rig_write(enum rig_kind kind, uint32_t size)
{
    struct rig_event event;

    rig_prepare(&event, kind, size);
    rig_emit(&event);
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

    if (argc == 3) {
        memcpy(&rig_mutant, argv[2], strnlen(argv[2], sizeof(rig_mutant)));
    }
    for (size_t i = 0; argc >= 2 && i < sizeof(proofs) / sizeof(proofs[0]); i++) {
        if (strcmp(argv[1], proofs[i].name) == 0) {
            proofs[i].prove();
            return 0;
        }
    }
    fprintf(stderr, "usage: %s PROOF [MUTANT]\n", argv[0]);
    return 2;
}
