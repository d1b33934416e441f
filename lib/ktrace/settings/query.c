/* ktrace_query(): the settings in force, the rings' counts, and what can be traced. */
#include "../base/bytes.h"
#include "optional.h"

#if KTRACE_SETTINGS

void ktrace_count_ring(const struct ktrace_ring *ring, struct ktrace_ring_counts *counts)
{
    const struct ktrace_counts *tail = &ring->tail.at;
    struct ktrace_ring_cursor cursor;
    struct ktrace_position end;
    struct ktrace_block_info block;

    ktrace_zero(counts, sizeof(*counts));
    ktrace_ring_end(ring, &end);
    ktrace_ring_seek(ring, &cursor, &end);
    while (ktrace_ring_read(ring, &cursor, &end, &block, NULL) > 0) {
        counts->kept += block.events;
        if (block.at.events < ring->boot_events) {
            const uint64_t left = ring->boot_events - block.at.events;
            counts->from_boot += left < block.events ? left : block.events;
        }
    }
    counts->overwritten = end.at.events - tail->events - counts->kept;
    counts->dropped = end.at.full - tail->full + end.at.nested - tail->nested;
    counts->consumed = ktrace_counts_total(tail) - ring->rewound;
}

bool ktrace_backlog(void)
{
    const uintptr_t saved = ktrace_port_mask_interrupts();
    const uint32_t cpu = ktrace_port_cpu();
    bool found = false;

    KTRACE_EACH_BIT (index, KTRACE_ACQUIRE(ktrace_state.cpus[cpu].instances)) {
        const struct ktrace_ring *ring = ktrace_buffer_ring(ktrace_live_buffer(index), cpu);
        const uint32_t blocks = ring->block.pointer->sequence - KTRACE_LOAD(ring->tail.sequence);
        /* A ring that nobody has ever drained is full on purpose, as is a flight recorder's. */
        found = found || (KTRACE_LOAD(ring->drained) && blocks > ring->slots / 8);
    }
    ktrace_port_restore_interrupts(saved);
    return found;
}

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
                         (unsigned long long)ktrace_settings.instances[index].ring_bytes,
                         (unsigned long long)written, (unsigned long long)counts.kept,
                         (unsigned long long)counts.overwritten, (unsigned long long)counts.dropped,
                         (unsigned long long)counts.consumed, (unsigned long long)counts.from_boot);
        }
    }
}

static void query_events(struct ktrace_text *answer)
{
    struct ktrace_schema schema;
    struct ktrace_span name;
    struct ktrace_span type;

    for (uint32_t id = 0; ktrace_next_event(&id, &schema);) {
        ktrace_print(answer, "%.*s %.*s", KTRACE_SHOW(&schema.path), KTRACE_SHOW(&schema.group));
        while (ktrace_next_field(&schema.fields, &name, &type)) {
            ktrace_print(answer, " %.*s:%.*s", KTRACE_SHOW(&name), KTRACE_SHOW(&type));
        }
        ktrace_print(answer, "\n");
    }
}

static void query_groups(struct ktrace_text *answer)
{
    struct ktrace_span rest;
    struct ktrace_span name;
    uint64_t mask = 0;

    for (rest.at = NULL; ktrace_next_group(&rest, &name, &mask);) {
        ktrace_print(answer, "%.*s 0x%x\n", KTRACE_SHOW(&name), (unsigned)mask);
    }
}

static void query_word(struct ktrace_text *answer, const char *words, uint32_t index)
{
    struct ktrace_span rest;
    struct ktrace_span word;

    ktrace_span_of(&rest, words);
    do {
        ktrace_split(&rest, " ", &word);
    } while (index-- > 0);
    ktrace_print(answer, "%.*s", KTRACE_SHOW(&word));
}

static void query_tracers(struct ktrace_text *answer)
{
    KTRACE_EACH_BIT (tracer, ktrace_settings.tracers | 1U << KTRACE_TRACER_NOP) {
        query_word(answer, KTRACE_TRACER_NAMES, tracer);
        ktrace_print(answer, "\n");
    }
}

/* Prints the prefix of the instance, and then the rest. */
static __attribute__((format(printf, 3, 4))) void query_key(struct ktrace_text *answer,
                                                            uint32_t index, const char *format, ...)
{
    va_list arguments;

    if (index == 0) {
        ktrace_print(answer, "ftrace.");
    } else {
        ktrace_print(answer, "ftrace.instance.%s.", ktrace_settings.instances[index].name);
    }
    va_start(arguments, format);
    ktrace_vprint(answer, format, arguments);
    va_end(arguments);
}

/* Prints the rules of one instance, or with no instance the definitions of events. */
static void query_rules(struct ktrace_text *answer, uint32_t index, ktrace_instances instance)
{
    static const char keys[][8] = {"filter", "actions", "fields", "probes"};
    struct ktrace_schema schema;

    KTRACE_EACH_RULE (rule) {
        if (rule->instance != instance || !ktrace_schema_of(rule->event, &schema)) {
            continue;
        }
        bool appends = false;
        for (const struct ktrace_rule *older = ktrace_settings.rules; older != rule;
             older = older->later) {
            appends = appends || (older->event == rule->event && older->kind == rule->kind &&
                                  older->instance == instance);
        }
        query_key(answer, index, "event.%.*s.%.*s.%s%s=%s\n", KTRACE_SHOW(&schema.subsystem),
                  KTRACE_SHOW(&schema.name), keys[rule->kind], appends ? "+" : "", rule->text);
    }
}

