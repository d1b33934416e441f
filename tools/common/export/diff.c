/* Compares two traces by the names of their spans, and gates on what grew. */
#include <inttypes.h>
#include <stdlib.h>

#include "views.h"

#define TOP 15U

static const struct {
    const char *title;
    const char *what;
    enum span_kind kind;
} sections[] = {
    {"Init stages, by total time", "stage ", KIND_STAGE},
    {"Syscalls, by total time", "syscall ", KIND_SYSCALL},
    {"Lock waits, by total time", "lock wait ", KIND_LOCK},
    {"Spans, by total time", "span ", KIND_SPAN},
    {"Requests, by total time", "request ", KIND_REQUEST},
    {"Timer callbacks, by total time", "timer ", KIND_TIMER},
    {"Functions, by self time", "function ", KIND_CALL},
};

struct change {
    const char *name;
    const struct tally *before; /* NULL if it came */
    const struct tally *after;  /* NULL if it went */
    uint64_t size;
};

struct diff {
    struct profile before;
    struct profile after;
    struct buffer *out;
    size_t top;
    const double *limit;
    struct buffer regressions;
    size_t regression_count;
    size_t compared;
    bool differs;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Such as "+500 ns (+12.5%)", in exact nanoseconds, since those may be instructions. */
static void put_growth(struct buffer *out, uint64_t before, uint64_t after)
{
    const char sign = after >= before ? '+' : '-';

    put_format(out, "%c%" PRIu64 " ns", sign, distance(before, after));
    if (before != 0) {
        put_format(out, " (%c%.2f%%)", sign,
                   100.0 * (double)distance(before, after) / (double)before);
    }
}

/* One tick of the coarser clock, and the nanosecond that rounding may add. */
static uint64_t tick_of(const struct profile *profile)
{
    const struct trace *const trace = profile->timeline.trace;
    const uint64_t hz = trace->metadata.rates.count != 0 && trace->forced_clock_hz == 0
                            ? MIN(trace->metadata.rates.items[0].hz, trace_clock_hz(trace))
                            : trace_clock_hz(trace);

    return hz == 0 || hz >= NANOSECONDS ? 1 : (NANOSECONDS + hz - 1) / hz;
}

/* Each of the `count` readings in a sum may be a tick longer by chance, unless all are exact. */
static bool exceeds(const struct diff *diff, uint64_t before, uint64_t after, uint64_t base,
                    uint64_t count)
{
    const uint64_t tick = MAX(tick_of(&diff->before), tick_of(&diff->after));
    const bool exact = tick == 1 && diff->after.timeline.trace->metadata.deterministic;

    return diff->limit != NULL && after > before && after - before > tick * (exact ? 1 : count) &&
           100.0 * (double)(after - before) > *diff->limit * (double)base;
}

static void add_regression(struct diff *diff, const char *what, const char *name, uint64_t before,
                           uint64_t after)
{
    if (diff->regression_count++ < diff->top) {
        put_format(&diff->regressions, "  %s%s: ", what, name);
        put_growth(&diff->regressions, before, after);
        put_text(&diff->regressions, before == 0 ? " (new)\n" : "\n");
    }
}

/* A new name may only be an old one renamed, so it is judged by what its whole kind gained. */
static void judge(struct diff *diff, const char *what, enum span_kind kind, const struct tally *old,
                  const struct tally *tally)
{
    const struct tally *const before = &diff->before.spans[kind].sum;
    const struct timeline *const timeline = &diff->before.timeline;

    if (old != NULL) {
        diff->compared++;
        if (exceeds(diff, old->time.total, tally->time.total, old->time.total,
                    MAX(MIN(old->calls, tally->calls), 1))) {
            add_regression(diff, what, tally->name, old->time.total, tally->time.total);
        }
    } else if (exceeds(diff, before->time.self, diff->after.spans[kind].sum.time.self,
                       before->calls != 0 ? before->time.self
                                          : window_end(timeline) - window_start(timeline),
                       MAX(before->calls, 1)) &&
               exceeds(diff, 0, tally->time.total, 0, 1)) {
        add_regression(diff, what, tally->name, 0, tally->time.total);
    }
}

/* Stages happen once, so a loss that leaves them all whole hides nothing of them. */
static bool loss_hides_answer(const struct diff *diff)
{
    const struct profile *const after = &diff->after;
    bool hides = after->spans[KIND_STAGE].sum.cut != 0 ||
                 after->spans[KIND_STAGE].sum.calls < diff->before.spans[KIND_STAGE].sum.calls;

    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        hides |=
            sections[i].kind != KIND_STAGE && diff->before.spans[sections[i].kind].sum.calls +
                                                      after->spans[sections[i].kind].sum.calls !=
                                                  0;
    }
    return hides && (after->lost_total != 0 || after->timeline.trace->notes.damage != 0 ||
                     after->timeline.overrun_calls > diff->before.timeline.overrun_calls);
}

