/* Linux's event for each syscall, such as syscalls/sys_enter_read, made of the raw_syscalls events.
 */
#include "parser.h"

#if KTRACE_TRIGGERS

static void syscalls_define(struct ktrace_parser *parser, const struct ktrace_span *name,
                            uint32_t raw, uint64_t number)
{
    const struct ktrace_schema *schema = ktrace_schema_of(raw);
    static struct ktrace_span word;

    ktrace_span_of(&word, "syscalls");
    struct ktrace_syscall_rule *syscall =
        ktrace_find_event(&word, name) == 0
            ? ktrace_begin_definition(parser, KTRACE_RULE_SYSCALL, &word, name, sizeof(*syscall))
            : NULL;
    if (syscall == NULL) {
        return;
    }
    for (size_t i = 0; schema->fields[i].name != NULL; i++) {
        ktrace_span_of(&word, schema->fields[i].name);
        ktrace_add_field(parser, &syscall->rule, &word, schema->fields[i].type);
    }
    ktrace_locate_field(schema, 0, &syscall->field);
    syscall->number = number;
    syscall->rule.schema->attributes = "names=id:syscall";
    syscall->rule.fire = ktrace_syscall_hit;
    syscall->rule.targets[0] = (uint16_t)raw;
    syscall->rule.list = &ktrace_state.events[raw].after;
    ktrace_end_definition(parser, &syscall->rule);
}

/* `raw_name` is sys_enter or sys_exit. */
static void syscalls_define_all(struct ktrace_parser *parser, const char *raw_name,
                                const struct ktrace_span *glob)
{
    static char characters[96];
    static struct ktrace_span table;
    static struct ktrace_span lines;
    static struct ktrace_span name;
    static uint64_t number;

    ktrace_span_of(&table, "raw_syscalls");
    ktrace_span_of(&name, raw_name);
    const uint32_t raw = ktrace_find_event(&table, &name);
    if (raw - KTRACE_FIRST_EVENT >= ktrace_state.list->count ||
        ktrace_schema_of(raw)->fields[0].name == NULL ||
        !ktrace_same_text(ktrace_schema_of(raw)->fields[0].name, "id")) {
        return;
    }
    ktrace_span_of(&table, "syscall");
    for (lines.at = NULL;
         parser->status == KTRACE_OK && ktrace_next_name(&lines, &table, &number, &name);) {
        static KTRACE_TEXT_IN(text, characters);
        ktrace_take(&name, "sys_");
        ktrace_print(&text, "%s_%.*s", raw_name, KTRACE_SHOW(&name));
        ktrace_span_of(&name, characters);
        if (glob->size == 0 || ktrace_glob(glob, &name)) {
            syscalls_define(parser, &name, raw, number);
        }
    }
}

/* Only a name that says so asks for them, so that "all events" does not mean each syscall twice. */
void ktrace_define_syscall_events(struct ktrace_parser *parser, const struct ktrace_span *subsystem,
                                  const struct ktrace_span *name)
{
    const bool named = ktrace_is_name(subsystem, "syscalls");
    const struct ktrace_span *glob = named || name->size > 0 ? name : subsystem;
    struct ktrace_span start;

    ktrace_span_copy(&start, glob);
    if (named || ktrace_take(&start, "sys_enter_") || ktrace_take(&start, "sys_exit_")) {
        syscalls_define_all(parser, "sys_enter", glob);
        syscalls_define_all(parser, "sys_exit", glob);
    }
}

static bool syscalls_in_use(const struct ktrace_draft *draft, uint32_t id)
{
    KTRACE_EACH_RULE (rule) {
        if (rule->schema == NULL && (rule->event == id || rule->targets[0] == id)) {
            return true;
        }
    }
    return (ktrace_state.events[id].recorded & ~(uint32_t)draft->recorded_named[id]) != 0 ||
           draft->recorded[id] != 0;
}

void ktrace_prune_syscall_events(const struct ktrace_draft *draft)
{
    KTRACE_EACH_RULE (rule) {
        rule->dying = rule->kind == KTRACE_RULE_SYSCALL && !syscalls_in_use(draft, rule->event);
    }
}

#endif
