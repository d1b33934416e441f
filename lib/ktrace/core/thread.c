/* Who runs on each CPU, and the record of a switch. */
#include "thread.h"

#include "../base/bytes.h"
#include "../format/decode.h"

void ktrace_make_name(union ktrace_name *name, const char *text)
{
    ktrace_zero(name, sizeof(*name));
    for (size_t i = 0; i + 1 < sizeof(name->text) && text[i] != '\0'; i++) {
        KTRACE_STORE(name->text[i], text[i]);
    }
}

static __attribute__((noinline)) void thread_tell_all(const struct ktrace_cpu *cpu,
                                                      ktrace_instances followers, uintptr_t saved)
{
    KTRACE_EACH_INSTANCE (index, followers) {
        ktrace_ring_follow(KTRACE_LOAD(cpu->rings[index]), cpu->thread);
    }
    ktrace_port_restore_interrupts(saved);
}

KTRACE_INLINE void thread_run(struct ktrace_cpu *cpu, struct ktrace_thread *thread,
                              ktrace_instances followers, uintptr_t saved)
{
    KTRACE_STORE(cpu->thread, thread);
    /* The usual case needs no loop, and so saves no registers. */
    if (KTRACE_MAX_INSTANCES > 1 && !KTRACE_LIKELY(followers == KTRACE_MAIN)) {
        thread_tell_all(cpu, followers, saved);
        return;
    }
    if (followers != 0) {
        ktrace_ring_follow(KTRACE_LOAD(cpu->rings[0]), thread);
    }
    ktrace_port_restore_interrupts(saved);
}

__attribute__((noinline)) void ktrace_run_thread(struct ktrace_cpu *cpu,
                                                 struct ktrace_thread *thread,
                                                 ktrace_instances followers, uintptr_t saved)
{
    thread_run(cpu, thread, followers, saved);
}

void ktrace_thread_changed(struct ktrace_thread *thread)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_cpu *cpu = ktrace_this_cpu();

    KTRACE_STORE(thread->key, 0);
    ktrace_run_thread(cpu, cpu->thread, cpu->thread == thread ? KTRACE_ACQUIRE(cpu->instances) : 0,
                      saved);
}

/* `fields` are needed only by rules, and by a record that is not `brief`. */
static void thread_emit(struct ktrace_cpu *cpu, const uint64_t *fields, struct ktrace_thread *brief,
                        uint32_t state, uintptr_t saved)
{
    const uint32_t id = ktrace_state.codebook->switch_event;
    struct ktrace_hit hit;

    ktrace_hit_init(&hit, cpu, id, fields, KTRACE_SWITCH_SIZE);
    if (brief != NULL) {
        hit.code = KTRACE_CODE_SWITCH;
        hit.subject = brief;
        hit.size = (uint16_t)state;
    }
    ktrace_emit(&hit, fields != NULL && ktrace_has_rules(id), saved);
}

/* It is not inlined, so that the usual switch needs no stack for the fields. */
static __attribute__((noinline)) void thread_emit_with_fields(struct ktrace_cpu *cpu,
                                                              const struct ktrace_thread *previous,
                                                              struct ktrace_thread *next,
                                                              uint32_t state, uintptr_t saved)
{
    const bool brief = previous == cpu->thread && state < KTRACE_STATE_LIMIT;
    struct ktrace_thread_fields fields[2];

    ktrace_lead_with_thread(&fields[0], previous);
    ktrace_lead_with_thread(&fields[1], next);
    fields[0].state = state;
    fields[1].state = 0;
    thread_emit(cpu, fields->name.words, brief ? next : NULL, state, saved);
}

void ktrace_emit_switch(struct ktrace_cpu *cpu, const struct ktrace_thread *previous,
                        struct ktrace_thread *next, uint32_t state, uintptr_t saved)
{
    if (previous == cpu->thread && state < KTRACE_STATE_LIMIT &&
        !ktrace_has_rules(ktrace_state.codebook->switch_event)) {
        thread_emit(cpu, NULL, next, state, saved);
    } else {
        thread_emit_with_fields(cpu, previous, next, state, saved);
    }
}

static __attribute__((noinline)) void thread_switch_carefully(struct ktrace_thread *next,
                                                              uint32_t state, uintptr_t saved)
{
    struct ktrace_cpu *cpu = ktrace_this_cpu();

    ktrace_emit_switch(cpu, cpu->thread, next, state, saved);
    ktrace_run_thread(cpu, next, KTRACE_ACQUIRE(cpu->instances), saved);
}

/* Ends a switch whose record is written. */
KTRACE_INLINE void thread_end_switch(struct ktrace_cpu *cpu, struct ktrace_thread *next,
                                     const struct ktrace_reservation *room,
                                     struct ktrace_ring *ring, uintptr_t saved)
{
    KTRACE_STORE(cpu->thread, next);
    ktrace_publish(room, ring);
    if (KTRACE_MAX_INSTANCES > 1 && !KTRACE_LIKELY(cpu->instances == ring->bit)) {
        thread_tell_all(cpu, KTRACE_ACQUIRE(cpu->instances) & ~(uint32_t)ring->bit, saved);
    } else {
        ktrace_port_restore_interrupts(saved);
    }
}

/* The first switch to a thread in each block describes it, and tries again. */
static __attribute__((noinline)) void thread_switch_to_stranger(struct ktrace_thread *next,
                                                                uint32_t state, uintptr_t saved,
                                                                struct ktrace_ring *ring)
{
    struct ktrace_reservation room;

    if (KTRACE_FAST_PATH && ktrace_ring_describe(ring, next)) {
        struct ktrace_cpu *cpu = ktrace_this_cpu();
        if (ktrace_begin_switch(&room, ring, cpu->thread, next, state)) {
            thread_end_switch(cpu, next, &room, ring, saved);
            return;
        }
    }
    thread_switch_carefully(next, state, saved);
}

void ktrace_switch(struct ktrace_thread *next, uint32_t state)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    struct ktrace_ring *ring = KTRACE_LOAD(cpu->routes[KTRACE_WRITES_SWITCH]);

    if (KTRACE_IS_RING(ring) && KTRACE_LIKELY(cpu->thread != NULL && state < KTRACE_STATE_LIMIT)) {
        struct ktrace_reservation room;
        if (ktrace_begin_switch(&room, ring, cpu->thread, next, state)) {
            thread_end_switch(cpu, next, &room, ring, saved);
        } else {
            thread_switch_to_stranger(next, state, saved, ring);
        }
    } else if (ring == KTRACE_ROUTE_OFF || cpu->thread == NULL) {
        if (KTRACE_FAST_PATH) {
            thread_run(cpu, next, KTRACE_ACQUIRE(cpu->instances), saved);
        } else {
            ktrace_run_thread(cpu, next, KTRACE_ACQUIRE(cpu->instances), saved);
        }
    } else {
        thread_switch_carefully(next, state, saved);
    }
}
