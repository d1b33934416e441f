#include "json.h"

#define LINE_DEPTH 2U /* whatever is deeper stays on its line */

static void break_line(struct json *json)
{
    put_char(json->out, '\n');
    put_repeated(json->out, ' ', 2 * json->depth);
}

void json_key(struct json *json, const char *key)
{
    put_text(json->out, json->has_items ? "," : "");
    if (json->depth != 0 && json->depth <= LINE_DEPTH) {
        break_line(json);
    } else if (json->has_items) {
        put_char(json->out, ' ');
    }
    if (key != NULL) {
        put_json_text(json->out, key);
        put_text(json->out, ": ");
    }
    json->has_items = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
    json_key(json, key);
    put_char(json->out, bracket);
    json->depth++;
    json->has_items = false;
}

void json_close(struct json *json, char bracket)
{
    if (json->depth-- <= LINE_DEPTH && json->has_items) {
        break_line(json);
    }
    put_char(json->out, bracket);
    put_text(json->out, json->depth == 0 ? "\n" : "");
    json->has_items = true;
}

void json_number(struct json *json, const char *key, uint64_t value)
{
    json_key(json, key);
    put_decimal(json->out, value);
}

void json_text(struct json *json, const char *key, const char *text)
{
    json_key(json, key);
    if (text != NULL) {
        put_json_text(json->out, text);
    } else {
        put_text(json->out, "null");
    }
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_key(json, key);
    put_text(json->out, value ? "true" : "false");
}

void tallies_put_json(struct json *json, const char *key, const struct tallies *tallies)
{
    json_open(json, key, '[');
    ARRAY_FOR (item, tallies->list) {
        const struct tally *const tally = *item;

        json_open(json, NULL, '{');
        json_text(json, "name", tally->name);
        json_number(json, "calls", tally->calls);
        json_number(json, "total_ns", tally->total);
        json_number(json, "self_ns", tally->self);
        json_number(json, "longest_ns", tally->longest);
        json_number(json, "cut", tally->cut);
        json_close(json, '}');
    }
    json_close(json, ']');
}
