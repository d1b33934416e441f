/* Probes in kprobe syntax, at the entry and the return of functions with a site. */
#include "bytes.h"
#include "sites.h"

#if KTRACE_FUNCTIONS

KTRACE_STATIC_ASSERT(KTRACE_MAX_PAYLOAD >= 512, "probes need blocks of 1024 bytes or more");

#define PROBE_MAX_READS 8U
#define PROBE_STRING_SIZE 256U
#define PROBE_FIELDS_SIZE 640U

enum probe_source {
    PROBE_REGISTER,
    PROBE_CONSTANT,
    PROBE_RESULT,
    PROBE_STACK,
    PROBE_THREAD_NAME,
};

struct probe_fetch {
    uint64_t constant;                /* or the register's index */
    int32_t offsets[PROBE_MAX_READS]; /* innermost first */
    uint8_t reads;
    uint8_t source;
    uint8_t size; /* 0 for a string */
};

struct probe {
    struct ktrace_probe_rule head;
    bool on_return;
    bool may_fault; /* a field `faults` then says which arguments could not be read */
    uint32_t count;
    uint32_t strings;
    struct probe_fetch fetches[KTRACE_MAX_FIELDS];
};

/* Gives the value or, for a string, its address. */
static bool probe_value(const struct probe_fetch *fetch, const struct ktrace_probe_context *context,
                        uint64_t *value)
{
    const struct ktrace_patcher *patcher = ktrace_functions.patcher;

    *value = fetch->source == PROBE_REGISTER ? context->registers[fetch->constant]
             : fetch->source == PROBE_RESULT ? context->result
             : fetch->source == PROBE_STACK
                 ? (uintptr_t)(context->registers + patcher->stack_offset)
                 : fetch->constant;
    for (uint32_t i = 0; i < fetch->reads; i++) {
        const uintptr_t address = *value + (uint64_t)fetch->offsets[i];
        const size_t size = i + 1U < fetch->reads ? 8 : fetch->size;
        *value = size == 0 ? address : 0;
        if (size != 0 && !patcher->read(value, address, size)) {
            *value = 0;
            return false;
        }
    }
    return true;
}

/* Reads in aligned pieces, so that it never touches a page past the string's end. */
static bool probe_string(char *text, uintptr_t address)
{
    for (size_t size = 0; size < PROBE_STRING_SIZE;) {
        const size_t end = size + 16 - (address + size) % 16;
        if (!ktrace_functions.patcher->read(text + size, address + size, end - size)) {
            return false;
        }
        for (; size < end; size++) {
            if (text[size] == '\0') {
                return true;
            }
        }
    }
    ktrace_copy(text + PROBE_STRING_SIZE - 4, "...", 4);
    return true;
}

/* Appends the arguments to the payload, and returns its size. */
static size_t probe_fetch_all(const struct probe *probe, const struct ktrace_probe_context *context,
                              uint64_t *payload, size_t size)
{
    char text[PROBE_STRING_SIZE + 16];
    uint32_t strings = probe->strings;
    uint64_t faults = 0;
    uint64_t value = 0;

    ktrace_zero((uint8_t *)payload + size, 8 * (size_t)(probe->count + 1));
    for (uint32_t i = 0; i < probe->count; i++) {
        const struct probe_fetch *fetch = &probe->fetches[i];
        if (fetch->size != 0) {
            faults |= (uint64_t)!probe_value(fetch, context, &value) << i;
            ktrace_store_number((uint8_t *)payload + size, fetch->size, value);
            size += fetch->size;
        }
    }
    uint8_t *const faults_field = (uint8_t *)payload + size;
    size += probe->may_fault ? 2 : 0;
    for (uint32_t i = 0; i < probe->count; i++) {
        const struct probe_fetch *fetch = &probe->fetches[i];
        const char *string = context->cpu->thread.name.text;
        if (fetch->size == 0 && fetch->source != PROBE_THREAD_NAME) {
            const bool read = probe_value(fetch, context, &value) && probe_string(text, value);
            faults |= (uint64_t)!read << i;
            string = read ? text : "(fault)";
        }
        size = fetch->size == 0 ? ktrace_append_string(payload, size, --strings, string) : size;
    }
    if (probe->may_fault) {
        ktrace_store_number(faults_field, 2, faults);
    }
    return size;
}

