/*
 * What the proofs of the ring share: a port whose CPU and clock the test sets, and numbered events
 * that check themselves. tests/system/test_ring_proof.py builds the proofs and their mutants.
 */
#ifndef TESTS_RING_RIG_H
#define TESTS_RING_RIG_H

#include "ktrace/core/state.h"

#define RIG_CPUS 2
#define RIG_MAX_SLOTS 8
#define RIG_MAX_WORDS (KTRACE_MAX_PAYLOAD / 8)
#define RIG_FAST_WORDS 2 /* events of this size take the fast path */

#define CHECK(property) ((property) ? (void)0 : rig_fail(__FILE__, __LINE__, #property))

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

_Noreturn void rig_fail(const char *file, int line, const char *property);
uint64_t rig_random(uint64_t *seed, uint64_t limit);

/* Starts a new trace in the memory of the last, which is left dirty, as after a warm reset. */
void rig_boot(uint32_t cpus, uint32_t slots, enum ktrace_mode mode, bool pin_boot);
/* Puts every count of an empty ring just below its limit. */
void rig_age(void);
struct ktrace_ring *rig_ring(uint32_t cpu);
void rig_switch_thread(void);
void rig_write(uint32_t words);

/* rig_write() in two halves, so that a test can step through the library's alone. */
void rig_fill(uint64_t *payload, uint32_t words);
void rig_emit(const uint64_t *payload, uint32_t words);

/* Each word of an event depends on all that the trace should say about it. */
uint64_t rig_word(uint64_t number, uint64_t time, uint64_t thread, uint32_t words, uint32_t index);

void prove_against_model(void);
void prove_writer_steps(void);
void prove_nested_writers(void);
void prove_migration(void);
void prove_reader_steps(void);
void prove_racing_threads(void);

#endif
