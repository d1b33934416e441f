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
/* Gives null unless it is `known`. */
void json_known(struct json *json, const char *key, uint64_t value, bool known);
/* NULL gives null. */
void json_text(struct json *json, const char *key, const char *text);
void json_bool(struct json *json, const char *key, bool value);
/* Starts a member whose value the caller writes. */
void json_key(struct json *json, const char *key);

/* These write members: `tid` and `comm`; the list for that kind; and `samples`. */
void json_thread(struct json *json, const struct thread *thread);
void json_tallies(struct json *json, const struct profile *profile, enum span_kind kind);
void json_samples(struct json *json, const struct profile *profile);

#endif
