/* The function lists of the settings: filters, notraces, stops and the graph's two. */
#include "../base/bytes.h"
#include "../base/nearest.h"
#include "../functions/sites.h"

#if KTRACE_FUNCTIONS

struct ktrace_choices ktrace_choices;

void ktrace_begin_functions(void)
{
    ktrace_choices.drafted = false;
    ktrace_choices.draft_shadow_depth = ktrace_functions.shadow_depth;
}

void ktrace_set_shadow_depth(void)
{
    uint64_t depth = 0;

    if (ktrace_value_as_number(UINT16_MAX, &depth)) {
        ktrace_choices.draft_shadow_depth = (uint32_t)depth;
    }
}

void ktrace_refuse_function(const struct ktrace_span *typed)
{
    struct ktrace_nearest nearest;
    struct ktrace_span name;
    const struct ktrace_symbol *symbol = ktrace_find_symbol(typed);

    if (symbol != NULL && symbol->source != NULL) {
        ktrace_refuse("'%s' has no site: it is tracer or entry code", symbol->name);
        return;
    }
    ktrace_nearest_init(&nearest, typed);
    for (size_t i = 0; i < ktrace_choices.count; i++) {
        ktrace_span_of(&name, ktrace_choices.symbols[i]->name);
        ktrace_nearest_offer(&nearest, &name);
    }
    ktrace_refuse("no traceable function matches '%.*s'%s", KTRACE_SHOW(typed),
                  ktrace_nearest_hint(&nearest));
}

static bool choices_set(uint32_t list, const struct ktrace_span *glob, bool member)
{
    struct ktrace_span text;
    struct ktrace_span folder;
    bool found = false;

    ktrace_span_copy(&text, glob);
    const bool by_source = ktrace_split(&text, "/", &folder);
    for (size_t i = 0; i < ktrace_choices.count; i++) {
        ktrace_span_of(&text, by_source ? ktrace_choices.symbols[i]->source
                                        : ktrace_choices.symbols[i]->name);
        if (ktrace_glob(glob, &text)) {
            uint16_t *members = &ktrace_choices.draft[i].members[list];
            *members =
                (uint16_t)((*members & ~ktrace_draft_bit()) | (member ? ktrace_draft_bit() : 0));
            found = true;
        }
    }
    return found;
}

void ktrace_set_function_list(enum ktrace_function_list list)
{
    uint32_t *in_use = &ktrace_draft_tracing()->lists_in_use;
    struct ktrace_span glob;
    struct ktrace_span all;

    if (!ktrace_choices.drafted) {
        ktrace_copy(ktrace_choices.draft, ktrace_choices.lists,
                    ktrace_choices.count * sizeof(*ktrace_choices.lists));
        ktrace_choices.drafted = true;
    }
    *in_use &= ktrace_draft.appends ? ~0U : ~(1U << list);
    ktrace_span_of(&all, "*");
    while (ktrace_draft.status == KTRACE_OK &&
           ktrace_next_item(&ktrace_draft.value, "," KTRACE_BLANKS, &glob)) {
        const bool member = !ktrace_take(&glob, "!");
        /* An empty filter means all functions, so that is what a first `!` takes from. */
        if (!(*in_use & 1U << list)) {
            choices_set(list, &all, list == KTRACE_LIST_FILTERS && !member);
        }
        *in_use |= 1U << list;
        if (!choices_set(list, &glob, member)) {
            ktrace_refuse_function(&glob);
        }
    }
}

void ktrace_print_functions(struct ktrace_text *answer)
{
    for (size_t i = 0; i < ktrace_choices.count; i++) {
        ktrace_print(answer, "%s 0x%llx %s\n", ktrace_choices.symbols[i]->name,
                     (unsigned long long)ktrace_functions.sites[i].function,
                     ktrace_choices.symbols[i]->source);
    }
}

void ktrace_print_function_list(struct ktrace_text *answer, uint32_t instance, uint32_t list)
{
    const char *separator = "=";
    size_t members = 0;

    for (size_t i = 0; i < ktrace_choices.count; i++) {
        members += ktrace_choices.lists[i].members[list] >> instance & 1;
    }
    if (members == 0 || members == ktrace_choices.count) {
        ktrace_print(answer, members == 0 ? "=!*\n" : "=*\n");
        return;
    }
    for (size_t i = 0; i < ktrace_choices.count; i++) {
        if (ktrace_choices.lists[i].members[list] >> instance & 1) {
            ktrace_print(answer, "%s%s", separator, ktrace_choices.symbols[i]->name);
            separator = ",";
        }
    }
    ktrace_print(answer, "\n");
}

void ktrace_print_shadow_depth(struct ktrace_text *answer)
{
    if (ktrace_functions.shadow_depth != 0) {
        ktrace_print(answer, "ktrace.shadow_depth=%u\n", (unsigned)ktrace_functions.shadow_depth);
    }
}

#endif
