/* Where each thread's time went, what it waited on, and who woke it. */
#include <inttypes.h>

#include "json.h"
#include "views.h"

#define TOP_WAITS 3U
#define TOP_WAKERS 2U
#define NAME_WIDTH 24U

static bool is_listed(const struct thread_profile *thread)
{
    return thread_is_real(thread->thread);
}

static void build(struct export_job *job, struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;

    export_profile(job, profile);
    if (!timeline->shows_schedule) {
        put_text(&job->doubts, "there are no thread switches, so the threads' states are unknown; "
                               "record the group sched\n");
    } else if (!timeline->has_wakes) {
        put_text(
            &job->doubts,
            "there are no wake-ups, so blocked time includes the wait for a CPU that follows it\n");
    }
}

static void put_wait(struct buffer *out, const struct wait_sum *wait, size_t top)
{
    put_format(out, "    blocked on %s%s: %s", strcmp(wait->kind, "lock") == 0 ? "lock " : "",
               wait->name, wait->open ? "at least " : "");
    put_duration(out, wait->total);
    put_format(out, " in %" PRIu64 " wait%s", wait->count, wait->count != 1 ? "s" : "");
    for (size_t i = 0; i < MIN(top, wait->wakers.list.count); i++) {
        const struct party *const waker = wait->wakers.list.items[i];

        put_text(out, i == 0 ? "; woken by " : ", ");
        if (waker->interrupt != NULL) {
            put_format(out, "interrupt %s", waker->interrupt);
        } else {
            put_thread(out, waker->thread);
        }
        put_format(out, " (%" PRIu64 ")", waker->count);
    }
    put_text(out, wait->wakers.list.count > top ? ", others\n" : "\n");
}

static void put_row(struct export_job *job, const struct thread_profile *thread)
{
    static const enum thread_state columns[] = {THREAD_RUNNING, THREAD_RUNNABLE, THREAD_BLOCKED,
                                                THREAD_UNKNOWN};
    const size_t top = job->all ? SIZE_MAX : TOP_WAITS;
    struct buffer *const out = &job->out;
    const size_t start = out->size;

    put_thread(out, thread->thread);
    put_blanks_to(out, start + NAME_WIDTH);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        put_duration_cell(out, thread->times[columns[i]], false);
    }
    put_format(out, " %11" PRIu64 "\n", thread->activations);
    if (thread->responses.count > 1) {
        put_text(out, "    response: median ");
        put_duration(out, percentile(&thread->responses, 50));
        put_text(out, ", 99th percentile ");
        put_duration(out, percentile(&thread->responses, 99));
        put_text(out, ", longest ");
        put_duration(out, percentile(&thread->responses, 100));
        put_char(out, '\n');
    }
    for (size_t i = 0; i < MIN(top, thread->waits.count); i++) {
        put_wait(out, thread->waits.items[i], job->all ? SIZE_MAX : TOP_WAKERS);
    }
    if (thread->waits.count > top) {
        put_format(out, "    and on %zu more, which --all shows\n", thread->waits.count - top);
    }
}

void export_threads(struct export_job *job)
{
    struct profile profile;

    build(job, &profile);
    put_format(&job->out, "%-*s %12s %12s %12s %12s %11s\n", NAME_WIDTH, "thread", "running",
               "runnable", "blocked", "unknown", "activations");
    ARRAY_FOR (thread, profile.threads) {
        if (is_listed(*thread) && export_flush(job)) {
            put_row(job, *thread);
        }
    }
    profile_free(&profile);
}

static void put_responses(struct json *json, const struct series *responses)
{
    static const struct {
        const char *key;
        uint32_t percent;
    } ranks[] = {{"min", 0}, {"median", 50}, {"p99", 99}, {"max", 100}};

    json_open(json, "response_ns", '{');
    for (size_t i = 0; i < COUNT_OF(ranks); i++) {
        json_known(json, ranks[i].key,
                   responses->count != 0 ? percentile(responses, ranks[i].percent) : 0,
                   responses->count != 0);
    }
    json_close(json, '}');
}

static void put_wait_json(struct json *json, const struct wait_sum *wait)
{
    json_open(json, NULL, '{');
    json_text(json, "on", wait->name);
    json_text(json, "kind", wait->kind);
    json_number(json, "count", wait->count);
    json_number(json, "total_ns", wait->total);
    json_number(json, "longest_ns", wait->longest);
    json_bool(json, "open", wait->open);
    json_open(json, "woken_by", '[');
    ARRAY_FOR (waker, wait->wakers.list) {
        json_open(json, NULL, '{');
        if ((*waker)->interrupt != NULL) {
            json_text(json, "interrupt", (*waker)->interrupt);
        } else {
            json_thread(json, (*waker)->thread);
        }
        json_number(json, "count", (*waker)->count);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}

void export_threads_json(struct export_job *job)
{
    static const char *const keys[THREAD_STATES] = {[THREAD_UNKNOWN] = "unknown_ns",
                                                    [THREAD_RUNNING] = "running_ns",
                                                    [THREAD_RUNNABLE] = "runnable_ns",
                                                    [THREAD_BLOCKED] = "blocked_ns",
                                                    [THREAD_ABSENT] = "absent_ns"};
    struct json json = {.out = &job->out};
    struct profile profile;

    build(job, &profile);
    json_open(&json, NULL, '[');
    ARRAY_FOR (item, profile.threads) {
        const struct thread_profile *const thread = *item;

        if (!is_listed(thread)) {
            continue;
        }
        json_open(&json, NULL, '{');
        json_thread(&json, thread->thread);
        for (size_t state = 0; state < THREAD_STATES; state++) {
            json_number(&json, keys[state], thread->times[state]);
        }
        json_number(&json, "activations", thread->activations);
        put_responses(&json, &thread->responses);
        json_open(&json, "waits", '[');
        ARRAY_FOR (wait, thread->waits) {
            put_wait_json(&json, *wait);
        }
        json_close(&json, ']');
        json_close(&json, '}');
    }
    json_close(&json, ']');
    profile_free(&profile);
}
