/* The report in full: every row, and times in nanoseconds. */
#include "common/analysis/latency.h"
#include "json.h"
#include "views.h"

static void put_thread(struct json *json, const struct thread *thread)
{
    json_number(json, "tid", thread->id);
    json_text(json, "comm", thread->name);
}

static void put_summary(struct json *json, const struct profile *profile)
{
    const struct trace *const trace = profile->timeline.trace;
    const struct metadata *const metadata = &trace->metadata;

    json_text(json, "arch", metadata->arch);
    json_bool(json, "deterministic", metadata->deterministic);
    json_text(json, "panic", metadata->panic.message);
    json_number(json, "events", profile->timeline.events);
    json_number(json, "first_ns", profile->timeline.first_time);
    json_number(json, "last_ns", profile->timeline.last_time);
    json_open(json, "milestones_ns", '{');
    for (size_t i = 0; i < MILESTONES; i++) {
        if (metadata->has_milestone[i]) {
            json_number(json, milestone_names[i], trace_time(trace, metadata->milestone_ticks[i]));
        }
    }
    json_close(json, '}');
}

static void put_cpus_and_threads(struct json *json, const struct profile *profile)
{
    json_open(json, "cpus", '[');
    for (uint32_t i = 0; i < profile->timeline.trace->cpus; i++) {
        json_open(json, NULL, '{');
        json_number(json, "cpu", i);
        if (profile->knows_cpus) {
            json_number(json, "busy_ns", profile->cpus[i].busy);
            json_number(json, "idle_ns", profile->cpus[i].idle);
            json_number(json, "unknown_ns", profile->cpus[i].unknown);
        }
        json_number(json, "interrupt_ns", profile->cpus[i].interrupts);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "threads", '[');
    ARRAY_FOR (thread, profile->threads) {
        if ((*thread)->running != 0 || (*thread)->faults != 0) {
            json_open(json, NULL, '{');
            put_thread(json, (*thread)->thread);
            json_number(json, "running_ns", (*thread)->running);
            json_number(json, "faults", (*thread)->faults);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
    json_number(json, "faults", profile->faults);
}

static void put_wakes(struct json *json, const struct profile *profile)
{
    json_open(json, "wakeup_latency", '{');
    json_number(json, "count", profile->wake_latencies.count);
    if (profile->wake_latencies.count != 0) {
        json_number(json, "median_ns", profile_wake_percentile(profile, 50));
        json_number(json, "p99_ns", profile_wake_percentile(profile, 99));
        json_number(json, "worst_ns", profile->worst_wake.latency);
        json_number(json, "worst_at_ns", profile->worst_wake.time);
        put_thread(json, profile->worst_wake.thread);
    }
    json_close(json, '}');
    json_open(json, "wakeup_chain", '[');
    for (const struct wake *wake = profile_wake_chain(profile); wake != NULL; wake = wake->cause) {
        json_open(json, NULL, '{');
        json_number(json, "ts", wake->time);
        put_thread(json, wake->thread);
        json_number(json, "waker_tid", wake->waker->id);
        json_text(json, "waker_comm", wake->waker->name);
        json_text(json, "interrupt", wake->interrupt != NULL ? wake->interrupt->name : NULL);
        if (wake->latency != UINT64_MAX) {
            json_number(json, "latency_ns", wake->latency);
        }
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_latencies(struct json *json, struct export_job *job)
{
    struct latencies latencies = latencies_find(job->trace, job->selection);

    json_open(json, "worst_latencies", '[');
    ARRAY_FOR (latency, latencies) {
        json_open(json, NULL, '{');
        json_text(json, "tracer", latency->schema->short_name);
        json_number(json, "latency_ns", latency->duration);
        json_number(json, "began_ns", latency->began);
        json_number(json, "ended_ns", latency->ended);
        json_number(json, "cpu", latency->cpu);
        json_text(json, "details", latency->details.data);
        json_close(json, '}');
    }
    json_close(json, ']');
    latencies_free(&latencies);
}

static void put_costs(struct json *json, const struct profile *profile)
{
    const struct tracer_share share = profile_tracer_share(profile);

    json_open(json, "lost", '{');
    json_number(json, "total", profile->lost_total);
    for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
        json_number(json, loss_cause_names[cause], profile->lost[cause]);
    }
    json_close(json, '}');
    if (share.known) {
        json_open(json, "tracer", '{');
        json_number(json, "setup_ns", share.setup_time);
        json_number(json, "events_ns", share.event_time);
        json_number(json, "out_of_ns", share.out_of);
        json_key(json, "percent");
        put_format(json->out, "%.2f", share.percent);
        json_close(json, '}');
    }
}

void export_report_json(struct export_job *job)
{
    static const char *const keys[SPAN_KINDS] = {
        [KIND_SPAN] = "spans",       [KIND_STAGE] = "stages",    [KIND_INTERRUPT] = "interrupts",
        [KIND_SYSCALL] = "syscalls", [KIND_LOCK] = "lock_waits", [KIND_CALL] = "functions"};
    struct json json = {.out = &job->out};
    struct profile profile;

    export_profile(job, &profile);
    json_open(&json, NULL, '{');
    put_summary(&json, &profile);
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        tallies_put_json(&json, keys[kind], &profile.spans[kind]);
    }
    put_cpus_and_threads(&json, &profile);
    put_wakes(&json, &profile);
    put_latencies(&json, job);
    put_costs(&json, &profile);
    json_close(&json, '}');
    profile_free(&profile);
}