/* What keeps the new trace from passing, whatever its sums. */
static void put_failures(struct buffer *out, const struct diff *diff)
{
    const struct metadata *const metadata = &diff->after.timeline.trace->metadata;
    const struct ending *const ending = &diff->after.ending;

    if (metadata->panic.message != NULL) {
        put_format(out, "FAILED: the new trace ends in a panic: %s\n", metadata->panic.message);
    }
    if (metadata->hang != NULL) {
        put_format(out, "FAILED: the new trace ends in a hang: %s\n", metadata->hang);
    }
    if (ending->deadlocks.count != 0) {
        put_text(out, "FAILED: the new trace ends in a deadlock\n");
    }
    if (ending->in_stage != NULL && (diff->before.ending.in_stage == NULL ||
                                     strcmp(diff->before.ending.in_stage->open[KIND_STAGE],
                                            ending->in_stage->open[KIND_STAGE]) != 0)) {
        put_format(out, "FAILED: the stage %s never ended\n", ending->in_stage->open[KIND_STAGE]);
    }
    for (size_t i = 0; i < MILESTONES; i++) {
        if (diff->before.timeline.trace->metadata.has_milestone[i] && !metadata->has_milestone[i]) {
            put_format(out, "FAILED: the new trace never reaches the milestone %s\n",
                       milestone_names[i]);
        }
    }
    if (loss_hides_answer(diff)) {
        put_text(out, "FAILED: the new trace lost records, which may hide any growth\n");
    }
    if (diff->compared == 0) {
        put_text(out, "FAILED: there is nothing to compare\n");
    }
}

static uint32_t recorded_groups(const struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;
    uint32_t groups = 0;

    ARRAY_FOR (buffer, timeline->trace->buffers) {
        groups |= selection_has_buffer(timeline->selection, *buffer) ? (*buffer)->groups : 0;
    }
    return groups;
}

static void put_doubts(struct buffer *out, const char *which, const struct profile *profile)
{
    const struct trace *const trace = profile->timeline.trace;

    if (profile->lost_total != 0) {
        put_format(out, "note: the %s trace lost %" PRIu64 " records, so its sums are too low\n",
                   which, profile->lost_total);
    }
    if (trace->notes.damage != 0) {
        put_format(out, "note: the %s trace is damaged\n", which);
    }
    if (trace->metadata.panic.message != NULL) {
        put_format(out, "note: the %s trace ends in a panic\n", which);
    }
}

static void put_notes(struct diff *diff)
{
    const struct trace *const before = diff->before.timeline.trace;
    const struct trace *const after = diff->after.timeline.trace;
    const uint32_t groups[] = {recorded_groups(&diff->before), recorded_groups(&diff->after)};
    struct buffer *const out = diff->out;

    if (strcmp(before->metadata.arch, after->metadata.arch) != 0) {
        put_format(out, "note: the architecture differs: %s, then %s\n", before->metadata.arch,
                   after->metadata.arch);
    }
    if (before->cpus != after->cpus) {
        put_format(out, "note: the number of CPUs differs: %u, then %u\n", before->cpus,
                   after->cpus);
    }
    if (groups[0] != groups[1]) {
        put_format(out, "note: the group mask differs: 0x%x, then 0x%x\n", groups[0], groups[1]);
    } else if (strcmp(before->metadata.cmdline, after->metadata.cmdline) != 0) {
        put_format(out, "note: the command line differs: '%s', then '%s'\n",
                   before->metadata.cmdline, after->metadata.cmdline);
    }
    put_doubts(out, "old", &diff->before);
    put_doubts(out, "new", &diff->after);
}

static int by_size(const void *left, const void *right)
{
    const struct change *const a = left;
    const struct change *const b = right;

    return a->size != b->size ? COMPARE(b->size, a->size) : strcmp(a->name, b->name);
}

/* A function is ranked by its own time, or one slow callee would rank all its callers with it. */
enum ranking {
    BY_TOTAL,
    BY_SELF,
    BY_CALLS
};

/* The function tracer records no returns, and so no times. */
static bool lacks_times(const struct tallies *functions)
{
    return functions->list.count != 0 && functions->sum.time.total == 0;
}

static uint64_t ranked(const struct tally *tally, enum ranking by)
{
    if (tally == NULL) {
        return 0;
    }
    return by == BY_CALLS ? tally->calls : by == BY_SELF ? tally->time.self : tally->time.total;
}

