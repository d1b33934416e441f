#include "profile.h"

#include <stdlib.h>
#include <sys/param.h>

#include "common/base/words.h"

static struct thread_profile *profile_of(struct profile *profile, struct thread *thread)
{
    if (thread->view == NULL) {
        struct thread_profile *const created = alloc_zeroed(1, sizeof(*created));

        created->thread = thread;
        thread->view = created;
        ARRAY_PUSH(profile->threads, created);
    }
    return thread->view;
}

/* The boot ends in the first thread of a program, or else in the last thread that was seen. */
static void follow_boot(struct profile *profile, struct thread *thread, uint64_t time)
{
    const bool over = profile->boot_end_known && time >= profile->boot_end;

    if (!profile->boot_ender_settled && thread->tid != 0 && !thread->unknown &&
        (!over || thread->process != NULL)) {
        profile->boot_ender = profile_of(profile, thread);
        profile->boot_ender_settled = over;
    }
}

static void on_begin(void *context, struct span *span, const struct trace_event *event)
{
    struct profile *const profile = context;
    struct tallies *const tallies = &profile->spans[span->schema->kind];
    struct tally *const tally = TEXT_MAP_ITEM(tallies->list, span->label);

    span->view = tally;
    tally->calls++;
    tallies->sum.calls++;
    follow_boot(profile, span->thread, event->time);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct profile *const profile = context;
    const enum span_kind kind = span->schema->kind;
    const uint64_t duration = end->time - span->start;
    struct tally *const tallies[] = {span->view, &profile->spans[kind].sum};

    for (size_t i = 0; i < COUNT_OF(tallies); i++) {
        if (end->cut != NULL) {
            tallies[i]->cut++;
        } else {
            tallies[i]->total += duration;
            tallies[i]->self += span_self_time(span, end);
            tallies[i]->longest = MAX(tallies[i]->longest, duration);
        }
    }
    if (end->cut == NULL && kind == KIND_INTERRUPT) {
        profile->cpus[span->cpu].interrupts += span_self_time(span, end);
    }
    if (end->cut == NULL && kind == KIND_STAGE && !profile->boot_end_known) {
        profile->boot_end = end->time;
        profile->boot_ender = profile_of(profile, span->thread);
        profile->boot_ender_settled = true;
    }
}

static void take_arrival(struct profile *profile, const struct handover *handover)
{
    struct thread_profile *const next = profile_of(profile, handover->next);
    const bool certain = handover->event != NULL && profile->timeline.latest_gap <= next->woken_at;

    if (next->woken && certain && handover->time >= next->woken_at) {
        const uint64_t latency = handover->time - next->woken_at;

        if (profile->wake_latencies.count == 0 || latency > profile->worst_wake.latency) {
            profile->worst_wake =
                (struct wake){.thread = handover->next, .time = next->woken_at, .latency = latency};
        }
        ARRAY_PUSH(profile->wake_latencies, latency);
        if (next->last_wake != NULL && next->last_wake->latency == UINT64_MAX) {
            next->last_wake->latency = latency;
        }
    }
    next->woken = false;
}

static void on_handover(void *context, const struct handover *handover)
{
    struct profile *const profile = context;
    struct cpu_profile *const cpu = &profile->cpus[handover->cpu];
    const uint64_t duration = handover->time - handover->since;
    struct thread *const previous = handover->previous;

    profile->knows_cpus = true;
    if (previous->unknown) {
        cpu->unknown += duration;
    } else if (previous->tid == 0) {
        cpu->idle += duration;
    } else {
        struct thread_profile *const leaving = profile_of(profile, previous);

        cpu->busy += duration;
        leaving->running += duration;
        leaving->woken &= *state_letters(handover->state) != 'R';
        follow_boot(profile, previous, handover->time);
    }
    if (handover->next != NULL && handover->next->tid != 0 && !handover->next->unknown) {
        take_arrival(profile, handover);
    }
}

