/*
 * Rings know a thread as a struct ktrace_thread. A kernel that calls ktrace_switch() keeps these
 * itself; for one that passes names and ids, this cache does. An id has two places in it, and the
 * running thread's is never overwritten, so an NMI always finds a whole one.
 */
#include "../base/bytes.h"
#include "thread.h"

#define THREAD_GONE UINT64_MAX /* the id of a cache entry that must match no more */

KTRACE_STATIC_ASSERT((KTRACE_THREAD_CACHE & (KTRACE_THREAD_CACHE - 1)) == 0 &&
                         KTRACE_THREAD_CACHE >= 2 * KTRACE_MAX_CPUS,
                     "KTRACE_THREAD_CACHE");

/* CPU n has entries n, n + stride, and so on. Before ktrace_init() there is one for each. */
static struct ktrace_thread thread_cache[KTRACE_THREAD_CACHE];
static uint32_t thread_shared_by; /* a power of two */
#define thread_stride KTRACE_CPUS(thread_shared_by)

static bool thread_is_cached(const struct ktrace_thread *thread)
{
    return (uintptr_t)thread - (uintptr_t)thread_cache < sizeof(thread_cache);
}

void ktrace_share_thread_cache(void)
{
    struct ktrace_cpu *cpu = ktrace_state.cpus;

    /* The one CPU that ran so far may be using an entry that is about to be another's. */
    if (thread_shared_by < ktrace_state.cpu_count && thread_is_cached(cpu->thread)) {
        ktrace_copy(thread_cache, cpu->thread, sizeof(*thread_cache));
        cpu->thread = thread_cache;
    }
    while (thread_shared_by < ktrace_state.cpu_count) {
        thread_shared_by += thread_shared_by + (thread_shared_by == 0);
    }
}

KTRACE_INLINE bool thread_is(const struct ktrace_thread *thread, uint64_t id,
                             const union ktrace_name *name)
{
    return thread->record.id == id && ktrace_same_name(&thread->record.name, name);
}

/* The first place of an id. The second is `thread_stride` further on. */
KTRACE_INLINE struct ktrace_thread *thread_home(const struct ktrace_cpu *cpu, uint64_t id)
{
    const uint32_t hash = (uint32_t)id * 0x9e3779b1U >> 20;

    return &thread_cache[(hash * 2 * thread_stride) % KTRACE_THREAD_CACHE +
                         (uint32_t)(cpu - ktrace_state.cpus)];
}

/* Takes one of an id's places: its own if it has one, or else the one described longer ago. */
static struct ktrace_thread *thread_evict(const struct ktrace_cpu *cpu, uint64_t id,
                                          const union ktrace_name *name)
{
    struct ktrace_thread *const first = thread_home(cpu, id);
    struct ktrace_thread *const second = first + thread_stride;
    const bool prefers_first =
        first->record.id == id || (second->record.id != id && first->key <= second->key);
    struct ktrace_thread *const thread =
        second == cpu->thread || (first != cpu->thread && prefers_first) ? first : second;

    thread->record.id = id;
    thread->record.name.words[0] = name->words[0];
    thread->record.name.words[1] = name->words[1];
    thread->record.process = 0;
    thread->key = 0;
    return thread;
}

KTRACE_INLINE struct ktrace_thread *thread_find(const struct ktrace_cpu *cpu, uint64_t id,
                                                const union ktrace_name *name)
{
    struct ktrace_thread *const first = thread_home(cpu, id);

    return thread_is(first, id, name)                   ? first
           : thread_is(first + thread_stride, id, name) ? first + thread_stride
                                                        : NULL;
}

static __attribute__((noinline)) struct ktrace_thread *
thread_remember(struct ktrace_cpu *cpu, const struct ktrace_thread_record *record)
{
    struct ktrace_thread *const former = cpu->thread;
    struct ktrace_thread *const thread = thread_evict(cpu, record->id, &record->name);

    ktrace_copy(&thread->record, record, sizeof(*record));
    if (thread_is_cached(former) && former != thread && former->record.id == record->id) {
        /* The running thread was renamed. */
        thread->priority = former->priority;
        KTRACE_STORE(cpu->thread, thread);
        KTRACE_STORE(former->record.id, THREAD_GONE);
    }
    return thread;
}

void ktrace_set_thread(const struct ktrace_thread_record *thread)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    struct ktrace_thread *known = thread_find(cpu, thread->id, &thread->name);

    if (!KTRACE_LIKELY(known != NULL && known->record.process == thread->process &&
                       (thread->process == 0 ||
                        ktrace_same_name(&known->record.process_name, &thread->process_name)))) {
        known = thread_remember(cpu, thread);
    }
    ktrace_run_thread(cpu, known, KTRACE_ACQUIRE(cpu->instances), saved);
}

static void thread_set_priority(struct ktrace_thread *thread, int32_t priority)
{
    if (thread->priority != priority) {
        thread->priority = priority;
        thread->key = 0;
    }
}

/* For a switch that does not start from the running thread. */
static __attribute__((noinline)) void
thread_record_foreign_switch(const union ktrace_name *name, uint64_t id, int32_t priority,
                             uint32_t state, struct ktrace_thread *next, uintptr_t saved)
{
    struct ktrace_thread previous;

    previous.record.id = id;
    previous.record.name.words[0] = name->words[0];
    previous.record.name.words[1] = name->words[1];
    previous.priority = priority;
    ktrace_emit_switch(ktrace_this_cpu(), &previous, next, state, saved);
}

void ktrace_record_switch(const union ktrace_name *name, uint64_t id, int32_t priority,
                          uint32_t state, const union ktrace_name *next_name, uint64_t next_id,
                          int32_t next_priority)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    struct ktrace_cpu *cpu = ktrace_this_cpu();
    struct ktrace_ring *ring = KTRACE_LOAD(cpu->routes[KTRACE_WRITES_SWITCH]);
    struct ktrace_thread *previous = cpu->thread;
    struct ktrace_thread *next = thread_find(cpu, next_id, next_name);
    struct ktrace_reservation room;

    next = KTRACE_LIKELY(next != NULL) ? next : thread_evict(cpu, next_id, next_name);
    thread_set_priority(next, next_priority);
    if (!KTRACE_LIKELY(previous != NULL && previous != next && thread_is(previous, id, name))) {
        thread_record_foreign_switch(name, id, priority, state, next, saved);
    } else if (thread_set_priority(previous, priority),
               KTRACE_IS_RING(ring) && state < KTRACE_STATE_LIMIT &&
                   (ktrace_begin_switch(&room, ring, previous, next, state) ||
                    (ktrace_ring_describe(ring, next) &&
                     ktrace_begin_switch(&room, ring, previous, next, state)))) {
        /* Events are still the previous thread's until ktrace_set_thread(). */
        ktrace_ring_go_ahead(ring, ring->block->fill + room.step);
        ktrace_publish(&room, ring);
    } else {
        ktrace_emit_switch(cpu, previous, next, state, saved);
    }
    ktrace_port_restore_interrupts(saved);
}
