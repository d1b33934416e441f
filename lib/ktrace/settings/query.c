/* ktrace_query(): the settings in force, the rings' counts, and what can be traced. */
#include "../rules/histogram.h"
#include "parser.h"

#if KTRACE_SETTINGS

static void query_counts(struct ktrace_text *answer)
{
    KTRACE_EACH_BIT (index, ktrace_state.buffered) {
        const struct ktrace_buffer *buffer = ktrace_live_buffer(index);
        for (uint32_t cpu = 0; cpu < buffer->cpus; cpu++) {
            struct ktrace_ring_counts counts;
            ktrace_count_ring(ktrace_buffer_ring(buffer, cpu), &counts);
            const uint64_t written =
                counts.kept + counts.overwritten + counts.dropped + counts.consumed;
            ktrace_print(answer, "%s %u %llu %llu %llu %llu %llu %llu %llu\n",
                         buffer->info.instance, (unsigned)cpu,
                         (unsigned long long)ktrace_ring_bytes(index), (unsigned long long)written,
                         (unsigned long long)counts.kept, (unsigned long long)counts.overwritten,
                         (unsigned long long)counts.dropped, (unsigned long long)counts.consumed,
                         (unsigned long long)counts.from_boot);
        }
    }
}

static void query_events(struct ktrace_text *answer)
{
    KTRACE_EACH_EVENT (id, schema) {
        ktrace_print(answer, "%s %s", schema->path, schema->group);
        ktrace_print_fields(answer, schema);
        ktrace_print(answer, "\n");
    }
}

static void query_groups(struct ktrace_text *answer)
{
    for (size_t i = 0; ktrace_group_at(i) != NULL; i++) {
        ktrace_print(answer, "%s 0x%x\n", ktrace_group_at(i)->name,
                     (unsigned)ktrace_group_at(i)->mask);
    }
}

void ktrace_print_word(struct ktrace_text *answer, const char *words, uint32_t index)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_of(&rest, words);
    do {
        ktrace_split(&rest, " ", &word);
    } while (index-- > 0);
    ktrace_print(answer, "%.*s\n", KTRACE_SHOW(&word));
}

static void query_tracers(struct ktrace_text *answer)
{
    KTRACE_EACH_BIT (tracer, ktrace_offered_tracers()) {
        ktrace_print_word(answer, KTRACE_TRACER_NAMES, tracer);
    }
}

void ktrace_show(const struct ktrace_printer *printer, const char *format, ...)
{
    va_list arguments;

    if (printer->index == 0) {
        ktrace_print(printer->answer, "%s.%s", printer->main_prefix, printer->key);
    } else {
        ktrace_print(printer->answer, "ftrace.instance.%s.%s",
                     ktrace_settings.names[printer->index], printer->key);
    }
    va_start(arguments, format);
    ktrace_vprint(printer->answer, format, arguments);
    va_end(arguments);
}

void ktrace_show_nothing(struct ktrace_printer *printer)
{
    (void)printer;
}

static void query_print_rule(struct ktrace_text *answer, struct ktrace_rule *rule)
{
    struct ktrace_span text;
    struct ktrace_span command;
    bool paused = false;

    ktrace_span_of(&text, rule->text);
    ktrace_span_copy(&command, &text);
#if KTRACE_TRIGGERS
    paused = ktrace_as_histogram(rule) != NULL && ktrace_as_histogram(rule)->store->table->paused;
    ktrace_split_condition(&text, &command);
#endif
    ktrace_print(answer, "%.*s%s%s\n", KTRACE_SHOW(&command), paused ? ":pause" : "",
                 rule->text + command.size);
}

/* Rules of all kinds are printed together, oldest first, since one may need those before it. */
static void query_rules(struct ktrace_printer *printer, ktrace_instances instance)
{
    static const char keys[][8] = {"filter", "actions", "", "fields", "probes"};

    printer->key = "event";
    KTRACE_EACH_RULE (rule) {
        const struct ktrace_schema *schema = ktrace_schema_of(rule->event);
        bool appends = false;
        if (rule->instance != instance || rule->kind == KTRACE_RULE_SYSCALL ||
            rule->kind == KTRACE_RULE_FUNCTION_TRIGGER) {
            continue;
        }
        for (const struct ktrace_rule *older = ktrace_settings.rules; older != rule;
             older = older->later) {
            appends = appends || (older->event == rule->event && older->kind == rule->kind &&
                                  older->instance == instance);
        }
        ktrace_show(printer, ".%s.%s.%s%s=", schema->subsystem, schema->name, keys[rule->kind],
                    appends ? "+" : "");
        query_print_rule(printer->answer, rule);
    }
}

void ktrace_show_rules(struct ktrace_printer *printer)
{
    query_rules(printer, 1U << printer->index);
}

static void query_settings(struct ktrace_text *answer)
{
    struct ktrace_printer printer;

    printer.answer = answer;
    printer.index = 0;
    printer.main_prefix = "ftrace";
    query_rules(&printer, 0);
    for (; printer.index < KTRACE_MAX_INSTANCES; printer.index++) {
        const bool exists = printer.index == 0 || ktrace_settings.names[printer.index][0] != '\0';
        printer.settings = &ktrace_state.instances[printer.index].settings;
        for (size_t row = 0; exists && ktrace_keys[row].pattern != NULL; row++) {
            printer.key = ktrace_keys[row].pattern;
            printer.main_prefix = "ftrace";
            printer.argument = ktrace_key_handlers[row].argument;
            if (ktrace_key_handlers[row].show != NULL) {
                ktrace_key_handlers[row].show(&printer);
            }
        }
    }
}

int32_t ktrace_query(uint32_t query, struct ktrace_text *answer)
{
    /* In the order of enum ktrace_query. */
    static void (*const printers[])(struct ktrace_text *) = {
        query_settings, query_counts, query_events, KTRACE_CALLS ? ktrace_print_functions : NULL,
        query_groups,   query_tracers};

    if (query - 1 >= sizeof(printers) / sizeof(printers[0])) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    if (printers[query - 1] != NULL) {
        printers[query - 1](answer);
    }
    return answer->size == 0 || ktrace_text_fits(answer) ? KTRACE_OK : KTRACE_ERR_BUFFER_TOO_SMALL;
}

#endif
