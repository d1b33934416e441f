/* Where a boot's time went, on one screen. A section with no data is left out. */
#include <inttypes.h>
#include <sys/param.h>

#include "report_ending.h"
#include "text_line.h"
#include "views.h"

#define TOP_STAGES 12U
#define TOP 4U
#define TOP_HOLDERS 2U /* in a section */
#define TOP_SAMPLED 6U
#define CPU_ROWS 8U
#define CHAIN_ROWS 3U
#define AROUND_ROWS 3U
#define NAME_WIDTH 28

struct report {
    struct profile profile;
    struct export_job *job;
    struct buffer *out;
    struct buffer cell;
};

static void put_thread_cell(struct report *report, const struct thread *thread)
{
    report->cell.size = 0;
    put_thread(&report->cell, thread);
    put_format(report->out, "  %-*s", NAME_WIDTH, buffer_text(&report->cell));
}

static void put_heading(struct report *report, const char *title, size_t shown, size_t count)
{
    report->cell.size = 0;
    put_text(&report->cell, title);
    if (count > shown) {
        put_format(&report->cell, " (top %zu of %zu)", shown, count);
    }
    put_format(report->out, "%-*s", NAME_WIDTH + 2, buffer_text(&report->cell));
}

static void put_summary(struct report *report)
{
    static const char *const phrases[MILESTONES] = {"scheduler", "all CPUs online",
                                                    "first user instruction"};
    const struct trace *const trace = report->job->trace;
    const struct metadata *const metadata = &trace->metadata;
    struct buffer *const out = report->out;
    const char *separator = "Time to: ";

    put_timeline_summary(out, &report->profile.timeline);
    put_text(out, metadata->deterministic ? "; deterministic: 1 ns is 1 instruction\n" : "\n");
    for (size_t i = 0; i < MILESTONES; i++) {
        if (metadata->has_milestone[i]) {
            put_format(out, "%s%s ", separator, phrases[i]);
            put_duration(out, trace_time(trace, metadata->milestone_ticks[i]));
            separator = ", ";
        }
    }
    put_text(out, separator[0] == ',' ? "\n" : "");
}

static size_t top_rows(const struct report *report, size_t top)
{
    return report->job->all ? SIZE_MAX : top;
}

static void put_holder(struct buffer *out, const struct party *holder)
{
    put_text(out, "    held by ");
    put_thread(out, holder->thread);
    if (holder->count != 0) {
        put_text(out, " for ");
        put_duration(out, holder->held);
    }
    if (holder->count > 1) {
        put_format(out, " in %" PRIu64 " holds, the longest ", holder->count);
        put_duration(out, holder->longest);
    }
    if (holder->kept_waiting != 0) {
        put_text(out, holder->count != 0 ? "; others waited " : " while others waited ");
        put_duration(out, holder->kept_waiting);
    }
    put_char(out, '\n');
}

static void put_tally(struct report *report, const struct tally *tally, uint64_t whole,
                      size_t holders)
{
    struct buffer *const out = report->out;

    put_format(out, "  %-*s", NAME_WIDTH, tally->name);
    put_duration_cell(out, tally->time.total, tally->cut != 0);
    put_format(out, " %5.1f%% %9" PRIu64, percent_of(tally->time.total, whole), tally->calls);
    put_duration_cell(out, tally->time.longest, tally->cut != 0);
    if (tally->cut != 0) {
        put_format(out, "  %" PRIu64 " cut", tally->cut);
    }
    put_char(out, '\n');
    for (size_t i = 0; i < MIN(top_rows(report, holders), tally->holders.list.count); i++) {
        put_holder(out, tally->holders.list.items[i]);
    }
}

/* A stage that was cut may be the longest of all, so it is shown whatever its rank. */
static void put_tallies(struct report *report, const char *title, enum span_kind kind, size_t top)
{
    const struct tallies *const tallies = &report->profile.spans[kind];
    size_t cut_stages = 0;

    if (tallies->list.count == 0) {
        return;
    }
    top = top_rows(report, top);
    put_heading(report, title, top, tallies->list.count);
    put_format(report->out, " %12s %6s %9s %12s\n", "total", "share", "count", "longest");
    for (size_t i = 0; i < tallies->list.count; i++) {
        const struct tally *const tally = tallies->list.items[i];

        if (i < top || (kind == KIND_STAGE && tally->cut != 0 && cut_stages++ < TOP)) {
            put_tally(report, tally,
                      kind == KIND_CALL ? tallies->sum.time.self : tallies->sum.time.total,
                      tallies->list.count == 1 ? TOP_HOLDERS : i < TOP_HOLDERS);
        }
    }
}

