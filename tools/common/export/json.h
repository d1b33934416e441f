/* Writes one JSON document, with its commas and indentation. A key is NULL inside an array. */
#ifndef TOOLS_EXPORT_JSON_H
#define TOOLS_EXPORT_JSON_H

#include <stdbool.h>

#include "common/analysis/profile.h"

struct json {
    struct buffer *out;
    size_t depth;
    bool has_items;
};

/* `bracket` is one of {[ to open, and of }] to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);
void json_number(struct json *json, const char *key, uint64_t value);
/* NULL gives null. */
void json_text(struct json *json, const char *key, const char *text);
void json_bool(struct json *json, const char *key, bool value);
/* Starts a member whose value the caller writes. */
void json_key(struct json *json, const char *key);

void tallies_put_json(struct json *json, const char *key, const struct tallies *tallies);

#endif