static void put_change(struct buffer *out, const struct change *change, enum ranking by)
{
    const uint64_t before = ranked(change->before, by);
    const uint64_t after = ranked(change->after, by);
    const uint64_t calls_before = change->before != NULL ? change->before->calls : 0;
    const uint64_t calls_after = change->after != NULL ? change->after->calls : 0;

    put_format(out, "  %-28s ", change->name);
    if (by == BY_CALLS) {
        put_format(out, "calls %" PRIu64 " -> %" PRIu64 "\n", before, after);
        return;
    }
    const size_t start = out->size;
    if (change->after == NULL) {
        put_format(out, "-%" PRIu64 " ns (gone)", before);
    } else {
        put_growth(out, before, after);
        put_text(out, change->before == NULL ? " (new)" : "");
    }
    put_blanks_to(out, start + 25);
    put_format(out, " %" PRIu64 " -> %" PRIu64 " ns", before, after);
    if (calls_before != calls_after) {
        put_format(out, ", calls %" PRIu64 " -> %" PRIu64, calls_before, calls_after);
    }
    put_text(out, change->after != NULL && change->after->cut != 0 ? ", at least\n" : "\n");
}

static void put_section(struct diff *diff, const char *title, const char *what, enum span_kind kind)
{
    const struct tallies *const before = &diff->before.spans[kind];
    const struct tallies *const after = &diff->after.spans[kind];
    ARRAY(struct change) changes = {0};
    size_t shown = 0;
    size_t hidden = 0;
    const enum ranking by = kind != KIND_CALL                           ? BY_TOTAL
                            : lacks_times(before) || lacks_times(after) ? BY_CALLS
                                                                        : BY_SELF;

    ARRAY_FOR (tally, after->list) {
        const struct tally *const old = text_map_find(&before->list.map, (*tally)->name);
        const uint64_t size = distance(ranked(old, by), ranked(*tally, by));

        if (old == NULL || size != 0 || old->calls != (*tally)->calls) {
            ARRAY_PUSH(changes, (struct change){(*tally)->name, old, *tally, size});
        }
        if (by != BY_CALLS) {
            judge(diff, what, kind, old, *tally);
        }
    }
    ARRAY_FOR (tally, before->list) {
        if (text_map_find(&after->list.map, (*tally)->name) == NULL) {
            ARRAY_PUSH(changes, (struct change){(*tally)->name, *tally, NULL, ranked(*tally, by)});
        }
    }
    ARRAY_SORT(changes, by_size);
    if (changes.count != 0) {
        put_format(diff->out, "%s\n", by == BY_CALLS ? "Functions, by calls" : title);
        diff->differs = true;
    }
    ARRAY_FOR (change, changes) {
        /* As many rows again go to names that came or went, however small. */
        if (shown < diff->top ||
            (shown / 2 < diff->top && (change->before == NULL || change->after == NULL))) {
            put_change(diff->out, change, by);
            shown++;
        } else {
            hidden++;
        }
    }
    if (hidden != 0) {
        put_format(diff->out, "  and %zu smaller changes, which --all shows\n", hidden);
    }
    free(changes.items);
}

static void put_boot(struct diff *diff)
{
    const uint64_t before = diff->before.timeline.chain.boot_end;
    const uint64_t after = diff->after.timeline.chain.boot_end;

    if (before == 0 || after == 0 || timeline_clip(&diff->before.timeline, before) != before) {
        return;
    }
    put_format(diff->out, "Boot: ");
    put_growth(diff->out, before, after);
    put_format(diff->out, ", %" PRIu64 " -> %" PRIu64 " ns\n", before, after);
    diff->compared++;
    if (exceeds(diff, before, after, before, 1)) {
        add_regression(diff, "the boot", "", before, after);
    }
    diff->differs |= before != after;
}

void export_diff(struct export_job *job)
{
    const double *const limit_percent = job->limit_percent;
    struct diff diff = {.out = &job->out, .top = job->all ? SIZE_MAX : TOP, .limit = limit_percent};

    profile_build(&diff.before, job->baseline, job->selection);
    export_profile(job, &diff.after);
    put_notes(&diff);
    put_boot(&diff);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        put_section(&diff, sections[i].title, sections[i].what, sections[i].kind);
    }
    if (diff.compared == 0) {
        put_text(diff.out,
                 "The traces share no boot time, stage, syscall, span or function to compare.\n");
    } else if (!diff.differs) {
        put_text(diff.out, "No differences.\n");
    }
    if (diff.differs &&
        !(job->baseline->metadata.deterministic && job->trace->metadata.deterministic)) {
        put_text(diff.out, "note: times that are not deterministic hold noise; record both traces "
                           "with `ktrace-ctl boot --deterministic`\n");
    }
    const size_t verdict = diff.out->size;
    if (limit_percent != NULL) {
        put_failures(diff.out, &diff);
    }
    if (diff.regression_count != 0) {
        put_format(diff.out, "FAILED: %zu grew by more than %g%% in total time\n",
                   diff.regression_count, *limit_percent);
        put_text(diff.out, buffer_text(&diff.regressions));
    }
    buffer_free(&diff.regressions);
    profile_free(&diff.before);
    profile_free(&diff.after);
    job->over_limit = diff.out->size != verdict;
}
