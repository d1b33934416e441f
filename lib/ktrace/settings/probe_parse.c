/* Parses a probe in kprobe syntax. */
#include "../functions/probe.h"
#include "parser.h"

#if KTRACE_FUNCTIONS

static bool probe_register(struct ktrace_parser *parser, struct probe *probe,
                           const struct ktrace_span *name, uintptr_t function,
                           struct probe_fetch *fetch)
{
    const struct ktrace_patcher *patcher = ktrace_functions.patcher;

    if (probe->on_return) {
        fetch->source = PROBE_RESULT;
        return ktrace_index_in(name, patcher->result_register) >= 0 ||
               ktrace_refuse(parser, "at a return, only %%%s is known", patcher->result_register);
    }
    for (fetch->constant = 0; fetch->constant < patcher->register_count; fetch->constant++) {
        if (ktrace_index_in(name, patcher->registers[fetch->constant]) >= 0) {
            return true;
        }
    }
    for (fetch->constant = 0;
         patcher->more_registers != NULL && patcher->more_registers[fetch->constant] != NULL;
         fetch->constant++) {
        if (ktrace_index_in(name, patcher->more_registers[fetch->constant]) >= 0) {
            fetch->source = PROBE_MORE_REGISTER;
            probe->full = probe->may_fault = true;
            return true;
        }
    }
    fetch->source = ktrace_index_in(name, "sp rsp") >= 0 ? PROBE_STACK : PROBE_CONSTANT;
    fetch->constant = function;
    return ktrace_index_in(name, "sp rsp ip rip pc") >= 0 ||
           ktrace_refuse(parser, "a site saves no register '%%%.*s'", KTRACE_SHOW(name));
}

static bool probe_add_read(struct ktrace_parser *parser, struct probe_fetch *fetch, uint64_t offset,
                           bool negative)
{
    if (fetch->reads == PROBE_MAX_READS || offset > INT32_MAX) {
        return ktrace_refuse(parser, "reads nest at most %u deep, with offsets under 2^31",
                             PROBE_MAX_READS);
    }
    fetch->offsets[fetch->reads++] = negative ? -(int32_t)offset : (int32_t)offset;
    return true;
}

/* @ADDRESS or @SYMBOL[+-OFFSET], without the @. */
static bool probe_memory(struct ktrace_parser *parser, struct ktrace_span *text,
                         struct probe_fetch *fetch)
{
    struct ktrace_span name;
    uint64_t offset = 0;
    const bool moved = ktrace_split(text, "+-", &name);
    const struct ktrace_symbol *symbol = ktrace_find_symbol(&name);

    fetch->source = PROBE_CONSTANT;
    fetch->constant = symbol != NULL ? symbol->address : 0;
    if ((symbol == NULL && !ktrace_to_number(&name, 0, &fetch->constant)) ||
        (moved && !ktrace_to_number(text, 0, &offset))) {
        return ktrace_refuse(parser, "no symbol '%.*s', or a bad offset", KTRACE_SHOW(&name));
    }
    return probe_add_read(parser, fetch, offset, moved && text->at[-1] == '-');
}

static bool probe_variable(struct ktrace_parser *parser, struct probe *probe,
                           struct ktrace_span *text, struct probe_fetch *fetch)
{
    const char *start = text->at;
    const int size = (int)text->size;
    uint64_t number = 0;

    if (ktrace_is(text, "$comm")) {
        fetch->source = PROBE_THREAD_NAME;
        return fetch->reads == 0 || ktrace_refuse(parser, "$comm is no address");
    }
    if (ktrace_is(text, "$retval")) {
        fetch->source = PROBE_RESULT;
        return probe->on_return || ktrace_refuse(parser, "$retval needs a probe at %%return");
    }
    if (ktrace_is(text, "$arg*")) {
        return ktrace_refuse(
            parser,
            "$arg* is not supported, since the target knows no prototypes; name $arg1 to $arg6");
    }
    if (ktrace_take(text, "\\\"") && text->size > 0 && text->at[text->size - 1] == '"' &&
        fetch->reads == 0) {
        text->size--;
        fetch->source = PROBE_TEXT;
        fetch->constant = (uintptr_t)ktrace_keep_text(&probe->rule, text);
        return true;
    }
    if (ktrace_take(text, "$arg") && ktrace_to_number(text, 10, &number)) {
        fetch->constant = number - 1;
        return fetch->constant < KTRACE_ARGUMENTS ||
               ktrace_refuse(parser, "the arguments are $arg1 to $arg%u", KTRACE_ARGUMENTS);
    }
    if (!probe->on_return && ktrace_take(text, "$stack") &&
        (text->size == 0 || (ktrace_to_number(text, 10, &number) && number < 2048))) {
        fetch->source = PROBE_STACK;
        return text->size == 0 || probe_add_read(parser, fetch, 8 * number, false);
    }
    if (ktrace_take(text, "\\")) {
        const bool negative = ktrace_take(text, "-");
        fetch->source = PROBE_CONSTANT;
        if (ktrace_to_number(text, 0, &number)) {
            fetch->constant = negative ? 0 - number : number;
            return true;
        }
    }
    return ktrace_refuse(parser, "'%.*s' cannot be fetched here", size, start);
}

