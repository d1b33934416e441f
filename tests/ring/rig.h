/*
 * What the proofs of the ring share: a port whose CPU and clock the test sets, and numbered events
 * that check themselves. tests/system/test_ring_proof.py builds the proofs and their mutants.
 */
#ifndef TESTS_RING_RIG_H
#define TESTS_RING_RIG_H

#include "ktrace/core/state.h"

#define RIG_CPUS 2
#define RIG_MAX_SLOTS 8
#define RIG_MAX_THREADS 40 /* more than a block has handles */
#define RIG_MAX_BYTES 120

#define CHECK(property) ((property) ? (void)0 : rig_fail(__FILE__, __LINE__, #property))

/* clang-format off */
#define RIG_EVENTS(GROUP, EVENT) \
    EVENT(probe, rig, fixed, "", (u64, first), (u64, second)) \
    EVENT(probe, rig, bytes, "", (bytes, data)) \
    EVENT(probe, rig, named, "", (thread, subject), (u64, hash), (literal, text)) \
    KTRACE_THREAD_EVENTS(EVENT)
/* clang-format on */
KTRACE_DECLARE_EVENTS(RIG_EVENTS);

/* The ways to write an event. The first four are in the order of their ids. */
enum rig_kind {
    RIG_FIXED,
    RIG_BYTES,
    RIG_NAMED,
    RIG_SWITCH,         /* by ktrace_switch() */
    RIG_SWITCH_BY_NAME, /* by KTRACE(sched_switch) and ktrace_set_thread() */
    RIG_SHARED,         /* RIG_FIXED, by the writer that all events share */
    RIG_KINDS,
};

struct rig_event {
    enum rig_kind kind;
    uint32_t size; /* of RIG_BYTES: from 8 to RIG_MAX_BYTES */
    uint64_t hash; /* of all that the trace should say about it; its fields are made from this */
    uint64_t thread;
    uint8_t bytes[RIG_MAX_BYTES];
};

struct rig_cpu {
    uint32_t index;
    bool masked;
    bool ticking; /* each read moves the clock on */
    uint64_t clock;
    uint32_t clock_read_by; /* the CPU that last read it */
    uint64_t attempts;      /* the number of the next event */
    uint64_t thread;        /* 0 until there is one */
};

extern _Thread_local volatile struct rig_cpu rig_cpu;
extern uint32_t rig_threads; /* how many take turns on each CPU, from id 1 */

_Noreturn void rig_fail(const char *file, int line, const char *property);
uint64_t rig_random(uint64_t *seed, uint64_t limit);

/* Starts a new trace in the memory of the last, which is left dirty, as after a warm reset. */
void rig_boot(uint32_t cpus, uint32_t slots, enum ktrace_mode mode, bool pin_boot);
/* Puts every count of an empty ring just below its limit. */
void rig_age(void);
struct ktrace_ring *rig_ring(uint32_t cpu);
/* Runs the next thread, with no event. */
void rig_set_thread(void);
void rig_write(enum rig_kind kind, uint32_t size);

/* rig_write() in two halves, so that a test can step through the library's alone. */
void rig_prepare(struct rig_event *event, enum rig_kind kind, uint32_t size);
void rig_emit(const struct rig_event *event);

/* What an event holds. */
uint64_t rig_hash(uint64_t number, uint64_t time, uint64_t thread);
uint8_t rig_byte(uint64_t hash, uint32_t size, uint32_t index);
const char *rig_text(uint64_t hash);
uint64_t rig_subject(uint64_t hash);
uint64_t rig_next_thread(uint64_t thread);
bool rig_is_thread(const struct ktrace_thread_record *record, uint64_t id);

void prove_against_model(void);
void prove_writer_steps(void);
void prove_nested_writers(void);
void prove_migration(void);
void prove_reader_steps(void);
void prove_racing_threads(void);

#endif
