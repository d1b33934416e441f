/* Each function's calls and time on a CPU or off it; or, with no calls, its samples. */
#include <inttypes.h>

#include "json.h"
#include "views.h"

static void build(struct export_job *job, struct profile *profile)
{
    export_profile(job, profile);
    if (job->off_cpu) {
        profile_turn_off_cpu(profile);
    }
    if (profile->sample_count == 0 || job->off_cpu) {
        explain_missing_calls(job);
    }
}

static void put_samples(struct buffer *out, const struct profile *profile)
{
    put_format(out, "%-32s %10s %7s %10s %7s\n", "function", "samples", "self", "within", "total");
    ARRAY_FOR (item, profile->sampled.list) {
        const struct times *const counts = &(*item)->time;

        put_format(out, "%-32s %10" PRIu64 " %6.1f%% %10" PRIu64 " %6.1f%%\n", (*item)->name,
                   counts->self, percent_of(counts->self, profile->sample_count), counts->total,
                   percent_of(counts->total, profile->sample_count));
    }
}

static void put_calls(struct buffer *out, const struct profile *profile)
{
    const bool timed = profile->calls.nodes.count != 0;

    put_format(out, "%-32s %10s", "function", "calls");
    if (timed) {
        put_format(out, " %14s %14s %12s %6s", "total_ns", "self_ns", "longest_ns", "cut");
    }
    put_char(out, '\n');
    ARRAY_FOR (item, profile->spans[KIND_CALL].list) {
        const struct tally *const tally = *item;

        put_format(out, "%-32s %10" PRIu64, tally->name, tally->calls);
        if (timed) {
            put_format(out, " %14" PRIu64 " %14" PRIu64 " %12" PRIu64 " %6" PRIu64,
                       tally->time.total, tally->time.self, tally->time.longest, tally->cut);
        }
        put_char(out, '\n');
    }
}

void export_funcs(struct export_job *job)
{
    struct profile profile;

    build(job, &profile);
    if (profile.spans[KIND_CALL].list.count == 0 && profile.sample_count != 0 && !job->off_cpu) {
        put_samples(&job->out, &profile);
    } else {
        put_calls(&job->out, &profile);
    }
    profile_free(&profile);
}

void export_funcs_json(struct export_job *job)
{
    struct json json = {.out = &job->out};
    struct profile profile;

    build(job, &profile);
    json_open(&json, NULL, '{');
    json_tallies(&json, &profile, KIND_CALL);
    json_samples(&json, &profile);
    json_close(&json, '}');
    profile_free(&profile);
}
