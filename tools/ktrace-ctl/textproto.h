/*
 * Protobuf's text format, with no schema: all that the standard or Perfetto's own parser accepts.
 * The tree is an array in which each message is followed by its fields.
 */
#ifndef KTRACE_CTL_TEXTPROTO_H
#define KTRACE_CTL_TEXTPROTO_H

#include <stdbool.h>
#include <stdint.h>

#include "common/base/alloc.h"

#define TEXTPROTO_MAX_DEPTH 32

enum proto_kind {
    PROTO_MESSAGE,
    PROTO_STRING,
    PROTO_WORD
};

struct proto_place {
    uint32_t line;
    uint32_t column;
};

struct proto_field {
    char *name;
    char *value; /* NULL for a message */
    enum proto_kind kind;
    struct proto_place place;
    size_t span; /* this field and all those inside it */
};

struct proto_tree {
    ARRAY(struct proto_field) fields; /* the first is the file as a whole */
    struct proto_place error_place;
    const char *error;
};

/* The tree must be freed even after a failure. */
bool textproto_parse(struct proto_tree *tree, const char *text);
void textproto_free(struct proto_tree *tree);

#define PROTO_FOR(field, message)                                                                  \
    for (const struct proto_field *(field) = (message) + 1; (field) < (message) + (message)->span; \
         (field) += (field)->span)

#endif