ktrace_instances ktrace_fire_probes(const struct ktrace_rule *rule,
                                    const struct ktrace_probe_context *context)
{
    const bool returning = context->return_address != 0;
    uint64_t payload[KTRACE_MAX_PAYLOAD / 8];
    ktrace_instances waiting = 0;
    struct ktrace_hit hit;

    for (; rule != NULL && !KTRACE_LOAD(ktrace_state.frozen); rule = KTRACE_ACQUIRE(rule->next)) {
        const struct probe *probe = (const struct probe *)rule;
        if (probe->on_return != returning) {
            /* The top bit is no instance's: a probe that is not recorded may still have triggers.
             */
            waiting |= KTRACE_LOAD(ktrace_state.events[rule->event].recorded) | 1U << 31;
            continue;
        }
        payload[0] = context->function;
        payload[1] = context->return_address;
        const size_t size = probe_fetch_all(probe, context, payload, returning ? 16 : 8);
        ktrace_hit_init(&hit, context->cpu, rule->event, payload, (uint32_t)(size + 7) / 8);
        ktrace_dispatch(&hit);
    }
    return waiting;
}

static bool probe_register(const struct probe *probe, const struct ktrace_span *name,
                           uintptr_t function, struct probe_fetch *fetch)
{
    const struct ktrace_patcher *patcher = ktrace_functions.patcher;

    if (probe->on_return) {
        fetch->source = PROBE_RESULT;
        return ktrace_index_in(name, patcher->result_register) >= 0 ||
               ktrace_refuse("at a return, only %%%s is known", patcher->result_register);
    }
    for (fetch->constant = 0; fetch->constant < patcher->register_count; fetch->constant++) {
        if (ktrace_index_in(name, patcher->registers[fetch->constant]) >= 0) {
            return true;
        }
    }
    fetch->source = ktrace_index_in(name, "sp rsp") >= 0 ? PROBE_STACK : PROBE_CONSTANT;
    fetch->constant = function;
    return ktrace_index_in(name, "sp rsp ip rip pc") >= 0 ||
           ktrace_refuse("a site saves no register '%%%.*s', only those of the arguments",
                         KTRACE_SHOW(name));
}

static bool probe_add_read(struct probe_fetch *fetch, uint64_t offset, bool negative)
{
    if (fetch->reads == PROBE_MAX_READS || offset > INT32_MAX) {
        return ktrace_refuse("reads nest at most %u deep, with offsets under 2^31",
                             PROBE_MAX_READS);
    }
    fetch->offsets[fetch->reads++] = negative ? -(int32_t)offset : (int32_t)offset;
    return true;
}

/* @ADDRESS or @SYMBOL[+-OFFSET], without the @. */
static bool probe_memory(struct ktrace_span *text, struct probe_fetch *fetch)
{
    struct ktrace_span name;
    uint64_t offset = 0;
    const bool moved = ktrace_split(text, "+-", &name);
    const struct ktrace_symbol *symbol = ktrace_find_symbol(&name);

    fetch->source = PROBE_CONSTANT;
    fetch->constant = symbol != NULL ? symbol->address : 0;
    if ((symbol == NULL && !ktrace_to_number(&name, 0, &fetch->constant)) ||
        (moved && !ktrace_to_number(text, 0, &offset))) {
        return ktrace_refuse("no symbol '%.*s', or a bad offset", KTRACE_SHOW(&name));
    }
    return probe_add_read(fetch, offset, moved && text->at[-1] == '-');
}

static bool probe_variable(const struct probe *probe, struct ktrace_span *text,
                           struct probe_fetch *fetch)
{
    const char *start = text->at;
    const int size = (int)text->size;
    uint64_t number = 0;

