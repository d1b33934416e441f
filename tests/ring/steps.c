/* The writer and the reader, each stopped after every instruction while the other side runs. */
#include <stdio.h>

#include "audit.h"
#include "stepper.h"

#define SLOTS 3
#define BURST 10 /* fixed events that fill a block */

static struct rig_event stepped_event;

static void write_many(uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        rig_cpu.clock++;
        rig_write(RIG_FIXED, 0);
    }
}

static void emit(void)
{
    rig_emit(&stepped_event);
}

static size_t step_write(enum rig_kind kind, uint32_t size, void (*interruption)(void),
                         void (*verdict)(void))
{
    rig_cpu.clock++;
    rig_prepare(&stepped_event, kind, size);
    return at_every_step(emit, interruption, verdict);
}

/*
 * Takes a write down each of its paths: fast and careful, with new handles and known ones, into a
 * new slot, into a used one, and dropped, while the counts and the sequence number carry.
 */
static void step_each_path(bool ticking, void (*interruption)(void), void (*verdict)(void))
{
    static const enum rig_kind kinds[] = {
        RIG_FIXED, RIG_FIXED, RIG_SWITCH, RIG_SWITCH, RIG_SWITCH, RIG_SHARED, RIG_SWITCH_BY_NAME,
        RIG_NAMED, RIG_BYTES, RIG_BYTES,  RIG_BYTES,  RIG_FIXED,  RIG_FIXED};
    size_t steps = 0;

    for (enum ktrace_mode mode = KTRACE_CIRCULAR; mode <= KTRACE_STREAMING; mode++) {
        rig_boot(1, SLOTS, mode, false);
        rig_age();
        rig_cpu.ticking = ticking;
        rig_threads = 2;
        rig_set_thread();
        for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++) {
            if (i == 12) {
                audit_pass(KTRACE_READ_CONSUME);
            }
            steps += step_write(kinds[i], RIG_MAX_BYTES, interruption, verdict);
        }
    }
    printf("%zu steps\n", steps);
}

static void *locate(void *root, int64_t offset, uint64_t size)
{
    (void)size;
    return (char *)root + offset;
}

/* The write under way is wholly there or wholly absent. */
static void check_end_during_write(const struct audit_ring *ring)
{
    CHECK(rig_cpu.attempts - ktrace_counts_total(&ring->end) <= 1);
}

static void read_as_dead_then_live(void)
{
    static struct ktrace_root copy;
    static struct audit_image image;
    static struct audit dead;

    CHECK(ktrace_recover(&copy, locate, ktrace_live_root()) == 0);
    audit_read(&image, &copy, 0, SIZE_MAX);
    audit_decode(&dead, &image);
    check_end_during_write(&dead.rings[0]);
    CHECK(dead.rings[0].half_written == (rig_ring(0)->room == 0));
    check_end_during_write(&audit_pass(KTRACE_READ_CONSUME)->rings[0]);
}

static void check_all_counted(void)
{
    write_many(2);
    const struct audit_ring *ring = &audit_pass(0)->rings[0];
    CHECK(ktrace_counts_total(&ring->end) == rig_cpu.attempts);
    CHECK(rig_ring(0)->overwrite || audit_overwritten(ring) == 0);
}

void prove_writer_steps(void)
{
    step_each_path(false, read_as_dead_then_live, check_all_counted);
}

/* As an NMI would, whatever the mask. */
static void write_nested(void)
{
    audit_nested = rig_cpu.attempts;
    rig_write(rig_cpu.attempts % 2 ? RIG_FIXED : RIG_BYTES, 30);
}

void prove_nested_writers(void)
{
    step_each_path(true, write_nested, check_all_counted);
}

static void migrate_if_allowed(void)
{
    if (!rig_cpu.masked) {
        rig_cpu.index = 1;
    }
}

static void check_written_where_it_ran(void)
{
    const struct audit *audit = audit_pass(0);

    CHECK(audit->rings[rig_cpu.clock_read_by].count == 1);
    CHECK(audit->rings[!rig_cpu.clock_read_by].count == 0);
}

void prove_migration(void)
{
    size_t steps = 0;

    for (enum rig_kind kind = RIG_FIXED; kind <= RIG_SHARED; kind += RIG_SHARED) {
        rig_boot(2, SLOTS, KTRACE_CIRCULAR, false);
        for (uint32_t cpu = 2; cpu-- > 0;) { /* the first event of a ring is never fast */
            rig_cpu.index = cpu;
            rig_cpu.attempts = 0;
            rig_write(RIG_FIXED, 0);
        }
        ktrace_rewind();
        steps += step_write(kind, 0, migrate_if_allowed, check_written_where_it_ran);
    }
    printf("%zu steps\n", steps);
}

static struct audit_image stepped_image;

static void read_consuming(void)
{
    audit_read(&stepped_image, ktrace_live_root(), KTRACE_READ_CONSUME, SIZE_MAX);
}

/* Laps a circular ring. In another, it closes the open block, fills the rest and drops. */
static void write_burst(void)
{
    write_many(SLOTS * BURST + 1);
}

/* The next pass takes up exactly where the stepped one ended. */
static void check_passes_join(void)
{
    static struct audit stepped;

    audit_decode(&stepped, &stepped_image);
    const struct audit_ring *first = &stepped.rings[0];
    const struct audit_ring *second = &audit_pass(0)->rings[0];
    CHECK(first->end.events == second->begin.events && first->end.full == second->begin.full);
    CHECK(ktrace_counts_total(&second->end) == rig_cpu.attempts);
    CHECK(rig_ring(0)->overwrite || audit_overwritten(first) + audit_overwritten(second) == 0);
}

void prove_reader_steps(void)
{
    size_t steps = 0;

    for (enum ktrace_mode mode = KTRACE_CIRCULAR; mode <= KTRACE_STREAMING; mode++) {
        rig_boot(1, SLOTS, mode, false);
        rig_age();
        write_many(BURST - 2);
        audit_pass(KTRACE_READ_CONSUME);
        write_many(4);
        steps += at_every_step(read_consuming, write_burst, check_passes_join);
    }
    printf("%zu steps\n", steps);
}
