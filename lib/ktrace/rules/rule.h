/*
 * A rule is a filter, a trigger, a histogram, or the definition of a probe or a synthetic event.
 * Events walk lists of rules with interrupts masked and no lock, so a rule is freed only after it
 * is unlinked and the CPUs are synchronized.
 */
#ifndef KTRACE_RULE_H
#define KTRACE_RULE_H

#include "../core/dispatch.h"
#include "field.h"

#define KTRACE_MAX_FIELDS 16U /* of a probe or a synthetic event */
#define KTRACE_RULE_NEEDS 4U
#define KTRACE_RULE_TARGETS 8U

enum ktrace_rule_kind {
    KTRACE_RULE_FILTER,
    KTRACE_RULE_TRIGGER,
    KTRACE_RULE_FUNCTION_TRIGGER,
    /* The rest define events. */
    KTRACE_RULE_SYNTHETIC,
    KTRACE_RULE_PROBE,
    KTRACE_RULE_SYSCALL,
};

struct ktrace_rule {
    struct ktrace_rule *next;
    const struct ktrace_predicate *filter;
    void (*fire)(struct ktrace_rule *rule, struct ktrace_hit *hit);
    ktrace_instances instance; /* 0 for the definition of an event, which all share */
    bool quick;                /* a filter that reads nothing but whole payload words */
    uint16_t event;
    uint16_t targets[KTRACE_RULE_TARGETS]; /* events that it switches or emits */
    uint32_t command;                      /* of a trigger: enum ktrace_trigger_command */
    uint32_t left;                         /* times that it may still fire */

    /* Events never read the rest. */
    bool fresh;     /* a draft has added it */
    bool dying;     /* a draft has removed it */
    bool switches;  /* it turns its instance on or off */
    bool snapshots; /* its instance needs a spare buffer */
    uint8_t kind;
    struct ktrace_rule **list; /* where it is linked while in force */
    struct ktrace_rule *later; /* in the list of all rules */
    const struct ktrace_rule *needs[KTRACE_RULE_NEEDS];
    void (*start)(struct ktrace_rule *rule); /* called when it comes into force */
    void (*destroy)(struct ktrace_rule *rule);
    const char *text;             /* as typed */
    struct ktrace_schema *schema; /* of the event that it defines */
    size_t size;
    size_t filter_size;
};

/* Those that turn something on come first: they act before the event is written. */
enum ktrace_trigger_command {
    KTRACE_TRACEON,
    KTRACE_ENABLE_EVENT,
    KTRACE_ENABLE_HISTOGRAM,
    KTRACE_TRACEOFF,
    KTRACE_DISABLE_EVENT,
    KTRACE_DISABLE_HISTOGRAM,
    KTRACE_STACKTRACE,
    KTRACE_SNAPSHOT,
};

#define KTRACE_UNLIMITED UINT32_MAX

/* Passes on the hits of raw_syscalls/sys_enter or sys_exit that are of one syscall. */
struct ktrace_syscall_rule {
    struct ktrace_rule rule;
    struct ktrace_field field;
    uint64_t number;
};

/* An event of the scheduler, and the field with the thread that it acts on. */
struct ktrace_other_thread {
    uint32_t event;
    struct ktrace_field field;
};

#define KTRACE_OTHER_THREADS 3U
extern struct ktrace_other_thread ktrace_other_threads[KTRACE_OTHER_THREADS];

/* With one CPU, masked interrupts make these atomic, and the CPU may have no instruction for it. */
#if KTRACE_MAX_CPUS > 1
#define KTRACE_ADD(word, amount) __atomic_fetch_add(&(word), (amount), __ATOMIC_RELEASE)
#define KTRACE_SWAP(word, value) __atomic_exchange_n(&(word), (value), __ATOMIC_ACQ_REL)
#define KTRACE_REPLACE(word, expected, value)                                           \
    __atomic_compare_exchange_n(&(word), &(expected), (value), false, __ATOMIC_ACQ_REL, \
                                __ATOMIC_ACQUIRE)
#else
#define KTRACE_SWAP(word, value)                     \
    __extension__({                                  \
        const __typeof__(word) ktrace_former = word; \
        (word) = (value);                            \
        ktrace_former;                               \
    })
#define KTRACE_ADD(word, amount) KTRACE_SWAP(word, (word) + (amount))
#define KTRACE_REPLACE(word, expected, value) \
    ((word) == (expected) ? ((word) = (value), true) : ((expected) = (word), false))
#endif

/* run.c. Call the first after linking or unlinking rules. The others need interrupts masked. */
void ktrace_hook_rules(uint32_t event_limit, ktrace_instances stack_tracing,
                       ktrace_instances by_thread);
/* Whether a pair of lists from enum ktrace_pid_list chooses a thread. */
bool ktrace_pids_choose(const struct ktrace_pids *pair, uint64_t id, uint64_t process);
void ktrace_dispatch(struct ktrace_hit *hit);
void ktrace_write_stack(ktrace_instances instances, const struct ktrace_hit *hit);

/* trigger.c: each is a rule's `fire`. */
void ktrace_syscall_hit(struct ktrace_rule *rule, struct ktrace_hit *hit);
void ktrace_trigger_hit(struct ktrace_rule *rule, struct ktrace_hit *hit);

/* replay.c */
void ktrace_replay(struct ktrace_buffer *early);

/* latency.c. Call it when tracers change. The instances in `restarted` forget their worst case. */
void ktrace_update_latency(ktrace_instances restarted);

#endif
