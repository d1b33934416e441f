#include "selection.h"

#include <fnmatch.h>
#include <stdlib.h>

bool selection_is_everything(const struct selection *selection)
{
    return selection->groups.count == 0 && selection->events.count == 0 &&
           selection->instances.count == 0 && selection->thread_names.count == 0 &&
           selection->thread_ids.count == 0 && selection->cpus.count == 0 && selection->from == 0 &&
           !selection->has_end && selection->wants == NULL;
}

bool glob_matches(const char *glob, const char *name)
{
    return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

bool glob_matches_event(const char *glob, const char *name)
{
    const char *const slash = strchrnul(name, '/');
    char *const subsystem = alloc_text(name, (size_t)(slash - name));
    const bool found = glob_matches(glob, name) || glob_matches(glob, subsystem) ||
                       (*slash != '\0' && glob_matches(glob, slash + 1));

    free(subsystem);
    return found;
}

static bool any_matches(const struct globs *globs, glob_match_fn *match, const char *name)
{
    ARRAY_FOR (glob, *globs) {
        if (match(*glob, name)) {
            return true;
        }
    }
    return false;
}

bool globs_match(const struct globs *globs, const char *name)
{
    return any_matches(globs, glob_matches, name);
}

bool selection_has_event(const struct selection *selection, const char *name)
{
    return selection->events.count == 0 ||
           any_matches(&selection->events, glob_matches_event, name);
}

bool selection_has_instance(const struct selection *selection, const char *name)
{
    return selection->instances.count == 0 ||
           any_matches(&selection->instances, glob_matches, name);
}

bool selection_has_schema(const struct selection *selection, const struct schema *schema)
{
    return (selection->wants == NULL || selection->wants(schema)) &&
           selection_has_event(selection, schema->name) &&
           (selection->groups.count == 0 ||
            any_matches(&selection->groups, glob_matches, schema->group));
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
           any_matches(&selection->thread_names, glob_matches, thread->name);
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
            ((role != ROLE_BEGIN && role != ROLE_END) || (*schema)->kind == kind) &&
            selection_has_schema(selection, *schema)) {
            return true;
        }
    }
    return false;
}
