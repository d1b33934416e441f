/* Flame graph input: a line for each call path, with its samples, its self time or its calls. */
#include "views.h"

static void put_path(struct buffer *out, const struct call_node *node)
{
    if (node->parent != NULL) {
        put_path(out, node->parent);
        put_char(out, ';');
    }
    for (const char *at = node->name; *at != '\0'; at++) {
        put_char(out, (char)(*at != ';' ? *at : ':'));
    }
}

void export_folded(struct export_job *job)
{
    const enum measure measure = job->off_cpu ? MEASURE_OFF_CPU : MEASURE_ON_CPU;
    struct profile profile;

    export_profile(job, &profile);
    const struct call_tree *const tree = profile_tree(&profile, measure);
    ARRAY_FOR (node, tree->nodes) {
        if ((*node)->self[measure] != 0 && export_flush(job)) {
            put_path(&job->out, *node);
            put_char(&job->out, ' ');
            put_decimal(&job->out, (*node)->self[measure]);
            put_char(&job->out, '\n');
        }
    }
    if (tree->nodes.count == 0) {
        explain_missing_calls(job);
    }
    profile_free(&profile);
}
