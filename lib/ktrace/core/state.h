/* The library's private state, and what its core offers to the optional parts. */
#ifndef KTRACE_STATE_H
#define KTRACE_STATE_H

#include "../base/assert.h"
#include "../image/image.h"

#define KTRACE_MAIN 1U /* the bit of the instance `main`, which is instance 0 */

/* The library's own events, besides the two that format.h has. */
enum ktrace_builtin_event {
    KTRACE_ID_FUNCTION = 1,
    KTRACE_ID_FUNCTION_ARGUMENTS,
    KTRACE_ID_ENTRY_ARGUMENTS = KTRACE_ID_ENTRY + 1,
    KTRACE_ID_LATE_ENTRY,
    KTRACE_ID_LATE_ENTRY_ARGUMENTS,
    KTRACE_ID_EXIT_RESULT = KTRACE_ID_EXIT + 1,
    KTRACE_ID_OVERRUN,
    KTRACE_ID_STACK,
    KTRACE_ID_IRQSOFF,
    KTRACE_ID_WAKEUP,
    KTRACE_ID_SAMPLE = KTRACE_FIRST_EVENT - 1,
};

/* What a CPU's route for a switch or a log message is when it is not a ring. */
#define KTRACE_ROUTE_OFF ((struct ktrace_ring *)0)
#define KTRACE_ROUTE_SHARED ((struct ktrace_ring *)1)
#define KTRACE_IS_RING(route) KTRACE_LIKELY((uintptr_t)(route) > 1)

/* Written by its CPU alone, but for the first three. */
struct ktrace_cpu {
    uint32_t instances; /* those that have a ring for this CPU, and want its events */
    struct ktrace_ring *rings[KTRACE_MAX_INSTANCES]; /* the live ones of these */
    struct ktrace_ring *routes[KTRACE_LIBRARY_WRITERS];
    struct ktrace_thread *thread; /* NULL until there is one */
    uintptr_t last_key;
    uint32_t index;
#if KTRACE_SETTINGS
    uint32_t trigger_depth;
    uintptr_t saved_interrupts; /* of the event being dispatched */
#endif
#if KTRACE_TRIGGERS
    uint64_t masked_since;
    uintptr_t masked_at;
#endif
} __attribute__((aligned(KTRACE_MAX_CPUS > 1 ? 128 : 4)));

#define KTRACE_MAX_PIDS 8U

/* Ids of threads or processes. */
struct ktrace_pids {
    uint64_t count;
    uint64_t ids[KTRACE_MAX_PIDS];
};

/* Each list of those to trace is followed by a list of those to leave out. */
enum ktrace_pid_list {
    KTRACE_PIDS_OF_CALLS = 0,
    KTRACE_PIDS_OF_EVENTS = 2,
};

/* No bit is set by default. */
enum ktrace_option {
    KTRACE_OPTION_STACKTRACE = 1U << 0,
    KTRACE_OPTION_FUNCTION_ARGUMENTS = 1U << 1,
    KTRACE_OPTION_GRAPH_ARGUMENTS = 1U << 2,
    KTRACE_OPTION_GRAPH_RESULT = 1U << 3,
    KTRACE_OPTION_NO_GRAPH_INTERRUPTS = 1U << 4,
    KTRACE_OPTION_GRAPH_UNION = 1U << 5,
    KTRACE_OPTION_FUNCTION_STACK = 1U << 6,
};

/* An instance's plain settings. The action `reset` zeroes `tracer` and all that follows it. */
struct ktrace_instance_settings {
    uint32_t mode;
    uint32_t tracer;
#if KTRACE_SETTINGS
    uint64_t skipped_cpus;
    uint64_t threshold; /* nanoseconds */
    struct ktrace_pids pids[4];
    uint32_t options;
    uint32_t max_depth;
    uint32_t profile_hz;   /* samples of each CPU a second; 0 for none */
    uint16_t lists_in_use; /* a bit for each function list that is not empty */
    uint16_t spare;        /* it asked for a spare buffer */
#endif
};

