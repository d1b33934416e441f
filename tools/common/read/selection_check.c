/* Refuses a selection that names what the trace lacks, with the nearest names. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/base/report.h"
#include "selection.h"

#define NEAREST_COUNT 5U
#define NEAREST_LENGTH 64U

/* The fewest edits that make `typed` a part of `name`. */
static size_t distance(const char *typed, const char *name)
{
    const size_t length = strnlen(typed, NEAREST_LENGTH);
    size_t costs[NEAREST_LENGTH + 1];
    size_t least = length;

    for (size_t i = 0; i <= length; i++) {
        costs[i] = i;
    }
    for (; *name != '\0'; name++) {
        size_t diagonal = 0;

        for (size_t i = 1; i <= length; i++) {
            const size_t replace = diagonal + (typed[i - 1] != *name);

            diagonal = costs[i];
            costs[i] = MIN(replace, MIN(costs[i], costs[i - 1]) + 1);
        }
        least = MIN(least, costs[length]);
    }
    return least;
}

static void complain(const char *what, const char *typed, struct globs *names)
{
    struct buffer message = {0};

    put_format(&message, "the trace has no %s '%s'", what, typed);
    for (size_t shown = 0; shown < NEAREST_COUNT; shown++) {
        const char *best = NULL;

        ARRAY_FOR (name, *names) {
            if (*name != NULL && (best == NULL || distance(typed, *name) < distance(typed, best))) {
                best = *name;
            }
        }
        if (best == NULL) {
            break;
        }
        put_format(&message, "%s%s", shown == 0 ? "; nearest: " : ", ", best);
        ARRAY_FOR (name, *names) {
            *name = *name != NULL && strcmp(*name, best) == 0 ? NULL : *name;
        }
    }
    report("%s", buffer_text(&message));
    buffer_free(&message);
}

/* Frees `names`. */
static bool check_globs(const struct globs *globs, glob_match_fn *match, const char *what,
                        struct globs names)
{
    bool known = true;

    for (size_t i = 0; known && i < globs->count; i++) {
        known = false;
        ARRAY_FOR (name, names) {
            known |= match(globs->items[i], *name);
        }
        if (!known) {
            complain(what, globs->items[i], &names);
        }
    }
    free(names.items);
    return known;
}

bool selection_check(const struct selection *selection, const struct trace *trace)
{
    struct globs groups = {0};
    struct globs events = {0};
    struct globs instances = {0};

    for (size_t i = 0; i < COUNT_OF(trace->metadata.groups); i++) {
        if (trace->metadata.groups[i].name != NULL) {
            ARRAY_PUSH(groups, trace->metadata.groups[i].name);
        }
    }
    ARRAY_FOR (schema, trace->metadata.schemas) {
        ARRAY_PUSH(groups, (*schema)->group);
        ARRAY_PUSH(events, (*schema)->name);
    }
    ARRAY_FOR (buffer, trace->buffers) {
        ARRAY_PUSH(instances, (*buffer)->name);
    }
    bool known = check_globs(&selection->groups, glob_matches, "group", groups);
    known &= check_globs(&selection->events, glob_matches_event, "event", events);
    known &= check_globs(&selection->instances, glob_matches, "instance", instances);
    ARRAY_FOR (range, selection->cpus) {
        if (range->first >= trace->cpus) {
            report("the trace has no CPU %" PRIu64 ": it has %u CPUs", range->first, trace->cpus);
            known = false;
        }
    }
    return known;
}
