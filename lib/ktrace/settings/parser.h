/* What the parsers and the printers of keys work with. */
#ifndef KTRACE_PARSER_H
#define KTRACE_PARSER_H

#include "../base/nearest.h"
#include "draft.h"
#include "keys.h"

/*
 * ktrace_set() takes under 1 KB of stack. This keeps one step's variables off it during the next.
 * Where calls nest deepest, variables are static too: control calls come one at a time.
 */
#define KTRACE_STEP static __attribute__((noinline))

#define KTRACE_MAX_RULES 512U
#define KTRACE_MAX_VALUE 1023U /* the longest filter, trigger or probe */
#define KTRACE_TRACER_NAMES "nop function function_graph irqsoff wakeup"
#define KTRACE_OPAQUE_REFUSAL \
    "rules cannot read floats, bytes or the text of a log: only the host does"
#define KTRACE_CLOCK_NAMES "local global mono mono_raw boot perf x86-tsc"

struct ktrace_parser {
    struct ktrace_draft *draft;
    struct ktrace_text *messages;
    struct ktrace_span text; /* all lines */
    int32_t status;
    bool lenient;

    /* The line being parsed. */
    bool appends;
    struct ktrace_span key;
    struct ktrace_span value; /* trimmed and unquoted */
    struct ktrace_key_names names;
    uint32_t argument; /* from the key's row */
    uint32_t index;    /* of its instance */
    ktrace_instances bit;
    struct ktrace_instance_settings *settings; /* in the draft */
};

/* One key of one instance, as `status` prints it. */
struct ktrace_printer {
    struct ktrace_text *answer;
    const char *key;
    const char *main_prefix; /* "ftrace", or "ktrace" for the keys that Zircon has */
    const struct ktrace_instance_settings *settings;
    uint32_t argument;
    uint32_t index;
};

typedef void ktrace_parse_fn(struct ktrace_parser *parser);
typedef void ktrace_show_fn(struct ktrace_printer *printer);

#define KTRACE_DECLARE_KEY(pattern, needs, phase, shape, parse, show, ...) \
    ktrace_parse_fn parse;                                                 \
    ktrace_show_fn show;
KTRACE_KEYS(KTRACE_DECLARE_KEY)

struct ktrace_key_handlers {
    ktrace_parse_fn *parse; /* NULL if this build leaves the key out */
    ktrace_show_fn *show;
    const char *needs;
    uint32_t argument;
};

/* In the order of ktrace_keys. */
extern const struct ktrace_key_handlers ktrace_key_handlers[];

#define KTRACE_LIST_SEPARATORS "," KTRACE_BLANKS

/* A bit for each tracer that this target has. */
#define ktrace_offered_tracers() \
    (ktrace_state.tracers | 1U << KTRACE_TRACER_NOP | KTRACE_INSTRUMENT << KTRACE_TRACER_GRAPH)

/* settings.c. Takes the next line that is not blank or a comment. */
bool ktrace_next_setting(struct ktrace_span *rest, struct ktrace_span *key,
                         struct ktrace_span *value, bool *appends);

