/* The function lists of the settings: filters, notraces, stops and the graph's two. */
#include "../functions/probe.h"
#include "parser.h"

#if KTRACE_SETTINGS && KTRACE_CALLS

void ktrace_parse_shadow_depth(struct ktrace_parser *parser)
{
    uint64_t depth = 0;

    if (ktrace_value_as_number(parser, UINT16_MAX, &depth)) {
        parser->draft->shadow_depth = (uint32_t)depth;
    }
}

void ktrace_refuse_function(struct ktrace_parser *parser, const struct ktrace_span *typed)
{
    const struct ktrace_symbol *symbol = ktrace_find_symbol(typed);

    if (KTRACE_FUNCTIONS && symbol != NULL && symbol->source != NULL) {
        ktrace_refuse(parser, "'%s' has no site: it is tracer or entry code", symbol->name);
        return;
    }
    ktrace_begin_hint(typed);
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        ktrace_offer_hint(ktrace_site_symbol(i)->name);
    }
    ktrace_refuse(parser, "no traceable function matches '%.*s'%s", KTRACE_SHOW(typed),
                  ktrace_hint());
}

/* A glob with a `/` matches the source file. As in Linux, a number is a line of the list. */
static bool lists_match(const struct ktrace_span *glob, size_t site)
{
    struct ktrace_span text;
    uint64_t number = 0;

    if (glob->size > 0 && glob->at[0] >= '1' && glob->at[0] <= '9' &&
        ktrace_to_number(glob, 10, &number)) {
        return number == site + 1;
    }
    const struct ktrace_symbol *symbol = ktrace_site_symbol(site);
    ktrace_span_of(&text, ktrace_find(glob, '/') < glob->size ? symbol->source : symbol->name);
    return ktrace_glob(glob, &text);
}

KTRACE_STEP bool lists_set(const struct ktrace_parser *parser, const struct ktrace_span *glob,
                           bool member)
{
    bool found = false;

    for (size_t i = 0; i < ktrace_functions.count; i++) {
        if (glob == NULL || lists_match(glob, i)) {
            uint16_t *members = &parser->draft->lists[i].members[parser->argument];
            *members = (uint16_t)(member ? *members | parser->bit : *members & ~parser->bit);
            found = true;
        }
    }
    return found;
}

#if KTRACE_FUNCTIONS
/* Gives one function the trigger `command`, or takes it away. */
static bool lists_set_trigger(struct ktrace_parser *parser, size_t site,
                              const struct ktrace_span *command, bool add)
{
    static char characters[256];
    static KTRACE_TEXT_IN(text, characters);
    static struct ktrace_span span;
    static struct ktrace_span word;

    ktrace_print(&text, "%s:%.*s", ktrace_site_symbol(site)->name, KTRACE_SHOW(command));
    ktrace_span_of(&span, characters);
    if (!add) {
        return ktrace_remove_triggers(parser, KTRACE_RULE_FUNCTION_TRIGGER, 0, &span) ||
               ktrace_refuse(parser, "there is no trigger '%s'", characters);
    }
    ktrace_remove_triggers(parser, KTRACE_RULE_FUNCTION_TRIGGER, 0, &span);
    struct ktrace_rule *rule = ktrace_add_rule(parser, KTRACE_RULE_FUNCTION_TRIGGER, 0,
                                               offsetof(struct probe, fetches), &span);
    ktrace_split(&span, ":", &word);
    if (rule == NULL || !ktrace_parse_command(parser, rule, &span)) {
        return false;
    }
    rule->list = &ktrace_functions.sites[site].probes;
    rule->dying = false;
    return true;
}

/* GLOB:COMMAND[:COUNT]. As in Linux, it works whatever the tracer, and leaves the list alone. */
static void lists_set_triggers(struct ktrace_parser *parser, struct ktrace_span *command, bool add)
{
    static struct ktrace_span glob;
    bool found = false;

    ktrace_split(command, ":", &glob);
    if (parser->argument != KTRACE_LIST_FILTERS) {
        ktrace_refuse(parser, "a function's trigger belongs in ftrace.filters");
        return;
    }
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        if (lists_match(&glob, i) && !(found = lists_set_trigger(parser, i, command, add))) {
            return;
        }
    }
    if (!found) {
        ktrace_refuse_function(parser, &glob);
    }
}

