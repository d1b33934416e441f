#include "keys.h"

#include "../include/config.h"

#if KTRACE_SETTINGS

#define KEYS_ROW(pattern, needs, phase, shape, ...) \
    {pattern, KTRACE_PHASE_##phase, KTRACE_SHAPE_##shape},

const struct ktrace_key ktrace_keys[] = {
    KTRACE_KEYS(KEYS_ROW){NULL, KTRACE_PHASE_RINGS, KTRACE_SHAPE_SINGLE}};

static bool keys_match(const char *pattern, struct ktrace_key_names *names)
{
    const char *at = names->rest.at;
    const char *const end = at + names->rest.size;

    ktrace_span_set(&names->subsystem, at, 0);
    ktrace_span_set(&names->event, at, 0);
    while (*pattern != '\0') {
        if (*pattern < 'A' || *pattern > 'Z') {
            if (at == end || (*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *pattern) {
                return false;
            }
            at++;
            pattern++;
            continue;
        }
        struct ktrace_span *name = *pattern == 'S'   ? &names->subsystem
                                   : *pattern == 'E' ? &names->event
                                                     : &names->part;
        while (*pattern >= 'A' && *pattern <= 'Z') {
            pattern++;
        }
        /* A name at the pattern's end takes the rest, dots and all. */
        for (ktrace_span_set(name, at, 0); at < end && *at != *pattern; at++) {
            name->size++;
        }
    }
    return at == end;
}

const struct ktrace_key *ktrace_find_key(const struct ktrace_span *typed,
                                         struct ktrace_key_names *names)
{
    const struct ktrace_key *key = ktrace_keys;

    ktrace_span_copy(&names->rest, typed);
    ktrace_span_set(&names->instance, "main", 4);
    if (!ktrace_take(&names->rest, "ftrace.") && !ktrace_take(&names->rest, "ktrace.")) {
        return NULL;
    }
    if (ktrace_take(&names->rest, "instance.")) {
        ktrace_split(&names->rest, ".", &names->instance);
    }
    while (key->pattern != NULL && !keys_match(key->pattern, names)) {
        key++;
    }
    return key;
}

#endif
