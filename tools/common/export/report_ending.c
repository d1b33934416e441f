/* How the report opens for a trace that ends in a hang or a panic. */
#include <inttypes.h>

#include "report_ending.h"

#define TOP_THREADS 12U
#define TOP_CPUS 16U
#define TOP_HOLDS 4U
#define BACKTRACE_FRAMES 6U

static const char *const state_names[THREAD_STATES] = {"unknown", "running", "runnable", "blocked",
                                                       "absent"};

static void put_since(struct buffer *out, const char *words, const struct timeline *timeline,
                      uint64_t time)
{
    put_text(out, words);
    put_duration(out, timeline->last_time - MIN(time, timeline->last_time));
}

static void put_deadlock(struct buffer *out, const struct last_act *first)
{
    const struct last_act *act = first;

    put_text(out, "Deadlock:\n");
    do {
        put_text(out, "  ");
        put_thread(out, act->thread);
        put_format(out, " waits for %s, held by ", act->open[KIND_LOCK]);
        put_thread(out, act->blocker->thread);
        put_char(out, '\n');
        act = act->blocker;
    } while (act != first);
}

static void put_reasons(struct buffer *out, const struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;
    const struct metadata *const metadata = &timeline->trace->metadata;
    const struct ending *const ending = &profile->ending;

    if (metadata->panic.message != NULL) {
        put_format(out, "Panic: %s\n  on CPU %" PRIu64, metadata->panic.message,
                   metadata->panic.cpu);
        for (size_t i = 0; i < MIN(BACKTRACE_FRAMES, metadata->panic.backtrace.count); i++) {
            put_text(out, i == 0 ? ", in " : " <- ");
            put_caller(out, timeline->trace, metadata->panic.backtrace.items[i]);
        }
        put_char(out, '\n');
    }
    if (metadata->hang != NULL) {
        put_format(out, "Hang: %s\n", metadata->hang);
    }
    ARRAY_FOR (cycle, ending->deadlocks) {
        put_deadlock(out, *cycle);
    }
    if (ending->in_stage != NULL) {
        put_format(out, "The stage %s never ended\n", ending->in_stage->open[KIND_STAGE]);
    }
    if (ending->starved != NULL && !ending->starved->deadlocked) {
        put_thread(out, ending->starved->thread);
        put_format(out, " still waits for the lock %s", ending->starved->open[KIND_LOCK]);
        put_since(out, ", after ", timeline, ending->starved->open_since[KIND_LOCK]);
        put_char(out, '\n');
    }
}

static void put_open_spans(struct buffer *out, const struct last_act *act)
{
    static const struct {
        enum span_kind kind;
        const char *words;
    } places[] = {{KIND_STAGE, "in stage"},     {KIND_SPAN, "in span"},
                  {KIND_SYSCALL, "in syscall"}, {KIND_TIMER, "in timer"},
                  {KIND_CALL, "in function"},   {KIND_LOCK, "wants lock"}};

    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (act->open[places[i].kind] != NULL) {
            put_format(out, ", %s %s", places[i].words, act->open[places[i].kind]);
        }
    }
    if (act->owner != NULL) {
        put_text(out, " of ");
        put_thread(out, act->owner);
    }
    for (size_t i = 0; i < MIN(TOP_HOLDS, act->holds.count); i++) {
        put_format(out, i == 0 ? ", holds %s" : " and %s", act->holds.items[i]);
    }
}

static void put_cpu(struct buffer *out, const struct timeline *timeline, const struct cpu_act *cpu)
{
    if (cpu->running == NULL) {
        put_text(out, "unknown");
    } else if (cpu->running->thread->tid == 0 && timeline->trace->has_threads) {
        put_text(out, "idle");
    } else {
        put_text(out, timeline->has_switches ? "runs " : "last seen running ");
        put_thread(out, cpu->running->thread);
    }
    if (cpu->running != NULL && cpu->running->thread->tid == 0) {
        put_open_spans(out, cpu->running);
    }
    if (cpu->interrupt != NULL) {
        put_format(out, ", in interrupt %s", cpu->interrupt);
    }
    put_since(out, ", silent for ", timeline, cpu->last_event);
    put_char(out, '\n');
}

