/*
 * The settings in force, and the draft through which they change.
 *
 * ktrace_set() copies the plain values to a draft and lets each line edit it. What needs memory (a
 * filter, a trigger, a probe) is a *rule*, which a line adds as fresh or marks as dying. Only when
 * every line is accepted and every buffer allocated does the commit touch what events see, and it
 * cannot fail. Events walk lists of rules with interrupts masked and no lock, so a rule is freed
 * only after it is unlinked and the CPUs are synchronized.
 */
#ifndef KTRACE_DRAFT_H
#define KTRACE_DRAFT_H

#include "../core/schema.h"

#define KTRACE_MAX_PIDS 8U
#define KTRACE_MAX_RULES 512U
#define KTRACE_MAX_VALUE 1023U /* the longest filter, trigger or probe */
#define KTRACE_RULE_NEEDS 4U
#define KTRACE_RULE_TARGETS 8U

/* In the order of KTRACE_OPTION_NAMES. */
enum ktrace_option {
    KTRACE_OPTION_STACKTRACE = 1U << 0,
    KTRACE_OPTION_FUNCTION_ARGUMENTS = 1U << 1,
    KTRACE_OPTION_GRAPH_ARGUMENTS = 1U << 2,
    KTRACE_OPTION_GRAPH_RESULT = 1U << 3,
    KTRACE_OPTION_GRAPH_INTERRUPTS = 1U << 4,
    KTRACE_OPTION_GRAPH_UNION = 1U << 5,
};

#define KTRACE_OPTION_NAMES \
    "stacktrace func-args funcgraph-args funcgraph-retval funcgraph-irqs funcgraph-union"
#define KTRACE_MODE_NAMES "oneshot circular streaming"
#define KTRACE_TRACER_NAMES "nop function function_graph irqsoff wakeup"

/* What the `reset` action clears. */
struct ktrace_tracing {
    uint64_t skipped_cpus;
    uint64_t threshold; /* nanoseconds */
    uint64_t pids[KTRACE_MAX_PIDS];
    uint32_t pid_count;
    uint32_t tracer;
    uint32_t options;
    uint32_t max_depth;
    uint32_t lists_in_use; /* a bit for each function list that is not empty */
    uint32_t spare;
};

struct ktrace_instance_settings {
    char name[KTRACE_INSTANCE_NAME_SIZE]; /* empty while the place is free */
    uint64_t ring_bytes;
    uint32_t mode;
    struct ktrace_tracing tracing;
};

enum ktrace_rule_kind {
    KTRACE_RULE_FILTER,
    KTRACE_RULE_TRIGGER,
    KTRACE_RULE_SYNTHETIC,
    KTRACE_RULE_PROBE,
};

struct ktrace_rule {
    /* What events use. */
    struct ktrace_rule *next;
    const struct ktrace_predicate *filter;
    void (*fire)(struct ktrace_rule *rule, struct ktrace_hit *hit);
    ktrace_instances instance; /* 0 for the definition of an event, which all share */
    bool quick;                /* a filter that reads nothing but whole payload words */

    bool fresh;
    bool dying;
    bool switches;  /* it turns its instance on or off */
    bool snapshots; /* its instance needs a spare buffer */
    uint8_t kind;
    uint16_t event;
    uint16_t targets[KTRACE_RULE_TARGETS]; /* events that it switches or emits */
    struct ktrace_rule **list;             /* where it is linked while in force */
    struct ktrace_rule *later;             /* in ktrace_settings.rules */
    const struct ktrace_rule *needs[KTRACE_RULE_NEEDS];
    void (*start)(struct ktrace_rule *rule); /* called by the commit that brings it in */
    void (*destroy)(struct ktrace_rule *rule);
    const char *text;   /* as typed */
    const char *schema; /* of the event that it defines */
    size_t size;
    size_t filter_size;
};

struct ktrace_settings {
    struct ktrace_instance_settings instances[KTRACE_MAX_INSTANCES];
    struct ktrace_rule *rules; /* all of them, oldest first */
    uint32_t rule_count;
    uint32_t dynamic_events;
    uint32_t tracers; /* a bit for each that this target has, besides nop */
    ktrace_instances stack_tracing;
    struct ktrace_heap heap;
    struct ktrace_inspector inspector;
    const struct ktrace_symbol *symbols;
    size_t symbol_count;
};

extern struct ktrace_settings ktrace_settings;