/* Peels the reads off from the outside, and then parses what is inside them all. */
static bool probe_parse_fetch(struct ktrace_parser *parser, struct probe *probe,
                              struct ktrace_span *text, uintptr_t function,
                              struct probe_fetch *fetch)
{
    uint64_t offset = 0;

    while (ktrace_take(text, "-") || ktrace_take(text, "+")) {
        const bool negative = text->at[-1] == '-';
        ktrace_take(text, "u");
        if (!ktrace_take_number(text, 0, &offset) || !ktrace_take(text, "(") || text->size == 0 ||
            text->at[--text->size] != ')') {
            return ktrace_refuse(parser, "a read is +OFFSET(FETCH)");
        }
        if (!probe_add_read(parser, fetch, offset, negative)) {
            return false;
        }
    }
    if (ktrace_take(text, "%")) {
        return probe_register(parser, probe, text, function, fetch);
    }
    return ktrace_take(text, "@") ? probe_memory(parser, text, fetch)
                                  : probe_variable(parser, probe, text, fetch);
}

/* bWIDTH@OFFSET/SIZE, without the b. */
static enum ktrace_type_code probe_parse_bits(struct ktrace_parser *parser,
                                              struct ktrace_span *text, struct probe_fetch *fetch)
{
    uint64_t bits = 0;
    uint64_t first = 0;
    const bool valid = ktrace_take_number(text, 0, &bits) && ktrace_take(text, "@") &&
                       ktrace_take_number(text, 0, &first) && ktrace_take(text, "/");
    const int32_t size = ktrace_index_in(text, "8 16 32 64");

    if (!valid || size < 0 || bits - 1 >= 64 || first >= 64 || bits + first > 8U << size) {
        ktrace_refuse(parser,
                      "a bit field is bWIDTH@OFFSET/SIZE, within a SIZE of 8, 16, 32 or 64");
        return KTRACE_TYPE_COUNT;
    }
    fetch->bits = (uint8_t)bits;
    fetch->first_bit = (uint8_t)first;
    return (enum ktrace_type_code)(KTRACE_IS_u8 + size);
}

/* The field's type, or KTRACE_TYPE_COUNT with the refusal made. */
static enum ktrace_type_code probe_parse_type(struct ktrace_parser *parser,
                                              struct ktrace_span *text, struct probe_fetch *fetch)
{
    struct ktrace_span name;
    uint64_t elements = 0;

    if (ktrace_take(text, "b")) {
        return probe_parse_bits(parser, text, fetch);
    }
    const bool array = ktrace_split(text, "[", &name);
    /* The first twelve are in the order of the types' codes. */
    const int32_t type = ktrace_index_in(
        &name, "u8 u16 u32 u64 s8 s16 s32 s64 x8 x16 x32 x64 char symbol symstr string ustring");
    fetch->type = (uint8_t)(type >= 15   ? KTRACE_IS_str
                            : type >= 13 ? KTRACE_IS_sym
                            : type == 12 ? KTRACE_IS_u8
                                         : type);
    if (type < 0) {
        ktrace_refuse(parser,
                      "'%.*s' is not a type; there are u8 to u64, s8 to s64, x8 to x64, char, "
                      "symbol, string, bit fields and arrays",
                      KTRACE_SHOW(&name));
    } else if (!array) {
        return fetch->type;
    } else if (type >= 13) {
        ktrace_refuse(parser, "arrays of strings and symbols are not supported");
    } else if (fetch->reads == 0 || !ktrace_take_number(text, 0, &elements) ||
               !ktrace_is(text, "]") || elements - 1 >= 64) {
        ktrace_refuse(parser, "an array is TYPE[1] to TYPE[64], read from memory");
    } else {
        fetch->elements = (uint8_t)elements;
        return KTRACE_IS_str;
    }
    return KTRACE_TYPE_COUNT;
}

/* [NAME=]FETCH[:TYPE] */
static bool probe_parse_argument(struct ktrace_parser *parser, struct probe *probe,
                                 struct ktrace_span *argument, uintptr_t function)
{
    struct probe_fetch *fetch = &probe->fetches[probe->count++];
    char numbered[8];
    KTRACE_TEXT_IN(default_name, numbered);
    struct ktrace_span name;
    struct ktrace_span text;

