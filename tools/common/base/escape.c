/* Text from a trace may hold any byte. These keep it text in a terminal, JSON, XML and SQL. */
#include <stdbool.h>

#include "alloc.h"
#include "buffer.h"

/* Returns the length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const uint8_t *text, size_t size, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

    *code = text[0];
    if (text[0] < 0x80) {
        return 1;
    }
    const size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    if (text[0] < 0xc0 || text[0] > 0xf4 || length > size) {
        return 0;
    }
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    const bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= least[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

/* Also the line separators, the marks that reverse the text after them, and what XML forbids. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static bool is_plain(char character)
{
    return character >= ' ' && character <= '~';
}

void put_printable(struct buffer *buffer, const char *text, size_t size)
{
    for (size_t i = 0; i < size;) {
        uint32_t code;

        if (is_plain(text[i])) {
            put_char(buffer, text[i++]);
            continue;
        }
        const size_t length = decode((const uint8_t *)text + i, size - i, &code);
        if (length == 0 || is_control(code)) {
            put_format(buffer, "\\x%02x", (uint8_t)text[i++]);
        } else {
            put_bytes(buffer, text + i, length);
            i += length;
        }
    }
}

char *alloc_printable(const char *text, size_t size)
{
    struct buffer buffer = {0};

    put_printable(&buffer, text, size);
    put_char(&buffer, '\0');
    return alloc_resized(buffer.data, buffer.size, 1);
}

void put_json(struct buffer *buffer, const char *text, size_t size)
{
    put_char(buffer, '"');
    for (size_t i = 0; i < size;) {
        uint32_t code;

        if (is_plain(text[i]) && text[i] != '<') {
            if (text[i] == '"' || text[i] == '\\') {
                put_char(buffer, '\\');
            }
            put_char(buffer, text[i++]);
            continue;
        }
        const size_t length = decode((const uint8_t *)text + i, size - i, &code);
        if (length == 0) {
            put_text(buffer, "\\ufffd");
        } else if (is_control(code) || code == '<') {
            put_text(buffer, "\\u");
            for (int shift = 12; shift >= 0; shift -= 4) {
                put_char(buffer, "0123456789abcdef"[code >> shift & 15]);
            }
        } else {
            put_bytes(buffer, text + i, length);
        }
        i += length != 0 ? length : 1;
    }
    put_char(buffer, '"');
}

void put_json_text(struct buffer *buffer, const char *text)
{
    put_json(buffer, text, strlen(text));
}

void put_xml(struct buffer *buffer, const char *text)
{
    for (; *text != '\0'; text++) {
        if (strchr("<>&\"'", *text) != NULL) {
            put_format(buffer, "&#%d;", *text);
        } else {
            put_char(buffer, *text);
        }
    }
}

void put_sql(struct buffer *buffer, const char *text)
{
    put_char(buffer, '\'');
    for (; *text != '\0'; text++) {
        put_repeated(buffer, *text, *text == '\'' ? 2 : 1);
    }
    put_char(buffer, '\'');
}
