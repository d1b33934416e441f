/* The function lists of the settings: filters, notraces, stops and the graph's two. */
#include "parser.h"

#if KTRACE_FUNCTIONS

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

    if (symbol != NULL && symbol->source != NULL) {
        ktrace_refuse(parser, "'%s' has no site: it is tracer or entry code", symbol->name);
        return;
    }
    ktrace_begin_hint(typed);
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        ktrace_offer_hint(ktrace_functions.symbols[i]->name);
    }
    ktrace_refuse(parser, "no traceable function matches '%.*s'%s", KTRACE_SHOW(typed),
                  ktrace_hint());
}

static bool lists_set(struct ktrace_parser *parser, uint32_t list, const struct ktrace_span *glob,
                      bool member)
{
    struct ktrace_span text;
    struct ktrace_span folder;
    uint64_t number = 0; /* as in Linux, a line of the list of functions */
    bool found = false;

    ktrace_span_copy(&text, glob);
    const bool by_source = ktrace_split(&text, "/", &folder);
    const bool numbered = ktrace_to_number(glob, 10, &number);
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        ktrace_span_of(&text, by_source ? ktrace_functions.symbols[i]->source
                                        : ktrace_functions.symbols[i]->name);
        if (numbered ? number == i + 1 : ktrace_glob(glob, &text)) {
            uint16_t *members = &parser->draft->lists[i].members[list];
            *members = (uint16_t)((*members & ~parser->bit) | (member ? parser->bit : 0));
            found = true;
        }
    }
    return found;
}

void ktrace_parse_functions(struct ktrace_parser *parser)
{
    const size_t size = ktrace_functions.count * sizeof(struct ktrace_memberships);
    const uint32_t list = parser->argument;
    uint16_t *in_use = &parser->settings->lists_in_use;
    struct ktrace_span glob;
    struct ktrace_span all;

    if (parser->draft->lists == NULL && size > 0) {
        if ((parser->draft->lists = ktrace_allocate_or_refuse(parser, size)) == NULL) {
            return;
        }
        ktrace_copy(parser->draft->lists, ktrace_functions.lists, size);
    }
    *in_use = (uint16_t)(parser->appends ? *in_use : *in_use & ~(1U << list));
    ktrace_span_of(&all, "*");
    while (parser->status == KTRACE_OK &&
           ktrace_next_item(&parser->value, KTRACE_LIST_SEPARATORS, &glob)) {
        const bool member = !ktrace_take(&glob, "!");
        if (!ktrace_check_no_module(parser, &glob)) {
            continue;
        }
        /* An empty filter means all functions, so that is what a first `!` takes from. */
        if (!(*in_use & 1U << list)) {
            lists_set(parser, list, &all, list == KTRACE_LIST_FILTERS && !member);
        }
        *in_use |= (uint16_t)(1U << list);
        if (!lists_set(parser, list, &glob, member)) {
            ktrace_refuse_function(parser, &glob);
        }
    }
}

void ktrace_print_functions(struct ktrace_text *answer)
{
    for (size_t i = 0; i < ktrace_functions.count; i++) {
        ktrace_print(answer, "%s 0x%llx %s\n", ktrace_functions.symbols[i]->name,
                     (unsigned long long)ktrace_functions.sites[i].function,
                     ktrace_functions.symbols[i]->source);
    }
}

void ktrace_show_functions(struct ktrace_printer *printer)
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
            ktrace_print(printer->answer, "%s%s", separator, ktrace_functions.symbols[i]->name);
            separator = ",";
        }
    }
    ktrace_print(printer->answer, "\n");
}

void ktrace_show_shadow_depth(struct ktrace_printer *printer)
{
    printer->main_prefix = "ktrace";
    if (printer->index == 0 && ktrace_functions.shadow_depth != 0) {
        ktrace_show(printer, "=%u\n", (unsigned)ktrace_functions.shadow_depth);
    }
}

#endif
