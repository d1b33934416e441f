#include "selection.h"

#include <err.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define NEAREST_COUNT 5U
#define NEAREST_LENGTH 64U

void selection_free(struct selection *selection)
{
    free(selection->groups.items);
    free(selection->events.items);
    free(selection->instances.items);
    free(selection->thread_names.items);
    free(selection->thread_ids.items);
    free(selection->cpus.items);
}

bool selection_is_everything(const struct selection *selection)
{
    return selection->groups.count == 0 && selection->events.count == 0 &&
           selection->instances.count == 0 && selection->thread_names.count == 0 &&
           selection->thread_ids.count == 0 && selection->cpus.count == 0 && selection->from == 0 &&
           !selection->has_end;
}

static bool matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

static bool matches_event(const char *glob, const char *name)
{
    const char *const slash = strchrnul(name, '/');
    char *const subsystem = alloc_text(name, (size_t)(slash - name));
    const bool found = matches(glob, name) || matches(glob, subsystem) ||
                       (*slash != '\0' && matches(glob, slash + 1));

    free(subsystem);
    return found;
}

typedef bool match_fn(const char *glob, const char *name);

static bool any_matches(const struct globs *globs, match_fn *match, const char *name)
{
    ARRAY_FOR (glob, *globs) {
        if (match(*glob, name)) {
            return true;
        }
    }
    return false;
}

bool selection_has_event(const struct selection *selection, const char *name)
{
    return selection->events.count == 0 || any_matches(&selection->events, matches_event, name);
}

bool selection_has_instance(const struct selection *selection, const char *name)
{
    return selection->instances.count == 0 || any_matches(&selection->instances, matches, name);
}

bool selection_has_schema(const struct selection *selection, const struct schema *schema)
{
    return selection_has_event(selection, schema->name) &&
           (selection->groups.count == 0 ||
            any_matches(&selection->groups, matches, schema->group));
}

bool selection_has_buffer(const struct selection *selection, const struct trace_buffer *buffer)
{
    return selection_has_instance(selection, buffer->name);
}

bool selection_has_cpu(const struct selection *selection, uint32_t cpu)
{
    ARRAY_FOR (range, selection->cpus) {
        if (cpu >= range->first && cpu <= range->last) {
            return true;
        }
    }
    return selection->cpus.count == 0;
}

bool selection_has_thread(const struct selection *selection, const struct trace_thread *thread)
{
    ARRAY_FOR (id, selection->thread_ids) {
        if (*id == thread->id) {
            return true;
        }
    }
    return selection->thread_ids.count + selection->thread_names.count == 0 ||
           any_matches(&selection->thread_names, matches, thread->name);
}

size_t selection_busy_buffers(const struct selection *selection, const struct trace *trace)
{
    size_t count = 0;

    ARRAY_FOR (buffer, trace->buffers) {
        count += (*buffer)->kept != 0 && selection_has_buffer(selection, *buffer);
    }
    return count;
}

bool trace_has(const struct trace *trace, const struct selection *selection, enum role role,
               enum span_kind kind)
{
    ARRAY_FOR (schema, trace->metadata.schemas) {
        if (trace->id_counts[(*schema)->id] != 0 && (*schema)->role == role &&
            (role != ROLE_BEGIN || (*schema)->kind == kind) &&
            selection_has_schema(selection, *schema)) {
            return true;
        }
    }
    return false;
}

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

    put_format(&message, "the trace has no %s '", what);
    put_printable(&message, typed, strlen(typed));
    put_char(&message, '\'');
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
    warnx("%s", buffer_text(&message));
    buffer_free(&message);
}

/* Frees `names`. */
static bool check_globs(const struct globs *globs, match_fn *match, const char *what,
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
    bool known = check_globs(&selection->groups, matches, "group", groups);
    known &= check_globs(&selection->events, matches_event, "event", events);
    known &= check_globs(&selection->instances, matches, "instance", instances);
    ARRAY_FOR (range, selection->cpus) {
        if (range->first >= trace->cpus) {
            warnx("the trace has no CPU %" PRIu64 ": it has %u CPUs", range->first, trace->cpus);
            known = false;
        }
    }
    return known;
}
