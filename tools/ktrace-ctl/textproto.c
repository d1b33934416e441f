#include "textproto.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/buffer.h"

#define LONGEST_NAME 128

struct scanner {
    struct proto_tree *tree;
    const char *at;
    const char *line_start;
    uint32_t line;
};

static bool parse_fields(struct scanner *scanner, char closer, unsigned depth);

static struct proto_place here(const struct scanner *scanner)
{
    return (struct proto_place){scanner->line, (uint32_t)(scanner->at - scanner->line_start) + 1};
}

static bool fail_at(struct scanner *scanner, struct proto_place place, const char *error)
{
    if (scanner->tree->error == NULL) {
        scanner->tree->error_place = place;
        scanner->tree->error = error;
    }
    return false;
}

static bool fail(struct scanner *scanner, const char *error)
{
    return fail_at(scanner, here(scanner), error);
}

/* Moves to the next token, and returns its first character. */
static char peek(struct scanner *scanner)
{
    for (;;) {
        if (*scanner->at == '#') {
            scanner->at = strchrnul(scanner->at, '\n');
        }
        if (!isspace((unsigned char)*scanner->at)) {
            return *scanner->at;
        }
        if (*scanner->at++ == '\n') {
            scanner->line++;
            scanner->line_start = scanner->at;
        }
    }
}

static bool skip(struct scanner *scanner, char token)
{
    const bool found = peek(scanner) == token;
    scanner->at += found;
    return found;
}

static size_t word_size(const char *text, const char *punctuation)
{
    size_t size = 0;
    while (isalnum((unsigned char)text[size]) ||
           (text[size] != '\0' && strchr(punctuation, text[size]) != NULL)) {
        size++;
    }
    return size;
}

static bool fail_at_stray(struct scanner *scanner, const char *otherwise)
{
    if (*scanner->at == '/') {
        return fail(scanner, "a comment starts with #");
    }
    if (*scanner->at == '=') {
        return fail(scanner, "a value follows a colon, not =");
    }
    return fail(scanner,
                (unsigned char)*scanner->at >= 0x80
                    ? "a character that is not ASCII, such as a curly quote or a hard space"
                    : otherwise);
}

static bool parse_escape(struct scanner *scanner, struct buffer *text)
{
    static const char letters[] = "abfnrtv\\'\"?";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char *letter = *scanner->at != '\0' ? strchr(letters, *scanner->at) : NULL;

    if (letter != NULL) {
        put_char(text, meanings[letter - letters]);
        scanner->at++;
        return true;
    }
    const bool hex = *scanner->at == 'x';
    char digits[4] = {0};
    scanner->at += hex;
    for (size_t i = 0; i < (hex ? 2U : 3U) && isxdigit((unsigned char)scanner->at[i]); i++) {
        digits[i] = scanner->at[i];
    }
    char *end;
    const unsigned long code = strtoul(digits, &end, hex ? 16 : 8);
    if (code == 0 || code > UINT8_MAX) {
        return fail(scanner, "this escape is unknown, or is a zero byte");
    }
    scanner->at += end - digits;
    put_char(text, (char)code);
    return true;
}

/* Strings that follow each other are one. */
static bool parse_strings(struct scanner *scanner, struct buffer *text)
{
    while (peek(scanner) == '"' || *scanner->at == '\'') {
        const struct proto_place start = here(scanner);
        const char quote = *scanner->at++;
        while (*scanner->at != quote) {
            if (*scanner->at == '\0' || *scanner->at == '\n') {
                return fail_at(scanner, start, "this string is not closed on its line");
            }
            if (*scanner->at++ != '\\') {
                put_char(text, scanner->at[-1]);
            } else if (!parse_escape(scanner, text)) {
                return false;
            }
        }
        scanner->at++;
    }
    return true;
}

static bool parse_scalar(struct scanner *scanner, struct proto_field *field)
{
    struct buffer text = {0};
    bool good;

    if (*scanner->at == '"' || *scanner->at == '\'') {
        field->kind = PROTO_STRING;
        good = parse_strings(scanner, &text);
    } else {
        field->kind = PROTO_WORD;
        put_bytes(&text, scanner->at, word_size(scanner->at, "_.+-"));
        scanner->at += text.size;
        good = text.size > 0 || fail_at_stray(scanner, "a value is missing");
    }
    field->value = alloc_text(buffer_text(&text), text.size);
    buffer_free(&text);
    return good;
}

static bool parse_value(struct scanner *scanner, const char *name, size_t name_size,
                        struct proto_place place, unsigned depth)
{
    struct proto_tree *tree = scanner->tree;
    const size_t index = tree->fields.count;
    const char opener = peek(scanner);

    ARRAY_PUSH(tree->fields, (struct proto_field){
                                 .name = alloc_text(name, name_size), .place = place, .span = 1});
    if (opener != '{' && opener != '<') {
        return parse_scalar(scanner, &tree->fields.items[index]);
    }
    if (depth == TEXTPROTO_MAX_DEPTH) {
        return fail(scanner, "messages are nested more than 32 deep");
    }
    const struct proto_place opened = here(scanner);
    const char closer = *scanner->at++ == '{' ? '}' : '>';
    if (!parse_fields(scanner, closer, depth + 1)) {
        return false;
    }
    tree->fields.items[index].span = tree->fields.count - index;
    return skip(scanner, closer) || fail_at(scanner, opened, "this bracket is not closed");
}

static bool parse_field(struct scanner *scanner, unsigned depth)
{
    const struct proto_place place = here(scanner);
    const char *name = scanner->at;
    const size_t size = word_size(name, "_");

    if (size == 0 || size > LONGEST_NAME || isdigit((unsigned char)*name)) {
        return fail_at_stray(scanner, *name == '}' || *name == '>'
                                          ? "this bracket closes nothing"
                                          : "a field's name should be here");
    }
    scanner->at += size;
    skip(scanner, ':');
    if (!skip(scanner, '[')) {
        return parse_value(scanner, name, size, place, depth);
    }
    while (!skip(scanner, ']')) {
        if (!parse_value(scanner, name, size, here(scanner), depth)) {
            return false;
        }
        if (!skip(scanner, ',') && *scanner->at != ']') {
            return fail(scanner, "a list goes on with , or ends with ]");
        }
    }
    return true;
}

static bool parse_fields(struct scanner *scanner, char closer, unsigned depth)
{
    while (peek(scanner) != closer && *scanner->at != '\0') {
        if (!parse_field(scanner, depth)) {
            return false;
        }
        if (!skip(scanner, ';')) {
            skip(scanner, ',');
        }
    }
    return true;
}

bool textproto_parse(struct proto_tree *tree, const char *text)
{
    struct scanner scanner = {.tree = tree, .at = text, .line_start = text, .line = 1};

    *tree = (struct proto_tree){0};
    ARRAY_PUSH(tree->fields, (struct proto_field){.name = alloc_text("", 0), .place = {1, 1}});
    const bool good = parse_fields(&scanner, '\0', 0);
    tree->fields.items[0].span = tree->fields.count;
    return good;
}

void textproto_free(struct proto_tree *tree)
{
    ARRAY_FOR (field, tree->fields) {
        free(field->name);
        free(field->value);
    }
    free(tree->fields.items);
}
