/* The report in full: every row, and times in nanoseconds. */
#include "common/analysis/latency.h"
#include "report_ending.h"
#include "views.h"

static void put_summary(struct json *json, const struct profile *profile)
{
    const struct trace *const trace = profile->timeline.trace;
    const struct metadata *const metadata = &trace->metadata;

    json_text(json, "arch", metadata->arch);
    json_bool(json, "deterministic", metadata->deterministic);
    json_text(json, "panic", metadata->panic.message);
    json_number(json, "events", profile->timeline.events);
    json_number(json, "first_ns", window_start(&profile->timeline));
    json_number(json, "last_ns", window_end(&profile->timeline));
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
        const struct timeline_cpu *const cpu = &profile->timeline.cpus[i];

        if (!cpu->selected) {
            continue;
        }
        json_open(json, NULL, '{');
        json_number(json, "cpu", i);
        if (profile_knows_cpus(profile)) {
            json_number(json, "busy_ns", cpu->times[CPU_BUSY]);
            json_number(json, "idle_ns", cpu->times[CPU_IDLE]);
            json_number(json, "unknown_ns", cpu->times[CPU_UNKNOWN]);
        }
        json_known(json, "interrupt_ns", cpu->interrupt_time, profile_knows_interrupts(profile));
        json_number(json, "interrupts_cut", cpu->interrupts_cut);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "threads", '[');
    ARRAY_FOR (thread, profile->threads) {
        if ((*thread)->times[THREAD_RUNNING] != 0 || (*thread)->faults != 0) {
            json_open(json, NULL, '{');
            json_thread(json, (*thread)->thread);
            json_known(json, "running_ns", (*thread)->times[THREAD_RUNNING],
                       profile->timeline.shows_schedule);
            json_number(json, "faults", (*thread)->faults);
            json_close(json, '}');
        }
    }
    json_close(json, ']');
    json_number(json, "faults", profile->faults);
    json_number(json, "threads_started", profile->births);
    json_number(json, "threads_ended", profile->deaths);
}

static void put_wakes(struct json *json, const struct profile *profile)
{
    json_open(json, "wakeup_latency", '{');
    json_number(json, "count", profile->wake_latencies.count);
    if (profile->wake_latencies.count != 0) {
        json_number(json, "median_ns", percentile(&profile->wake_latencies, 50));
        json_number(json, "p99_ns", percentile(&profile->wake_latencies, 99));
        json_number(json, "worst_ns", profile->worst_wake.latency);
        json_number(json, "worst_at_ns", profile->worst_wake.time);
        json_thread(json, profile->worst_wake.thread);
    }
    json_close(json, '}');
    json_open(json, "wakeup_chain", '[');
    for (const struct wake *wake = profile_wake_chain(profile); wake != NULL; wake = wake->cause) {
        json_open(json, NULL, '{');
        json_number(json, "ts", wake->time);
        json_thread(json, wake->thread);
        json_number(json, "waker_tid", wake->waker->id);
        json_text(json, "waker_comm", wake->waker->name);
        json_text(json, "interrupt", wake->interrupt);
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
    json_number(json, "overrun_calls", profile->timeline.overrun_calls);
    json_close(json, '}');
    if (share.known) {
        json_open(json, "tracer", '{');
        json_number(json, "setup_ns", share.setup_time);
        json_number(json, "events_ns", share.event_time);
        json_number(json, "out_of_ns", share.out_of);
        json_bool(json, "lower_bound", true);
        json_key(json, "percent");
        put_format(json->out, "%.2f", share.percent);
        json_close(json, '}');
    }
}

void export_report_json(struct export_job *job)
{
    struct json json = {.out = &job->out};
    struct profile profile;

    export_profile(job, &profile);
    json_open(&json, NULL, '{');
    put_summary(&json, &profile);
    json_ending(&json, &profile);
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        json_tallies(&json, &profile, kind);
    }
    json_samples(&json, &profile);
    put_cpus_and_threads(&json, &profile);
    put_wakes(&json, &profile);
    put_latencies(&json, job);
    put_costs(&json, &profile);
    json_close(&json, '}');
    profile_free(&profile);
}