static void take_wake(struct profile *profile, const struct point *point)
{
    const struct trace_event *const event = point->event;
    struct thread_profile *const woken = profile_of(profile, point->subject);
    const struct span_stack *const interrupts =
        &profile->timeline.cpus[event->cpu].idle->lanes[LANE_INTERRUPTS];

    woken->woken = true;
    woken->woken_at = event->time;
    if ((event->schema->role == ROLE_WAKEUP && profile->timeline.has_waking) ||
        (profile->boot_end_known && event->time > profile->boot_end)) {
        return;
    }
    struct wake *const wake = alloc_zeroed(1, sizeof(*wake));
    *wake = (struct wake){
        .waker = point->thread,
        .thread = point->subject,
        .interrupt = interrupts->count != 0 ? interrupts->items[0].view : NULL,
        .time = event->time,
        .latency = UINT64_MAX,
    };
    /* An interrupt waits on no thread, so the chain goes on with the sleeper's own past. */
    wake->cause = wake->interrupt != NULL || point->thread->tid == 0
                      ? woken->last_wake
                      : profile_of(profile, point->thread)->last_wake;
    woken->last_wake = wake;
    ARRAY_PUSH(profile->wakes, wake);
}

static void account_idle(struct cpu_profile *cpu, uint64_t time)
{
    if (cpu->seen && time > cpu->changed_at) {
        *(cpu->is_idle ? &cpu->idle : &cpu->busy) += time - cpu->changed_at;
    }
    cpu->changed_at = time;
}

static void take_loss(struct profile *profile, const struct trace_event *event)
{
    const struct field *const fields = event->schema->fields.items;
    struct cpu_profile *const cpu = &profile->cpus[event->cpu];
    size_t size;
    const char *const cause = event_string(event, &fields[1], &size);

    profile->lost[find_word(cause, loss_cause_names, LOSS_CAUSES) % LOSS_CAUSES] +=
        event_number(event, &fields[0]);
    profile->lost_total += event_number(event, &fields[0]);
    account_idle(cpu, event->time);
    cpu->seen = false;
}

static void on_point(void *context, const struct point *point)
{
    struct profile *const profile = context;
    const struct trace_event *const event = point->event;
    struct cpu_profile *const cpu = &profile->cpus[event->cpu];

    follow_boot(profile, point->thread, event->time);
    switch (event->schema->role) {
    case ROLE_WAKING:
    case ROLE_WAKEUP:
        take_wake(profile, point);
        break;
    case ROLE_FAULT:
        profile_of(profile, point->thread)->faults++;
        profile->faults++;
        break;
    case ROLE_FUNCTION:
        TEXT_MAP_ITEM(profile->spans[KIND_CALL].list, event_label(event, &profile->scratch))
            ->entries++;
        break;
    case ROLE_LOST:
        take_loss(profile, event);
        break;
    case ROLE_IDLE:
        if (!profile->timeline.has_switches) {
            account_idle(cpu, event->time);
            cpu->is_idle = event_attribute(event, ATTRIBUTE_VALUE) != IDLE_EXIT;
            cpu->seen = profile->knows_cpus = true;
        }
        break;
    default:
        break;
    }
}

static int by_total(const void *left, const void *right)
{
    const struct tally *const a = *(struct tally *const *)left;
    const struct tally *const b = *(struct tally *const *)right;

    return a->total != b->total   ? COMPARE(b->total, a->total)
           : a->calls != b->calls ? COMPARE(b->calls, a->calls)
                                  : strcmp(a->name, b->name);
}

static int by_running(const void *left, const void *right)
{
    const struct thread_profile *const a = *(struct thread_profile *const *)left;
    const struct thread_profile *const b = *(struct thread_profile *const *)right;

    return a->running != b->running ? COMPARE(b->running, a->running)
                                    : COMPARE(a->thread->index, b->thread->index);
}

