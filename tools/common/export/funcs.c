#include <inttypes.h>

#include "json.h"
#include "views.h"

void export_funcs(struct export_job *job)
{
    const bool timed = trace_has(job->trace, job->selection, ROLE_BEGIN, KIND_CALL);
    struct buffer *const out = &job->out;
    struct profile profile;

    export_profile(job, &profile);
    const struct tallies *const functions = &profile.spans[KIND_CALL];
    put_format(out, "%-32s %10s", "function", "calls");
    if (timed) {
        put_format(out, " %14s %14s %12s %6s", "total_ns", "self_ns", "longest_ns", "cut");
    }
    put_char(out, '\n');
    ARRAY_FOR (item, functions->list) {
        const struct tally *const tally = *item;

        put_format(out, "%-32s %10" PRIu64, tally->name, tally->calls);
        if (timed) {
            put_format(out, " %14" PRIu64 " %14" PRIu64 " %12" PRIu64 " %6" PRIu64, tally->total,
                       tally->self, tally->longest, tally->cut);
        }
        put_char(out, '\n');
    }
    explain_missing_calls(job);
    profile_free(&profile);
}

void export_funcs_json(struct export_job *job)
{
    struct json json = {.out = &job->out};
    struct profile profile;

    export_profile(job, &profile);
    json_open(&json, NULL, '{');
    tallies_put_json(&json, "functions", &profile.spans[KIND_CALL]);
    json_close(&json, '}');
    explain_missing_calls(job);
    profile_free(&profile);
}
