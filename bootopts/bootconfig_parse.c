/*
 * One pass over the text builds the tree. Nothing recurses and the text is never written: nodes
 * hold offsets into it.
 */
#include "bootopts/bootconfig.h"

/* A key, with what the limits need to know about its whole name. */
struct place {
    uint16_t node;
    uint16_t words;
    uint16_t name_size;
    uint16_t offset; /* of its last word, in the statement that named it */
};

struct parser {
    struct bootconfig *config;
    struct ktrace_span file;
    size_t at;
    struct place blocks[BOOTCONFIG_MAX_BRACES + 1]; /* the root, then the open braces */
    size_t depth;
    const char *error;
    size_t error_at;
};

static bool fail(struct parser *parser, const char *message, size_t at)
{
    parser->error = message;
    parser->error_at = at;
    return false;
}

/* The text holds no zero byte, so one marks its end. */
static char peek(const struct parser *parser)
{
    return (char)(parser->at < parser->file.size ? parser->file.at[parser->at] : 0);
}

static bool is_printable(char c)
{
    return (c >= ' ' && c <= '~') || ktrace_is_one_of(c, KTRACE_BLANKS);
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

static bool ends_value(char c)
{
    return ends_line(c) || ktrace_is_one_of(c, ",;#}");
}

static size_t offset_of(const struct parser *parser, struct ktrace_span piece)
{
    return (size_t)(piece.at - parser->file.at);
}

static struct ktrace_span text_since(const struct parser *parser, size_t start)
{
    return (struct ktrace_span){parser->file.at + start, parser->at - start};
}

static void skip_blanks_in_line(struct parser *parser)
{
    while (ktrace_is_one_of(peek(parser), KTRACE_BLANKS) && !ends_line(peek(parser))) {
        parser->at++;
    }
}

static void skip_blanks_and_comments(struct parser *parser)
{
    bool in_comment = false;
    for (char c = peek(parser); c; parser->at++, c = peek(parser)) {
        in_comment = c == '#' || (in_comment && !ends_line(c));
        if (!in_comment && !ktrace_is_one_of(c, KTRACE_BLANKS)) {
            return;
        }
    }
}

static bool add_node(struct parser *parser, uint16_t *link, uint16_t parent,
                     struct ktrace_span text)
{
    struct bootconfig *config = parser->config;
    if (config->node_count == BOOTCONFIG_MAX_NODES) {
        return fail(parser, "Too many nodes: at most 8192 key words and values",
                    offset_of(parser, text));
    }
    *link = (uint16_t)++config->node_count;
    config->nodes[*link] = (struct bootconfig_node){
        .offset = (uint16_t)offset_of(parser, text), .size = (uint16_t)text.size, .parent = parent};
    return true;
}

static bool enter_subkey(struct parser *parser, struct place *place, struct ktrace_span word)
{
    const size_t at = offset_of(parser, word);
    for (size_t i = 0; i < word.size; i++) {
        if (!is_printable(word.at[i])) {
            return fail(parser, "Invalid keyword: not plain ASCII; is it a no-break space?",
                        at + i);
        }
    }
    if (!ktrace_is_key_word(&word)) {
        return fail(parser, "Invalid keyword: a key is letters, digits, _ and -, joined by dots",
                    at);
    }
    if (place->words == BOOTCONFIG_MAX_WORDS) {
        return fail(parser, "Too many key words: at most 16", at);
    }
    const size_t name_size = place->name_size + (place->words > 0) + word.size;
    if (name_size > BOOTCONFIG_MAX_KEY) {
        return fail(parser, "Too long key length: at most 255 characters", at);
    }

    struct bootconfig_node *nodes = parser->config->nodes;
    uint16_t *link = &nodes[place->node].first_subkey;
    while (*link &&
           (nodes[*link].size != word.size ||
            __builtin_memcmp(parser->file.at + nodes[*link].offset, word.at, word.size) != 0)) {
        link = &nodes[*link].next;
    }
    if (!*link && !add_node(parser, link, place->node, word)) {
        return false;
    }
    *place = (struct place){*link, (uint16_t)(place->words + 1), (uint16_t)name_size, (uint16_t)at};
    return true;
}

static bool enter_key(struct parser *parser, struct ktrace_span key, struct place *place)
{
    *place = parser->blocks[parser->depth];
    for (bool more = true; more;) {
        struct ktrace_span word;
        more = ktrace_split(&key, ".", &word);
        if (!enter_subkey(parser, place, word)) {
            return false;
        }
    }
    return true;
}

/* Leaves the parser at the delimiter. */
static bool read_value(struct parser *parser, struct ktrace_span *value)
{
    const char quote = peek(parser);
    const bool quoted = quote == '"' || quote == '\'';
    parser->at += quoted;
    const size_t start = parser->at;
    for (char c = peek(parser); quoted ? c != quote : !ends_value(c); c = peek(parser)) {
        if (!c) {
            return fail(parser, "No closing quotes", parser->at);
        }
        if (!is_printable(c)) {
            return fail(parser, "Non printable value: only ASCII is allowed", parser->at);
        }
        parser->at++;
    }
    *value = text_since(parser, start);
    if (!quoted) {
        ktrace_trim(value);
        return true;
    }
    parser->at++;
    skip_blanks_in_line(parser);
    return ends_value(peek(parser)) || fail(parser, "No value delimiter", parser->at);
}

static bool parse_assignment(struct parser *parser, struct ktrace_span key)
{
    const char operation = peek(parser);
    parser->at++;
    if (operation != '=') {
        if (peek(parser) != '=') {
            return fail(parser, operation == '+' ? "Wrong '+' operator" : "Wrong ':' operator",
                        parser->at - 1);
        }
        parser->at++;
    }
    struct place place;
    if (!enter_key(parser, key, &place)) {
        return false;
    }

    skip_blanks_in_line(parser);
    struct bootconfig_node *nodes = parser->config->nodes;
    uint16_t *link = &nodes[place.node].first_value;
    if (*link && operation == '=') {
        return fail(parser, "Value is redefined: use += to add to it or := to replace it",
                    parser->at);
    }
    while (*link && operation == '+') {
        link = &nodes[*link].next;
    }
    for (;;) {
        struct ktrace_span value;
        if (!read_value(parser, &value) || !add_node(parser, link, place.node, value)) {
            return false;
        }
        if (peek(parser) != ',') {
            return true;
        }
        link = &nodes[*link].next;
        parser->at++;
        skip_blanks_and_comments(parser);
    }
}

static bool open_block(struct parser *parser, struct ktrace_span key)
{
    if (parser->depth == BOOTCONFIG_MAX_BRACES) {
        return fail(parser, "Exceed max depth of braces: at most 16", parser->at);
    }
    struct place place;
    if (!enter_key(parser, key, &place)) {
        return false;
    }
    parser->blocks[++parser->depth] = place;
    parser->at++;
    return true;
}

static bool parse_statement(struct parser *parser)
{
    const size_t start = parser->at;
    while (!ends_line(peek(parser)) && !ktrace_is_one_of(peek(parser), "{}=+:;#")) {
        parser->at++;
    }
    struct ktrace_span key = text_since(parser, start);
    ktrace_trim(&key);
    const char delimiter = peek(parser);
    if (ktrace_is_one_of(delimiter, "=+:")) {
        return parse_assignment(parser, key);
    }
    if (delimiter == '{' && key.size == 0) {
        return fail(parser, "Invalid keyword: a { belongs on the line of its key", start);
    }
    if (delimiter == '{') {
        return open_block(parser, key);
    }
    if (!delimiter) {
        return fail(parser, "No delimiter: end the last line with a newline", start);
    }
    struct place flag;
    if (key.size && !enter_key(parser, key, &flag)) {
        return false;
    }
    if (delimiter == '}') {
        if (!parser->depth) {
            return fail(parser, "Unexpected closing brace", parser->at);
        }
        parser->depth--;
    }
    parser->at += delimiter != '#';
    return true;
}

static bool parse_file(struct parser *parser)
{
    if (parser->file.size >= BOOTCONFIG_MAX_SIZE) {
        return fail(parser, "Config data is too big: at most 32766 bytes", 0);
    }
    const size_t zero = ktrace_find(&parser->file, '\0');
    if (zero < parser->file.size) {
        return fail(parser, "Zero byte: save the file as ASCII or UTF-8 text, not UTF-16", zero);
    }
    for (skip_blanks_and_comments(parser); peek(parser); skip_blanks_and_comments(parser)) {
        if (!parse_statement(parser)) {
            return false;
        }
    }
    if (parser->depth) {
        return fail(parser, "Brace is not closed", parser->blocks[parser->depth].offset);
    }
    return parser->config->node_count || fail(parser, "Empty config", 0);
}

static struct bootconfig_error locate(const char *message, struct ktrace_span file, size_t at)
{
    struct bootconfig_error error = {message, 1, 1};
    for (size_t i = 0; i < at; i++) {
        if (ends_line(file.at[i]) &&
            (file.at[i] != '\r' || i + 1 == file.size || file.at[i + 1] != '\n')) {
            error.line++;
            error.column = 1;
        } else {
            error.column++;
        }
    }
    return error;
}

bool bootconfig_parse(struct bootconfig *config, const char *text, size_t size,
                      struct bootconfig_error *error)
{
    struct parser parser = {.config = config, .file = {text, size}};
    ktrace_take(&parser.file, KTRACE_BYTE_ORDER_MARK);
    config->text = parser.file.at;
    config->node_count = 0;
    config->nodes[0] = (struct bootconfig_node){0};
    if (parse_file(&parser)) {
        return true;
    }
    *error = locate(parser.error, parser.file, parser.error_at);
    return false;
}

uint32_t bootconfig_line_of(const struct bootconfig *config, uint16_t key)
{
    const size_t offset = config->nodes[key].offset;
    return locate(NULL, (struct ktrace_span){config->text, offset}, offset).line;
}