static void put_samples(struct report *report)
{
    const struct profile *const profile = &report->profile;
    const size_t top = top_rows(report, TOP_SAMPLED);

    if (profile->sample_count + profile->idle_samples == 0) {
        return;
    }
    put_heading(report, "Samples", top, profile->sampled.list.count);
    put_format(report->out, " %12s %6s %9s   of %" PRIu64 ", besides %" PRIu64 " idle\n", "samples",
               "self", "total", profile->sample_count, profile->idle_samples);
    for (size_t i = 0; i < MIN(top, profile->sampled.list.count); i++) {
        const struct tally *const tally = profile->sampled.list.items[i];

        put_format(report->out, "  %-*s %12" PRIu64 " %5.1f%% %8.1f%%\n", NAME_WIDTH, tally->name,
                   tally->time.self, percent_of(tally->time.self, profile->sample_count),
                   percent_of(tally->time.total, profile->sample_count));
    }
}

static void put_cpu(struct report *report, const struct timeline_cpu *cpu)
{
    struct buffer *const out = report->out;

    if (profile_knows_cpus(&report->profile)) {
        put_duration_cell(out, cpu->times[CPU_BUSY], false);
        put_duration_cell(out, cpu->times[CPU_IDLE], false);
        put_duration_cell(out, cpu->times[CPU_UNKNOWN], false);
    } else {
        put_format(out, " %12s %12s %12s", "?", "?", "all");
    }
    if (profile_knows_interrupts(&report->profile)) {
        put_duration_cell(out, cpu->interrupt_time, cpu->interrupts_cut != 0);
    } else {
        put_format(out, " %12s", "?");
    }
    put_char(out, '\n');
}

static void put_cpus(struct report *report)
{
    const struct profile *const profile = &report->profile;
    struct timeline_cpu rest = {0};
    size_t rows = 0;

    if (!profile_knows_cpus(profile) && profile->spans[KIND_INTERRUPT].sum.calls == 0) {
        return;
    }
    put_heading(report, "CPUs", 0, 0);
    put_format(report->out, " %12s %12s %12s %12s\n", "busy", "idle", "unknown", "interrupts");
    for (uint32_t i = 0; i < profile->timeline.cpu_count; i++) {
        const struct timeline_cpu *const cpu = &profile->timeline.cpus[i];

        if (cpu->selected && rows++ < top_rows(report, CPU_ROWS)) {
            put_format(report->out, "  CPU %-*u", NAME_WIDTH - 4, i);
            put_cpu(report, cpu);
        } else if (cpu->selected) {
            for (size_t state = 0; state < CPU_STATES; state++) {
                rest.times[state] += cpu->times[state];
            }
            rest.interrupt_time += cpu->interrupt_time;
            rest.interrupts_cut += cpu->interrupts_cut;
        }
    }
    if (rows > top_rows(report, CPU_ROWS)) {
        put_format(report->out, "  %-*s", NAME_WIDTH, "the others together");
        put_cpu(report, &rest);
    }
}

static void put_threads(struct report *report)
{
    const struct profile *const profile = &report->profile;
    const size_t top = top_rows(report, TOP);
    size_t count = 0;
    uint64_t total = 0;

    ARRAY_FOR (thread, profile->threads) {
        count += (*thread)->times[THREAD_RUNNING] != 0;
        total += (*thread)->times[THREAD_RUNNING];
    }
    if (count != 0) {
        put_heading(report, "Threads", top, count);
        put_format(report->out, " %12s %6s", "running", "share");
        if (profile->births + profile->deaths != 0) {
            put_format(report->out, "   %" PRIu64 " started, %" PRIu64 " ended", profile->births,
                       profile->deaths);
        }
        put_char(report->out, '\n');
    }
    for (size_t i = 0; i < MIN(top, count); i++) {
        const struct thread_profile *const thread = profile->threads.items[i];

        put_thread_cell(report, thread->thread);
        put_duration_cell(report->out, thread->times[THREAD_RUNNING], false);
        put_format(report->out, " %5.1f%%\n", percent_of(thread->times[THREAD_RUNNING], total));
    }
}