static int by_value(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void profile_build(struct profile *profile, struct trace *trace, const struct selection *selection)
{
    static const struct timeline_view view = {on_begin, on_end, on_handover, on_point};
    const bool reached_user = trace->metadata.has_milestone[MILESTONE_USER];

    *profile = (struct profile){
        .cpus = alloc_zeroed(trace->cpus, sizeof(*profile->cpus)),
        .boot_end_known = reached_user,
        .boot_end =
            reached_user ? trace_time(trace, trace->metadata.milestone_ticks[MILESTONE_USER]) : 0,
    };
    timeline_start(&profile->timeline, trace, selection, &view, profile);
    while (timeline_step(&profile->timeline)) {
    }
    timeline_finish(&profile->timeline);
    for (uint32_t cpu = 0; cpu < trace->cpus; cpu++) {
        account_idle(&profile->cpus[cpu], profile->timeline.last_time);
    }
    ARRAY_FOR (tally, profile->spans[KIND_CALL].list) {
        (*tally)->calls = MAX((*tally)->calls, (*tally)->entries);
    }
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        ARRAY_SORT(profile->spans[kind].list, by_total);
    }
    ARRAY_SORT(profile->threads, by_running);
    ARRAY_SORT(profile->wake_latencies, by_value);
}

void profile_free(struct profile *profile)
{
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        text_map_clear(&profile->spans[kind].list.map);
    }
    ARRAY_FOR (thread, profile->threads) {
        free(*thread);
    }
    ARRAY_FOR (wake, profile->wakes) {
        free(*wake);
    }
    free(profile->threads.items);
    free(profile->wakes.items);
    free(profile->wake_latencies.items);
    free(profile->cpus);
    buffer_free(&profile->scratch);
    timeline_free(&profile->timeline);
}

uint64_t profile_wake_percentile(const struct profile *profile, uint32_t percent)
{
    return profile->wake_latencies.items[(profile->wake_latencies.count * percent + 99) / 100 - 1];
}

const struct wake *profile_wake_chain(const struct profile *profile)
{
    const struct wake *wake = profile->boot_ender != NULL ? profile->boot_ender->last_wake : NULL;

    /* The ender's later wake-ups were recorded too if the end was not known beforehand. */
    if (wake != NULL && !profile->boot_end_known && profile->boot_end != 0) {
        wake = NULL;
        ARRAY_FOR (candidate, profile->wakes) {
            if ((*candidate)->thread == profile->boot_ender->thread &&
                (*candidate)->time <= profile->boot_end) {
                wake = *candidate;
            }
        }
    }
    return wake;
}

struct tracer_share profile_tracer_share(const struct profile *profile)
{
    const struct trace *const trace = profile->timeline.trace;
    const struct metadata *const metadata = &trace->metadata;
    struct tracer_share share = {.events =
                                     profile->timeline.events + profile->lost[LOSS_OVERWRITTEN]};

    for (uint32_t cpu = 0; cpu < trace->cpus; cpu++) {
        share.out_of += profile->cpus[cpu].busy;
    }
    if (share.out_of == 0 || profile->lost_total != 0) {
        share.out_of =
            MAX(share.out_of, profile->timeline.last_time - profile->timeline.first_time);
    }
    ARRAY_FOR (stage, profile->spans[KIND_STAGE].list) {
        share.setup_time += text_map_find(&metadata->tracer_stages.map, (*stage)->name) != NULL
                                ? (*stage)->total
                                : 0;
    }
    share.known = metadata->cost_events != 0 && share.out_of != 0;
    if (share.known) {
        const uint64_t cost = trace_duration(trace, metadata->cost_ticks);

        share.event_time = cost / metadata->cost_events * share.events +
                           cost % metadata->cost_events * share.events / metadata->cost_events;
        share.percent =
            100.0 * (double)(share.event_time + share.setup_time) / (double)share.out_of;
    }
    return share;
}