    if (ktrace_is(text, "$comm")) {
        fetch->source = PROBE_THREAD_NAME;
        return true;
    }
    if (ktrace_is(text, "$retval")) {
        fetch->source = PROBE_RESULT;
        return probe->on_return || ktrace_refuse("$retval needs a probe at %%return");
    }
    if (ktrace_take(text, "$arg") && ktrace_to_number(text, 10, &number)) {
        fetch->constant = number - 1;
        return fetch->constant < KTRACE_ARGUMENTS ||
               ktrace_refuse("the arguments are $arg1 to $arg%u", KTRACE_ARGUMENTS);
    }
    if (!probe->on_return && ktrace_take(text, "$stack") &&
        (text->size == 0 || (ktrace_to_number(text, 10, &number) && number < 2048))) {
        fetch->source = PROBE_STACK;
        return text->size == 0 || probe_add_read(fetch, 8 * number, false);
    }
    if (ktrace_take(text, "\\")) {
        const bool negative = ktrace_take(text, "-");
        fetch->source = PROBE_CONSTANT;
        if (ktrace_to_number(text, 0, &number)) {
            fetch->constant = negative ? 0 - number : number;
            return true;
        }
    }
    return ktrace_refuse("'%.*s' cannot be fetched here", size, start);
}

static bool probe_parse_fetch(const struct probe *probe, struct ktrace_span *text,
                              uintptr_t function, uint32_t depth, struct probe_fetch *fetch)
{
    const bool negative = ktrace_take(text, "-");
    uint64_t offset = 0;

    if (negative || ktrace_take(text, "+")) {
        ktrace_take(text, "u");
        if (depth == PROBE_MAX_READS || !ktrace_take_number(text, 0, &offset) ||
            !ktrace_take(text, "(") || text->size == 0 || text->at[--text->size] != ')') {
            return ktrace_refuse("a read is +OFFSET(FETCH), at most %u deep", PROBE_MAX_READS);
        }
        return probe_parse_fetch(probe, text, function, depth + 1, fetch) &&
               (fetch->source != PROBE_THREAD_NAME || ktrace_refuse("$comm is no address")) &&
               probe_add_read(fetch, offset, negative);
    }
    if (ktrace_take(text, "%")) {
        return probe_register(probe, text, function, fetch);
    }
    return ktrace_take(text, "@") ? probe_memory(text, fetch) : probe_variable(probe, text, fetch);
}

/* [NAME=]FETCH[:TYPE] */
static bool probe_parse_argument(struct probe *probe, struct ktrace_span *argument,
                                 uintptr_t function, struct ktrace_text *fields)
{
    static const char types[][4] = {"u8",  "u16", "u32", "u64", "s8",  "s16", "s32", "s64", "x8",
                                    "x16", "x32", "x64", "u8",  "sym", "sym", "str", "str"};
    struct probe_fetch *fetch = &probe->fetches[probe->count++];
    char numbered[8];
    KTRACE_TEXT_IN(default_name, numbered);
    struct ktrace_span name;
    struct ktrace_span text;
    struct ktrace_field field;

    if (!ktrace_split(argument, "=", &name)) {
        ktrace_span_copy(argument, &name);
        ktrace_print(&default_name, "arg%u", (unsigned)probe->count);
        ktrace_span_of(&name, numbered);
    }
    const bool typed = ktrace_split(argument, ":", &text);
    if (!probe_parse_fetch(probe, &text, function, 0, fetch)) {
        return false;
    }
    const bool is_name = fetch->source == PROBE_THREAD_NAME;
    if (!typed) {
        ktrace_span_of(argument, is_name ? "string" : "x64");
    }
    const int32_t type = ktrace_index_in(
        argument, "u8 u16 u32 u64 s8 s16 s32 s64 x8 x16 x32 x64 char symbol symstr string ustring");
    if (type < 0 || (is_name && type < 15)) {
        return ktrace_refuse("'%.*s' is not a type for that; there are u8 to u64, s8 to s64, x8 to "
                             "x64, char, symbol and string",
                             KTRACE_SHOW(argument));
    }
    ktrace_span_of(&text, types[type]);
    ktrace_field_of_type(&text, &field);
    fetch->size = field.size;
    if (probe->head.plain_words == probe->count && probe->count + 1 < KTRACE_RECORD_LONG &&
        fetch->source == PROBE_REGISTER && fetch->reads == 0 && fetch->size == 8) {
        probe->head.registers[probe->head.plain_words++] = (uint8_t)fetch->constant;
    } else {
        probe->head.plain_words = 0;
    }
    probe->strings += fetch->size == 0;
    probe->may_fault = probe->may_fault || fetch->reads > 0 || (fetch->size == 0 && !is_name);
    return ktrace_add_field(fields, &name, types[type]);
}