/* Whole groups as a mask, and the other events by name. */
static void query_enabled(struct ktrace_text *answer, uint32_t index)
{
    const struct ktrace_event_list *list = ktrace_state.list;
    struct ktrace_schema schema;
    uint32_t some = 0;
    uint32_t partial = 0;

    for (uint32_t i = 0; i < list->count; i++) {
        const bool on = ktrace_state.events[KTRACE_FIRST_EVENT + i].recorded & 1U << index;
        *(on ? &some : &partial) |= list->events[i].group;
    }
    const uint32_t whole = partial == 0 ? some | KTRACE_STANDARD_GROUPS_MASK : some & ~partial;
    if (index == 0) {
        ktrace_print(answer, "ktrace.grpmask=0x%x\n", (unsigned)whole);
    } else {
        query_key(answer, index, "grpmask=0x%x\n", (unsigned)whole);
    }
    for (uint32_t id = 0; ktrace_next_event(&id, &schema);) {
        const uint32_t i = id - KTRACE_FIRST_EVENT;
        if (ktrace_state.events[id].recorded & 1U << index &&
            (i >= list->count || !(list->events[i].group & whole))) {
            query_key(answer, index, "events+=%.*s:%.*s\n", KTRACE_SHOW(&schema.subsystem),
                      KTRACE_SHOW(&schema.name));
        }
    }
}

static void query_tracing(struct ktrace_text *answer, uint32_t index)
{
    const struct ktrace_tracing *tracing = &ktrace_settings.instances[index].tracing;

    KTRACE_EACH_BIT (option, tracing->options ^ KTRACE_OPTION_GRAPH_INTERRUPTS) {
        query_key(answer, index, "options+=%s", tracing->options >> option & 1 ? "" : "no");
        query_word(answer, KTRACE_OPTION_NAMES, option);
        ktrace_print(answer, "\n");
    }
    KTRACE_EACH_BIT (list, tracing->lists_in_use) {
        query_key(answer, index, "ftrace.");
        query_word(answer, KTRACE_LIST_NAMES, list);
        ktrace_print_function_list(answer, index, list);
    }
    for (uint32_t i = 0; i < tracing->pid_count; i++) {
        query_key(answer, index, "ftrace.pids%s=%llu\n", i > 0 ? "+" : "",
                  (unsigned long long)tracing->pids[i]);
    }
    if (tracing->max_depth != 0) {
        query_key(answer, index, "ftrace.graph_max_depth=%u\n", (unsigned)tracing->max_depth);
    }
    if (tracing->threshold != 0) {
        query_key(answer, index, "ftrace.graph_threshold=%lluns\n",
                  (unsigned long long)tracing->threshold);
    }
    if (tracing->spare) {
        query_key(answer, index, "alloc_snapshot=1\n");
    }
    query_key(answer, index, "tracer=");
    query_word(answer, KTRACE_TRACER_NAMES, tracing->tracer);
    ktrace_print(answer, "\n");
}

static void query_instance(struct ktrace_text *answer, uint32_t index)
{
    const struct ktrace_instance_settings *settings = &ktrace_settings.instances[index];
    const bool kibibytes = (settings->ring_bytes & 1023) == 0 && settings->ring_bytes > 0;

    query_key(answer, index, "reset=1\n");
    query_key(answer, index, "buffer_size=%llu%s\n",
              (unsigned long long)(kibibytes ? settings->ring_bytes >> 10 : settings->ring_bytes),
              kibibytes ? "K" : "");
    query_key(answer, index, "cpumask=%llx\n",
              (unsigned long long)(ktrace_all_cpus() & ~settings->tracing.skipped_cpus));
    query_enabled(answer, index);
    query_rules(answer, index, 1U << index);
    query_tracing(answer, index);
    if (index == 0) {
        ktrace_print(answer, "ktrace.mode=");
    } else {
        query_key(answer, index, "mode=");
    }
    query_word(answer, KTRACE_MODE_NAMES, settings->mode);
    ktrace_print(answer, "\n");
    query_key(answer, index, "tracing_on=%u\n", (unsigned)(ktrace_state.on >> index & 1));
}

static void query_settings(struct ktrace_text *answer)
{
    query_rules(answer, 0, 0);
    ktrace_print_shadow_depth(answer);
    for (uint32_t index = 0; index < KTRACE_MAX_INSTANCES; index++) {
        if (ktrace_settings.instances[index].name[0] != '\0') {
            query_instance(answer, index);
        }
    }
}

static void query_functions(struct ktrace_text *answer)
{
    (void)answer;
    ktrace_print_functions(answer);
}

int32_t ktrace_query(uint32_t query, struct ktrace_text *answer)
{
    /* In the order of enum ktrace_query. */
    static void (*const printers[])(struct ktrace_text *) = {
        query_settings, query_counts, query_events, query_functions, query_groups, query_tracers};

    if (query - 1 >= sizeof(printers) / sizeof(printers[0])) {
        return KTRACE_ERR_INVALID_ARGS;
    }
    ktrace_refresh_main();
    printers[query - 1](answer);
    return answer->size == 0 || ktrace_text_fits(answer) ? KTRACE_OK : KTRACE_ERR_BUFFER_TOO_SMALL;
}

#endif