struct ktrace_instance {
    struct ktrace_buffer *buffers[2]; /* live and spare */
    uint32_t live;
    struct ktrace_instance_settings settings;
};

/* A word of instance bits that triggers change too. */
typedef uint32_t ktrace_instances;

/* Takes an event of fixed fields through its rules to the rings, and restores `saved`. */
struct ktrace_event_state;
typedef void ktrace_rules_hook(size_t id, const uint64_t *payload, size_t size, uintptr_t saved,
                               const struct ktrace_event_state *event);

#define KTRACE_NOT_PLAIN 0x80U

struct ktrace_event_state {
    ktrace_instances recorded;
#if KTRACE_SETTINGS
    uint16_t filtered; /* the instances that filter it */
    bool general;      /* it has rules, or a trigger can enable it */
    /*
     * Its instance, if it has just one and that is plain on every CPU; else KTRACE_NOT_PLAIN. The
     * second is for an event with no rules but that instance's filter.
     */
    uint8_t plain_index;
    uint8_t filtered_index;
    ktrace_rules_hook *run_rules; /* NULL while it has none */
    struct ktrace_rule *before;   /* filters, and triggers that act before the write */
    struct ktrace_rule *after;
    const struct ktrace_predicate *sole_filter; /* its only rule, if that is a quick filter */
#endif
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each CPU has its own cache lines */
struct ktrace_state {
    const struct ktrace_event_list *list;
    struct ktrace_codebook *codebook;
    uint16_t library_events[KTRACE_LIBRARY_WRITERS]; /* their ids, or 0 */
    uint32_t cpu_count;
    uint64_t clock_hz;
    ktrace_instances on;
    ktrace_instances buffered; /* those with a buffer */
    ktrace_instances general;  /* those whose events can never take the fast path */
    ktrace_instances lapsed;   /* those that had an event turned off since their last rewind */
    bool frozen;
    bool pin_boot;
#if KTRACE_SETTINGS
    void (*routes_changed)(void); /* for writers that keep routes of their own; may be NULL */
    void (*dispatch)(struct ktrace_hit *hit); /* the same as `run_rules`, for any event */
    struct ktrace_inspector inspector;
    uint32_t dynamic_events; /* the ids that probes and synthetic events have taken */
    uint32_t tracers;        /* a bit for each that the port offers */
#endif
    struct ktrace_cpu cpus[KTRACE_MAX_CPUS]; /* early, since a small offset saves instructions */
    struct ktrace_instance instances[KTRACE_MAX_INSTANCES];
    struct ktrace_event_state events[KTRACE_MAX_EVENTS];
};

extern struct ktrace_state ktrace_state;

/* NOLINTBEGIN(bugprone-macro-parentheses): `index` is being declared */
/* Visits the index of each bit that is set. */
#define KTRACE_EACH_BIT(index, bits)                                                           \
    for (uint32_t index = 0, rest_##index = (bits); rest_##index; index++, rest_##index >>= 1) \
        if (rest_##index & 1)

/* These let the compiler drop what a small build cannot have. */
#define KTRACE_BUFFERS (KTRACE_SETTINGS ? 2U : 1U) /* of an instance: live and spare */
#if KTRACE_MAX_INSTANCES > 1
#define KTRACE_EACH_INSTANCE KTRACE_EACH_BIT
#else
#define KTRACE_EACH_INSTANCE(index, bits)        \
    for (uint32_t index = 0; index < 1; index++) \
        if ((bits)&1)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

KTRACE_INLINE size_t ktrace_cpu_index(void)
{
    return KTRACE_MAX_CPUS > 1 && !KTRACE_MUTANT(CPUS_SHARE_RING) ? ktrace_port_cpu() : 0;
}

KTRACE_INLINE struct ktrace_cpu *ktrace_this_cpu(void)
{
    struct ktrace_cpu *cpu = &ktrace_state.cpus[ktrace_cpu_index()];

    if (KTRACE_MAX_CPUS > 1) {
        __asm__("" : "+r"(cpu)); /* or compilers work out each member's address anew */
    }
    return cpu;
}

/* The running thread; all zeros where there are no threads. */
static inline const struct ktrace_thread_record *ktrace_running(const struct ktrace_cpu *cpu)
{
    static const struct ktrace_thread_record none;

    return cpu->thread != NULL ? &cpu->thread->record : &none;
}

#if KTRACE_SETTINGS
/* What the inspector says of the running code; 0 with none. A pack knows about masking itself. */
KTRACE_INLINE uint32_t ktrace_context(uintptr_t saved)
{
    uint32_t (*const inspect)(uintptr_t) = ktrace_state.inspector.context;

#ifdef KTRACE_ARCH
    return inspect == NULL
               ? 0
               : inspect(saved) | (ktrace_arch_was_masked(saved) ? KTRACE_INTERRUPTS_OFF : 0U);
#else
    return inspect == NULL ? 0 : inspect(saved);
#endif
}
#endif

static inline struct ktrace_buffer *ktrace_live_buffer(uint32_t instance)
{
    const struct ktrace_instance *state = &ktrace_state.instances[instance];
    return KTRACE_LOAD(state->buffers[KTRACE_SETTINGS ? KTRACE_LOAD(state->live) & 1 : 0]);
}

static inline uint32_t ktrace_instance_index(ktrace_instances bit)
{
    uint32_t index = 0;

    while (bit >> index > 1) {
        index++;
    }
    return index;
}

/* Sets the `mask` bits of a word to those of `value`, where triggers may change other bits. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the atomic operations write it */
static inline void ktrace_change_bits(uint32_t *word, uint32_t mask, uint32_t value)
{
#if KTRACE_TRIGGERS && KTRACE_MAX_CPUS > 1
    __atomic_fetch_or(word, mask & value, __ATOMIC_RELEASE);
    __atomic_fetch_and(word, ~mask | value, __ATOMIC_RELEASE);
#elif KTRACE_TRIGGERS
    const uintptr_t saved = ktrace_port_mask_interrupts();
    KTRACE_RELEASE(*word, (*word & ~mask) | (value & mask));
    ktrace_port_restore_interrupts(saved);
#else
    KTRACE_RELEASE(*word, (*word & ~mask) | (value & mask));
#endif
}

/* control.c */
KTRACE_PRIVATE void ktrace_set_on(ktrace_instances instances, bool on);
/* Sets an event's bits in `mask`. Returns the lapsed instances that gain it, for the next call. */
KTRACE_PRIVATE ktrace_instances ktrace_switch_event(uint32_t id, ktrace_instances mask,
                                                    ktrace_instances value);
KTRACE_PRIVATE void ktrace_mark_gap(ktrace_instances instances);
KTRACE_PRIVATE void ktrace_rewind_buffer(struct ktrace_buffer *buffer);
KTRACE_PRIVATE void ktrace_pin_buffer(struct ktrace_buffer *buffer);
KTRACE_PRIVATE void ktrace_synchronize(void);
KTRACE_PRIVATE uint64_t ktrace_nanoseconds(uint64_t ticks);

/* route.c. Call the first after any change to what is enabled, the second after a snapshot. */
KTRACE_PRIVATE void ktrace_reroute(void);
KTRACE_PRIVATE void ktrace_point_to_live_rings(uint32_t instance);

/* clock.c. Tells a narrow clock of a reading from before its first. */
KTRACE_PRIVATE void ktrace_start_clock(uint64_t reading);

/* thread_cache.c. It acts when the number of CPUs has grown, before the new ones run. */
KTRACE_PRIVATE void ktrace_share_thread_cache(void);

/* describe.c */
#define ktrace_describe_builtin(id, schema) \
    ktrace_add_line("event 0x", id, "function ftrace/" schema)

#endif