struct ktrace_draft {
    struct ktrace_instance_settings instances[KTRACE_MAX_INSTANCES];
    /* Triggers change the live bits too, so the commit writes only those that a line named. */
    uint16_t recorded[KTRACE_MAX_EVENTS];
    uint16_t recorded_named[KTRACE_MAX_EVENTS];
    ktrace_instances on;
    ktrace_instances on_named;
    ktrace_instances removed;
    ktrace_instances rewound;
    ktrace_instances zeroed;
    ktrace_instances swapped;
    ktrace_instances resized;
    void *memory[KTRACE_MAX_INSTANCES][2]; /* for new live and spare buffers */
    uint32_t dynamic_events_before;
    bool lenient;
    bool at_boot;
    int32_t status;
    struct ktrace_text *messages;

    /* The line being applied. */
    struct ktrace_span text;  /* all lines */
    struct ktrace_span key;   /* whole, for messages */
    struct ktrace_span value; /* trimmed and unquoted */
    bool appends;
    uint32_t index; /* of its instance */
};

extern struct ktrace_draft ktrace_draft;

/* Visits the rules that are in force, or will be if the draft is committed. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name */
#define KTRACE_EACH_RULE(rule)                                                               \
    for (struct ktrace_rule *rule = ktrace_settings.rules; rule != NULL; rule = rule->later) \
        if (!rule->dying)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint32_t ktrace_event_limit(void)
{
    return KTRACE_FIRST_EVENT + ktrace_state.list->count + ktrace_settings.dynamic_events;
}

static inline ktrace_instances ktrace_draft_bit(void)
{
    return 1U << ktrace_draft.index;
}

static inline struct ktrace_instance_settings *ktrace_draft_instance(void)
{
    return &ktrace_draft.instances[ktrace_draft.index];
}

static inline struct ktrace_tracing *ktrace_draft_tracing(void)
{
    return &ktrace_draft_instance()->tracing;
}

/* draft.c */
void ktrace_draft_begin(uint32_t flags, struct ktrace_text *messages);
void ktrace_draft_abandon(void);
void ktrace_refresh_main(void);
void ktrace_draft_enable(uint32_t id, bool enable);
void ktrace_draft_switch(bool on);
void ktrace_draft_reset(void);
uint64_t ktrace_all_cpus(void);

/* messages.c */
/* Reports an error against the current key, or when lenient a warning. Returns false. */
bool ktrace_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* `kind` is "warning" or "note". */
void ktrace_tell(const char *kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Refuses, and points at `at` within `text`. */
bool ktrace_refuse_at(const struct ktrace_span *text, const char *at, const char *message);

/* rules.c */
/* Zeroed. NULL, with the refusal made, if there is no memory. */
void *ktrace_allocate(size_t size);
void ktrace_release(void *memory, size_t size);
/* A fresh rule in `size` bytes that start with a struct ktrace_rule. Clear `dying` to keep it. */
void *ktrace_add_rule(enum ktrace_rule_kind kind, uint32_t event, size_t size,
                      const struct ktrace_span *text);
void ktrace_free_dying_rules(void);
/* Finds the rule with this text, and keeps it in force, with its counts, even if it was dying. */
struct ktrace_rule *ktrace_revive_rule(enum ktrace_rule_kind kind, uint32_t event,
                                       const struct ktrace_span *text);

/* commit.c */
void ktrace_draft_prepare(void);
void ktrace_draft_commit(void);
void ktrace_release_draft_buffers(void);

/* dispatch.c. Both may run on events. */
/* Makes an instance's live buffer the snapshot, and its spare live, if it has one. */
void ktrace_take_snapshot(uint32_t index);
void ktrace_write_stack(ktrace_instances instances, const struct ktrace_hit *hit);

/* replay.c */
void ktrace_replay(struct ktrace_buffer *early);

/* settings.c */
bool ktrace_next_setting(struct ktrace_span *rest, struct ktrace_span *key,
                         struct ktrace_span *value, char *operation);

/* settings_keys.c. `key` is what follows the instance. */
void ktrace_set_key(struct ktrace_span *key);
bool ktrace_value_as_switch(bool *on);
bool ktrace_value_as_number(uint64_t most, uint64_t *value);

/* settings_events.c. `path` is what follows "event." in the key. */
void ktrace_set_grpmask(void);
void ktrace_set_groups(void);
void ktrace_set_events(void);
void ktrace_set_event_key(struct ktrace_span *path);
/* The next group, as "MASK NAME" lines in the metadata. `rest` starts with a NULL `at`. */
bool ktrace_next_group(struct ktrace_span *rest, struct ktrace_span *name, uint64_t *mask);

/* query.c */
struct ktrace_ring_counts {
    uint64_t kept;
    uint64_t overwritten;
    uint64_t dropped;
    uint64_t consumed;
    uint64_t from_boot;
};

void ktrace_count_ring(const struct ktrace_ring *ring, struct ktrace_ring_counts *counts);

#endif