    if (!ktrace_split(argument, "=", &name)) {
        ktrace_span_copy(argument, &name);
        ktrace_print(&default_name, "arg%u", (unsigned)probe->count);
        ktrace_span_of(&name, numbered);
    }
    const bool typed = ktrace_split(argument, ":", &text);
    if (!probe_parse_fetch(parser, probe, &text, function, fetch)) {
        return false;
    }
    const bool is_name = fetch->source >= PROBE_THREAD_NAME;
    if (!typed) {
        ktrace_span_of(argument, is_name ? "string" : "x64");
    }
    const enum ktrace_type_code code = probe_parse_type(parser, argument, fetch);
    if (code == KTRACE_TYPE_COUNT || (is_name && (code != KTRACE_IS_str || fetch->elements > 0))) {
        return code != KTRACE_TYPE_COUNT &&
               ktrace_refuse(parser, "'%.*s' is a string", KTRACE_SHOW(&name));
    }
    fetch->size = ktrace_types[code].size;
    probe->fixed_size += fetch->size;
    probe->plain = probe->plain && fetch->bits == 0 && fetch->source == PROBE_REGISTER &&
                   fetch->reads == 0 && fetch->size != 0;
    probe->may_fault = probe->may_fault || fetch->reads > 0 || (fetch->size == 0 && !is_name);
    return ktrace_add_field(parser, &probe->rule, &name, code);
}

/* FUNCTION[+OFFSET][%return], where an address may stand for the function. */
static struct ktrace_function_site *probe_parse_place(struct ktrace_parser *parser,
                                                      struct probe *probe, struct ktrace_span *rest)
{
    struct ktrace_span place;
    struct ktrace_span name;
    uint64_t address = 0;
    uint64_t offset = 0;

    probe->on_return = ktrace_split(rest, "%", &place);
    const bool moved = ktrace_split(&place, "+", &name);
    if ((probe->on_return && !ktrace_is(rest, "return")) ||
        (moved && !ktrace_to_number(&place, 0, &offset))) {
        ktrace_refuse(parser, "a probe starts with FUNCTION or FUNCTION%%return");
        return NULL;
    }
    const struct ktrace_symbol *symbol = ktrace_to_number(&name, 0, &address)
                                             ? ktrace_symbol_at(address)
                                             : ktrace_find_symbol(&name);
    struct ktrace_function_site *site = NULL;
    /* By symbol, since a site may follow a landing pad. */
    for (size_t i = 0; symbol != NULL && i < ktrace_functions.count; i++) {
        site = ktrace_site_symbol(i) == symbol ? &ktrace_functions.sites[i] : site;
    }
    if (site == NULL && address != 0) {
        ktrace_refuse(
            parser,
            "that address is in no function with a site, and probes elsewhere are not supported");
    } else if (site == NULL) {
        ktrace_refuse_function(parser, &name);
    } else if (offset != 0 ||
               (address != 0 && address != symbol->address && address != site->function)) {
        ktrace_refuse(
            parser, "that is an offset inside '%s', and probes use the site at a function's entry",
            symbol->name);
        return NULL;
    }
    return site;
}

static bool probe_add_field(struct ktrace_parser *parser, struct probe *probe, const char *name,
                            enum ktrace_type_code type)
{
    struct ktrace_span span;

    ktrace_span_of(&span, name);
    return ktrace_add_field(parser, &probe->rule, &span, type);
}

static bool probe_parse_all(struct ktrace_parser *parser, struct probe *probe,
                            struct ktrace_span *place)
{
    struct ktrace_function_site *site = probe_parse_place(parser, probe, place);

    if (site == NULL) {
        return false;
    }
    probe->rule.list = &site->probes;
    probe->plain = probe->brief = !probe->on_return && ktrace_fits_short_record(site->function);
    probe->rule.schema->attributes = probe->on_return ? "role=probe_return label=__probe_func"
                                     : probe->brief
                                         ? "role=probe_entry label=__probe_ip lead=function"
                                         : "role=probe_entry label=__probe_ip";
    probe_add_field(parser, probe, probe->on_return ? "__probe_func" : "__probe_ip", KTRACE_IS_sym);
    if (probe->on_return) {
        probe_add_field(parser, probe, "__probe_ret_ip", KTRACE_IS_sym);
    }
    KTRACE_EACH_ITEM (argument, &parser->value, KTRACE_BLANKS) {
        if (probe->count == KTRACE_MAX_FIELDS) {
            return ktrace_refuse(parser, "a probe has at most %u arguments", KTRACE_MAX_FIELDS);
        }
        if (!probe_parse_argument(parser, probe, &argument, site->function)) {
            return false;
        }
    }
    return !probe->may_fault || probe_add_field(parser, probe, "faults", KTRACE_IS_x16);
}

void ktrace_parse_probe(struct ktrace_parser *parser)
{
    struct probe *probe = ktrace_begin_definition(
        parser, KTRACE_RULE_PROBE, &parser->names.subsystem, &parser->names.event, sizeof(*probe));
    struct ktrace_span place;

    if (probe != NULL && (!ktrace_next_item(&parser->value, KTRACE_BLANKS, &place) ||
                          probe_parse_all(parser, probe, &place))) {
        ktrace_end_definition(parser, &probe->rule);
    }
}

#endif