#else
static void lists_set_triggers(struct ktrace_parser *parser, struct ktrace_span *command, bool add)
{
    (void)command, (void)add;
    ktrace_refuse(parser, "a function's trigger needs KTRACE_FUNCTIONS");
}
#endif

void ktrace_parse_functions(struct ktrace_parser *parser)
{

    const uint32_t list = parser->argument;
    uint16_t *in_use = &parser->settings->lists_in_use;
    static struct ktrace_span glob;

    if (!KTRACE_FUNCTIONS && parser->value.size > 0 && !ktrace_list_symbols()) {
        ktrace_refuse(parser, "to name functions, this target needs a heap and their symbols");
        return;
    }
    const size_t size = ktrace_functions.count * sizeof(struct ktrace_memberships);
    if (parser->draft->lists == NULL && size > 0) {
        if ((parser->draft->lists = ktrace_allocate_or_refuse(parser, size)) == NULL) {
            return;
        }
        ktrace_copy(parser->draft->lists, ktrace_functions.lists, size);
    }
    *in_use = (uint16_t)(parser->appends ? *in_use : *in_use & ~(1U << list));
    while (parser->status == KTRACE_OK &&
           ktrace_next_item(&parser->value, KTRACE_LIST_SEPARATORS, &glob)) {
        const bool member = !ktrace_take(&glob, "!");
        if (!ktrace_check_no_module(parser, &glob)) {
            continue;
        }
        if (ktrace_find(&glob, ':') < glob.size) {
            lists_set_triggers(parser, &glob, member);
            continue;
        }
        /* An empty filter means all functions, so that is what a first `!` takes from. */
        if (!(*in_use & 1U << list)) {
            lists_set(parser, NULL, list == KTRACE_LIST_FILTERS && !member);
        }
        *in_use |= (uint16_t)(1U << list);
        if (!lists_set(parser, &glob, member)) {
            ktrace_refuse_function(parser, &glob);
        }
    }
}

void ktrace_print_functions(struct ktrace_text *answer)
{
    if (!KTRACE_FUNCTIONS) {
        ktrace_list_symbols();
    }
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        const struct ktrace_symbol *symbol = ktrace_site_symbol(i);
        const uintptr_t address =
            KTRACE_FUNCTIONS ? ktrace_functions.sites[i].function : symbol->address;
        if (address != 0) {
            ktrace_print(answer, "%s 0x%llx %s\n", symbol->name, (unsigned long long)address,
                         symbol->source);
        }
    }
}

static void lists_show(const struct ktrace_printer *printer)
{
    const uint32_t list = printer->argument;
    const char *separator = "";
    size_t members = 0;

    if (!(printer->settings->lists_in_use & 1U << list)) {
        return;
    }
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        members += ktrace_functions.lists[i].members[list] >> printer->index & 1;
    }
    const bool some = members > 0 && members < ktrace_functions.count;
    ktrace_show(printer, "=%s", some ? "" : members > 0 ? "*" : "!*");
    for (size_t i = 0; some && i < ktrace_functions.count; i++) {
        if (ktrace_functions.lists[i].members[list] >> printer->index & 1) {
            ktrace_print(printer->answer, "%s%s", separator, ktrace_site_symbol(i)->name);
            separator = ",";
        }
    }
    ktrace_print(printer->answer, "\n");
}

void ktrace_show_functions(struct ktrace_printer *printer)
{
    lists_show(printer);
    KTRACE_EACH_RULE (rule) {
        if (rule->kind == KTRACE_RULE_FUNCTION_TRIGGER && rule->instance == 1U << printer->index &&
            printer->argument == KTRACE_LIST_FILTERS) {
            ktrace_show(printer, "+=%s\n", rule->text);
        }
    }
}

void ktrace_show_shadow_depth(struct ktrace_printer *printer)
{
    printer->main_prefix = "ktrace";
    if (printer->index == 0 && ktrace_functions.shadow_depth != 0) {
        ktrace_show(printer, "=%u\n", (unsigned)ktrace_functions.shadow_depth);
    }
}

#endif