static int by_faults(const void *left, const void *right)
{
    const struct thread_profile *const a = *(struct thread_profile *const *)left;
    const struct thread_profile *const b = *(struct thread_profile *const *)right;

    return a->faults != b->faults ? COMPARE(b->faults, a->faults)
                                  : COMPARE(a->thread->index, b->thread->index);
}

static void put_faults(struct report *report)
{
    struct profile *const profile = &report->profile;

    if (profile->faults == 0) {
        return;
    }
    ARRAY_SORT(profile->threads, by_faults);
    put_format(report->out, "Page faults: %" PRIu64, profile->faults);
    for (size_t i = 0; i < MIN(TOP, profile->threads.count); i++) {
        const struct thread_profile *const thread = profile->threads.items[i];

        if (thread->faults != 0) {
            put_format(report->out, "%s%" PRIu64 " in ", i == 0 ? "; " : ", ", thread->faults);
            put_thread(report->out, thread->thread);
        }
    }
    put_char(report->out, '\n');
}

static void put_wake_latency(struct report *report)
{
    const struct profile *const profile = &report->profile;
    struct buffer *const out = report->out;

    if (profile->wake_latencies.count == 0) {
        return;
    }
    put_format(out, "Wake-up latency (%zu): median ", profile->wake_latencies.count);
    put_duration(out, percentile(&profile->wake_latencies, 50));
    put_text(out, ", 99th percentile ");
    put_duration(out, percentile(&profile->wake_latencies, 99));
    put_text(out, ",\n  worst ");
    put_duration(out, profile->worst_wake.latency);
    put_text(out, " for ");
    put_thread(out, profile->worst_wake.thread);
    put_text(out, " at ");
    put_duration(out, profile->worst_wake.time);
    put_char(out, '\n');
}

static void put_wake_chain(struct report *report)
{
    const struct profile *const profile = &report->profile;
    const struct wake_chain *const chain = &profile->timeline.chain;
    const struct wake *wake = profile_wake_chain(profile);
    struct buffer *const out = report->out;
    size_t earlier = 0;

    if (wake == NULL) {
        if (profile->wake_latencies.count != 0 && chain->last == NULL && chain->ender != NULL &&
            window_start(&profile->timeline) < chain->boot_end) {
            put_text(out, "Wake-up chain: the end of boot, in ");
            put_thread(out, chain->ender);
            put_text(out, ", waited on no recorded wake-up\n");
        }
        return;
    }
    put_format(out, "Wake-up chain that the end of %s waited on, latest first\n",
               chain->boot_end != 0 ? "boot" : "the trace");
    for (size_t row = 0; wake != NULL && row < CHAIN_ROWS; row++, wake = wake->cause) {
        put_duration_cell(out, wake->time, false);
        put_text(out, "  ");
        if (wake->interrupt != NULL) {
            put_format(out, "interrupt %s", wake->interrupt);
        } else {
            put_thread(out, wake->waker);
        }
        put_text(out, " woke ");
        put_thread(out, wake->thread);
        if (wake->latency != UINT64_MAX) {
            put_text(out, ", which ran after ");
            put_duration(out, wake->latency);
        }
        put_char(out, '\n');
    }
    for (; wake != NULL; wake = wake->cause) {
        earlier++;
    }
    if (earlier != 0) {
        put_format(out, "  and %zu before those\n", earlier);
    }
}

/* The last lines of however many were added. */
struct last_lines {
    struct buffer lines[AROUND_ROWS];
    size_t count;
};

static struct buffer *next_line(struct last_lines *last)
{
    struct buffer *const line = &last->lines[last->count++ % AROUND_ROWS];

    line->size = 0;
    return line;
}

static void put_last_lines(struct buffer *out, struct last_lines *last)
{
    for (size_t i = last->count - MIN(last->count, AROUND_ROWS); i < last->count; i++) {
        put_text(out, buffer_text(&last->lines[i % AROUND_ROWS]));
    }
    for (size_t i = 0; i < AROUND_ROWS; i++) {
        buffer_free(&last->lines[i]);
    }
}