/* FUNCTION[+OFFSET][%return], where an address may stand for the function. */
static struct ktrace_function_site *probe_parse_place(struct probe *probe, struct ktrace_span *rest)
{
    struct ktrace_span place;
    struct ktrace_span name;
    uint64_t address = 0;
    uint64_t offset = 0;

    probe->on_return = ktrace_split(rest, "%", &place);
    const bool moved = ktrace_split(&place, "+", &name);
    if ((probe->on_return && !ktrace_is(rest, "return")) ||
        (moved && !ktrace_to_number(&place, 0, &offset))) {
        ktrace_refuse("a probe starts with FUNCTION or FUNCTION%%return");
        return NULL;
    }
    const struct ktrace_symbol *symbol = ktrace_to_number(&name, 0, &address)
                                             ? ktrace_symbol_at(address)
                                             : ktrace_find_symbol(&name);
    struct ktrace_function_site *site = symbol != NULL && ktrace_functions.patcher != NULL
                                            ? ktrace_find_site(symbol->address)
                                            : NULL;
    if (site == NULL) {
        ktrace_refuse_function(&name);
    } else if (offset != 0 || (address != 0 && address != symbol->address)) {
        ktrace_refuse(
            "that is an offset inside '%s', and probes use the site at a function's entry",
            symbol->name);
        return NULL;
    }
    return site;
}

void ktrace_define_probe(const struct ktrace_span *name)
{
    static char characters[PROBE_FIELDS_SIZE];
    static struct probe parsed;
    KTRACE_TEXT_IN(fields, characters);
    struct ktrace_span rest;
    struct ktrace_span item;

    ktrace_span_copy(&rest, &ktrace_draft.value);
    if (!ktrace_next_item(&rest, KTRACE_BLANKS, &item)) {
        ktrace_define_event(KTRACE_RULE_PROBE, name, NULL, 0);
        return;
    }
    ktrace_zero(&parsed, sizeof(parsed));
    struct ktrace_function_site *site = probe_parse_place(&parsed, &item);
    if (site == NULL) {
        return;
    }
    parsed.head.plain_words = !parsed.on_return;
    ktrace_print(&fields,
                 parsed.on_return ? " __probe_func:sym __probe_ret_ip:sym" : " __probe_ip:sym");
    while (ktrace_next_item(&rest, KTRACE_BLANKS, &item)) {
        if (parsed.count == KTRACE_MAX_FIELDS) {
            ktrace_refuse("a probe has at most %u arguments", KTRACE_MAX_FIELDS);
            return;
        }
        if (!probe_parse_argument(&parsed, &item, site->function, &fields)) {
            return;
        }
    }
    ktrace_span_of(&item, "faults");
    struct probe *probe =
        !parsed.may_fault || ktrace_add_field(&fields, &item, "x16")
            ? ktrace_define_event(KTRACE_RULE_PROBE, name, &fields, sizeof(*probe))
            : NULL;
    if (probe != NULL) {
        ktrace_copy(&parsed.head.rule, &probe->head.rule, sizeof(parsed.head.rule));
        ktrace_copy(probe, &parsed, sizeof(parsed));
        probe->head.rule.list = &site->probes;
    }
}

#endif