static void put_act(struct buffer *out, const struct timeline *timeline, const struct last_act *act)
{
    const size_t start = out->size;

    put_text(out, "  ");
    put_thread(out, act->thread);
    put_char(out, ' ');
    put_blanks_to(out, start + 18);
    put_text(out, state_names[act->state]);
    if (act->waits_on != NULL &&
        strcmp(act->thread->wait_kind != NULL ? act->thread->wait_kind : "", "object") == 0) {
        put_format(out, " on %s", act->waits_on);
    }
    if (act->state != THREAD_UNKNOWN) {
        put_since(out, " for ", timeline, act->since);
    }
    put_open_spans(out, act);
    put_char(out, '\n');
}

static bool is_listed(const struct timeline *timeline, const struct last_act *act)
{
    return act->thread->tid != 0 && act->thread->selected && timeline->cpus[act->cpu].selected;
}

void put_ending(struct buffer *out, const struct profile *profile, bool all)
{
    const struct timeline *const timeline = &profile->timeline;
    const struct ending *const ending = &profile->ending;
    size_t listed = 0;

    put_reasons(out, profile);
    if (timeline->to < timeline->last_time) {
        return;
    }
    put_text(out, "At the end of the trace, ");
    put_duration(out, timeline->last_time);
    put_text(out, ":\n");
    for (uint32_t i = 0; i < ending->cpu_count; i++) {
        if (timeline->cpus[i].selected && (all || listed++ < TOP_CPUS)) {
            put_format(out, "  CPU %-12u", i);
            put_cpu(out, timeline, &ending->cpus[i]);
        }
    }
    listed = 0;
    ARRAY_FOR (act, ending->threads) {
        if (is_listed(timeline, *act) && (all || listed++ < TOP_THREADS)) {
            put_act(out, timeline, *act);
        }
    }
    if (listed > TOP_THREADS) {
        put_format(out, "  and %zu more threads, which --all shows\n", listed - TOP_THREADS);
    }
    put_char(out, '\n');
}

static void json_act(struct json *json, const struct last_act *act)
{
    json_open(json, NULL, '{');
    json_thread(json, act->thread);
    json_text(json, "state", state_names[act->state]);
    json_number(json, "since_ns", act->since);
    json_text(json, "blocked_on", act->waits_on);
    json_text(json, "stage", act->open[KIND_STAGE]);
    json_text(json, "syscall", act->open[KIND_SYSCALL]);
    json_text(json, "function", act->open[KIND_CALL]);
    json_text(json, "waits_for", act->open[KIND_LOCK]);
    json_open(json, "holds", '[');
    ARRAY_FOR (hold, act->holds) {
        json_text(json, NULL, *hold);
    }
    json_close(json, ']');
    json_close(json, '}');
}

static void json_deadlock(struct json *json, const struct last_act *first)
{
    const struct last_act *act = first;

    json_open(json, NULL, '[');
    do {
        json_open(json, NULL, '{');
        json_thread(json, act->thread);
        json_text(json, "waits_for", act->open[KIND_LOCK]);
        json_number(json, "held_by", act->blocker->thread->id);
        json_close(json, '}');
        act = act->blocker;
    } while (act != first);
    json_close(json, ']');
}

void json_ending(struct json *json, const struct profile *profile)
{
    const struct ending *const ending = &profile->ending;

    json_text(json, "hang", profile->timeline.trace->metadata.hang);
    json_bool(json, "stuck", ending->stuck);
    json_open(json, "deadlocks", '[');
    ARRAY_FOR (cycle, ending->deadlocks) {
        json_deadlock(json, *cycle);
    }
    json_close(json, ']');
    json_open(json, "threads_at_end", '[');
    ARRAY_FOR (act, ending->threads) {
        if (is_listed(&profile->timeline, *act)) {
            json_act(json, *act);
        }
    }
    json_close(json, ']');
}