/* messages.c. Reports an error against the current key, or when lenient a warning. Is false. */
bool ktrace_refuse(struct ktrace_parser *parser, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Refuses, and points at `at` within `text`. */
bool ktrace_refuse_at(struct ktrace_parser *parser, const char *text, const char *at,
                      const char *message);
/* `kind` is "warning" or "note". */
void ktrace_tell(struct ktrace_parser *parser, const char *kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Collect the names that are like a mistyped one, and give "; nearest: a, b, c" or nothing. */
void ktrace_begin_hint(const struct ktrace_span *typed);
void ktrace_offer_hint(const char *name);
const char *ktrace_hint(void);

/* draft.c. These act on the line's instance. */
void ktrace_select_instance(struct ktrace_parser *parser, uint32_t index);
void ktrace_draft_enable(const struct ktrace_parser *parser, uint32_t id, bool enable);
void ktrace_draft_switch(const struct ktrace_parser *parser, bool on);
void ktrace_draft_reset(const struct ktrace_parser *parser);
/* Zeroed. NULL, with the refusal made, if there is no memory. */
void *ktrace_allocate_or_refuse(struct ktrace_parser *parser, size_t size);
/* A fresh rule in `size` bytes that start with a struct ktrace_rule. Clear `dying` to keep it. */
void *ktrace_add_rule(struct ktrace_parser *parser, enum ktrace_rule_kind kind, uint32_t event,
                      size_t size, const struct ktrace_span *text);
/* Finds the trigger with this text, and keeps it in force, with its counts, even if it was dying.
 */
struct ktrace_rule *ktrace_revive_trigger(const struct ktrace_parser *parser, uint32_t event,
                                          const struct ktrace_span *text);
void ktrace_free_dying_rules(void);

/* commit.c. Commits the draft if nothing is refused and `commit` is true, or else drops it. */
void ktrace_end_draft(struct ktrace_parser *parser, bool commit);

/* query.c. Prints the instance's prefix and the key, and then the rest. */
void ktrace_show(const struct ktrace_printer *printer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Prints one of a list of words, and ends the line. */
void ktrace_print_word(struct ktrace_text *answer, const char *words, uint32_t index);

/* instance_keys.c. Each refuses when it fails. */
bool ktrace_value_as_switch(struct ktrace_parser *parser, bool *on);
bool ktrace_value_as_number(struct ktrace_parser *parser, uint64_t most, uint64_t *value);

/* event_keys.c. The event that the key names, or 0 with the refusal made. */
uint32_t ktrace_event_of_key(struct ktrace_parser *parser);
/* Refuses an item in Linux's form for a module. */
bool ktrace_check_no_module(struct ktrace_parser *parser, const struct ktrace_span *item);

/* function_keys.c. Refuses with the nearest names. */
void ktrace_refuse_function(struct ktrace_parser *parser, const struct ktrace_span *typed);
void ktrace_print_functions(struct ktrace_text *answer);

/* filter_parse.c */
enum ktrace_filter_result {
    KTRACE_FILTER_COMPILED,
    KTRACE_FILTER_REFUSED,
    KTRACE_FILTER_LACKS_FIELD, /* only if `optional`; nothing was reported */
};

/* Compiles the end of rule->text, from `offset` on, for rule->event. */
enum ktrace_filter_result ktrace_compile_filter(struct ktrace_parser *context,
                                                struct ktrace_rule *rule, size_t offset,
                                                bool optional);

/* trigger_parse.c. Splits "COMMAND if FILTER". Returns where the filter starts, or 0. */
size_t ktrace_split_condition(const struct ktrace_span *text, struct ktrace_span *command);
/* Finds "SUBSYSTEM.EVENT" or "SUBSYSTEM:EVENT", or refuses. */
uint32_t ktrace_named_event(struct ktrace_parser *parser, const struct ktrace_span *path);

/* Fills in a trigger's command, count and target from COMMAND[:COUNT], or refuses. */
bool ktrace_parse_command(struct ktrace_parser *parser, struct ktrace_rule *rule,
                          struct ktrace_span *text);
/* Removes the instance's triggers that start with `start`, up to a count or a condition. */
bool ktrace_remove_triggers(const struct ktrace_parser *parser, enum ktrace_rule_kind kind,
                            uint32_t event, const struct ktrace_span *start);

/* syscall_events.c. Defines the events of the subsystem `syscalls` that these globs ask for. */
void ktrace_define_syscall_events(struct ktrace_parser *parser, const struct ktrace_span *subsystem,
                                  const struct ktrace_span *name);
/* Removes those that the draft leaves unused, since each slows every syscall. */
void ktrace_prune_syscall_events(const struct ktrace_draft *draft);

/* histogram_setup.c. Adds the histogram of the line's value. */
void ktrace_add_histogram(struct ktrace_parser *parser, uint32_t event);

/* definition.c. Starts the rule that defines an event, with no fields yet; or gives NULL. */
void *ktrace_begin_definition(struct ktrace_parser *parser, enum ktrace_rule_kind kind,
                              const struct ktrace_span *subsystem, const struct ktrace_span *name,
                              size_t size);
bool ktrace_add_field(struct ktrace_parser *parser, struct ktrace_rule *rule,
                      const struct ktrace_span *name, enum ktrace_type_code type);
/* A copy that lasts as long as the rule. The next ktrace_add_field() refuses if it did not fit. */
const char *ktrace_keep_text(struct ktrace_rule *rule, const struct ktrace_span *text);
/* Gives the event its id, and keeps the rule. With no fields it removes the event instead. */
void ktrace_end_definition(struct ktrace_parser *parser, struct ktrace_rule *rule);

#endif
