/* Parses a probe in kprobe syntax. */
#include "../base/bytes.h"
#include "../functions/probe.h"

#if KTRACE_FUNCTIONS

#define PROBE_FIELDS_SIZE 640U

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
    if (probe->plain_words == probe->count && probe->count + 1 < KTRACE_RECORD_LONG &&
        fetch->source == PROBE_REGISTER && fetch->reads == 0 && fetch->size == 8) {
        probe->registers[probe->plain_words++] = (uint8_t)fetch->constant;
    } else {
        probe->plain_words = 0;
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
    parsed.plain_words = !parsed.on_return;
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
        ktrace_copy(&parsed.rule, &probe->rule, sizeof(parsed.rule));
        ktrace_copy(probe, &parsed, sizeof(parsed));
        probe->rule.list = &site->probes;
    }
}

#endif