/* What its CPU did just before the worst case began, and just before it ended. */
static void put_events_around(struct report *report, const struct latency *latency)
{
    struct cpu_range cpu = {latency->cpu, latency->cpu};
    const struct selection selection = {
        .cpus = {&cpu, 1, 1}, .to = latency->ended, .has_end = true};
    struct merge *const merge = merge_create(report->job->trace, &selection);
    struct text_style style = {.nanoseconds = true};
    struct last_lines before = {0};
    struct last_lines during = {0};
    const struct trace_event *event;

    while ((event = merge_next(merge)) != NULL) {
        if (event->buffer == latency->buffer) {
            put_event_line(next_line(event->time < latency->began ? &before : &during), &style,
                           event);
        }
    }
    merge_destroy(merge);
    put_last_lines(report->out, &before);
    put_format(report->out,
               "  ---- it begins, and lasts %zu events; ktrace-dump --from %" PRIu64
               "ns --to %" PRIu64 "ns\n",
               during.count, latency->began, latency->ended);
    put_last_lines(report->out, &during);
    text_style_free(&style);
}

static void put_latencies(struct report *report)
{
    struct latencies latencies = latencies_find(report->job->trace, report->job->selection);

    ARRAY_FOR (latency, latencies) {
        put_text(report->out, "Worst ");
        put_latency(report->out, latency);
        put_char(report->out, '\n');
        put_events_around(report, latency);
    }
    latencies_free(&latencies);
}

static void put_costs(struct report *report)
{
    const struct profile *const profile = &report->profile;
    const struct tracer_share share = profile_tracer_share(profile);
    struct buffer *const out = report->out;
    const char *separator = "Lost events: ";

    for (size_t cause = 0; cause < LOSS_CAUSES; cause++) {
        if (profile->lost[cause] != 0) {
            put_format(out, "%s%" PRIu64 " (%s)", separator, profile->lost[cause],
                       loss_cause_names[cause]);
            separator = ", ";
        }
    }
    if (profile->timeline.overrun_calls != 0) {
        put_format(out, "%s%" PRIu64 " calls (shadow stack overrun)", separator,
                   profile->timeline.overrun_calls);
        separator = ", ";
    }
    put_text(out, separator[0] == ',' ? "\n" : "Lost events: none\n");
    if (share.known) {
        put_format(out, "Tracer's own share: at least %.1f%% of ", share.percent);
        put_duration(out, share.out_of);
        put_text(out, " (set-up ");
        put_duration(out, share.setup_time);
        put_text(out, ", events ");
        put_duration(out, share.event_time);
        put_text(out, ")\n");
    }
}

void export_report(struct export_job *job)
{
    struct report report = {.job = job, .out = &job->out};

    export_profile(job, &report.profile);
    if (report.profile.ending.stuck || job->all) {
        put_ending(report.out, &report.profile, job->all);
    }
    put_summary(&report);
    put_samples(&report);
    put_tallies(&report, "Init stages", KIND_STAGE, TOP_STAGES);
    put_cpus(&report);
    put_threads(&report);
    put_tallies(&report, "Syscalls", KIND_SYSCALL, TOP);
    put_tallies(&report, "Lock waits", KIND_LOCK, TOP);
    if (report.profile.spans[KIND_LOCK].list.count == 0 || job->all) {
        put_tallies(&report, "Locks held", KIND_HOLD, TOP);
    }
    put_tallies(&report, "Requests", KIND_REQUEST, TOP);
    put_tallies(&report, "Timer callbacks", KIND_TIMER, TOP);
    put_tallies(&report, "Spans", KIND_SPAN, TOP);
    if (trace_has(job->trace, job->selection, ROLE_BEGIN, KIND_CALL)) {
        put_tallies(&report, "Functions, on CPU", KIND_CALL, TOP);
    }
    put_faults(&report);
    put_wake_latency(&report);
    put_wake_chain(&report);
    put_latencies(&report);
    put_costs(&report);
    profile_free(&report.profile);
    buffer_free(&report.cell);
}
