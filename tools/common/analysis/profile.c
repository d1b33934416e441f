#include "profile.h"

#include <stdlib.h>

#include "common/base/words.h"

#define RECURSION_SEARCH 256U

struct thread_profile *profile_of(struct profile *profile, struct thread *thread)
{
    if (thread->view == NULL) {
        struct thread_profile *const created = alloc_zeroed(1, sizeof(*created));

        created->thread = thread;
        thread->view = created;
        ARRAY_PUSH(profile->threads, created);
    }
    return thread->view;
}

struct party *party_of(struct parties *parties, const struct thread *thread, const char *interrupt)
{
    const uint64_t key = interrupt != NULL ? (uintptr_t)interrupt : (uintptr_t)thread;
    struct party *party = map_get(&parties->by_key, key);

    if (party == NULL) {
        party = alloc_zeroed(1, sizeof(*party));
        *party = (struct party){.thread = thread, .interrupt = interrupt};
        map_put(&parties->by_key, key, party);
        ARRAY_PUSH(parties->list, party);
    }
    return party;
}

static void add_times(struct times *times, uint64_t total, uint64_t self, bool recursive)
{
    times->total += recursive ? 0 : total;
    times->self += self;
    times->longest = MAX(times->longest, total);
}

static struct tally *tally_of_node(struct tallies *tallies, struct call_node *node)
{
    if (node->user == NULL) {
        node->user = TEXT_MAP_ITEM(tallies->list, node->name);
    }
    return node->user;
}

static void end_call(struct profile *profile, struct span *span, const struct span_end *end)
{
    struct call_node *const node = call_tree_span(&profile->calls, span);
    struct tally *const tally = tally_of_node(&profile->spans[KIND_CALL], node);

    node->calls++;
    node->cut += end->cut != NULL;
    node->self[MEASURE_ON_CPU] += end->self - end->self_off_cpu;
    add_times(&tally->time, end->total - end->off_cpu, end->self - end->self_off_cpu,
              node->recursive);
    /* An idle thread waits for nothing. */
    if (span->thread->tid != 0) {
        node->self[MEASURE_OFF_CPU] += end->self_off_cpu;
        add_times(&tally->off_cpu, end->off_cpu, end->self_off_cpu, node->recursive);
    } else {
        node->idle_self += end->self - end->self_off_cpu;
        tally->idle_self += end->self - end->self_off_cpu;
    }
    tally->calls++;
    tally->cut += end->cut != NULL;
}

static bool is_recursive(const struct span *span)
{
    const struct span *outer = span->parent;

    for (size_t i = 0; outer != NULL && i < RECURSION_SEARCH; i++, outer = outer->parent) {
        if (outer->schema->kind == span->schema->kind && strcmp(outer->label, span->label) == 0) {
            return true;
        }
    }
    return false;
}

static void add_wait(struct thread_profile *thread, const struct wait *wait, const char *interrupt)
{
    struct wait_sum *const sum = TEXT_MAP_ITEM(thread->waits, wait->on);

    sum->kind = wait->kind;
    sum->count++;
    sum->total += wait->end - wait->start;
    sum->longest = MAX(sum->longest, wait->end - wait->start);
    sum->open |= wait->open;
    if (wait->waker != NULL) {
        party_of(&sum->wakers, wait->waker, interrupt)->count++;
    }
}

/* Shares a wait out among those who had the lock meanwhile. */
static void end_lock_wait(struct profile *profile, struct tally *tally, const struct span *span,
                          const struct span_end *end)
{
    const struct lock *const lock = span->lock;

    for (size_t i = span->first_owner; i < lock->owners.count; i++) {
        const struct ownership *const turn = &lock->owners.items[i];
        const uint64_t start = MAX(turn->since, span->shown_start);
        const uint64_t stop =
            i + 1 < lock->owners.count ? MIN(turn[1].since, end->time) : end->time;

        if (turn->owner != NULL && start <= stop &&
            (turn->owner != span->thread || i == span->first_owner)) {
            party_of(&tally->holders, turn->owner, NULL)->kept_waiting += stop - start;
        }
    }
    if (!profile->timeline.has_switches && thread_is_real(span->thread)) {
        add_wait(profile_of(profile, span->thread),
                 &(struct wait){.start = span->shown_start,
                                .end = end->time,
                                .open = end->cut != NULL,
                                .on = span->label,
                                .kind = "lock"},
                 NULL);
    }
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct profile *const profile = context;
    const enum span_kind kind = span->schema->kind;

    if (kind == KIND_CALL) {
        end_call(profile, span, end);
        return;
    }
    struct tally *const tally = TEXT_MAP_ITEM(profile->spans[kind].list, span->label);
    tally->calls++;
    add_times(&tally->time, end->total, end->self, is_recursive(span));
    if (end->cut != NULL) {
        tally->cut++;
        tally->open += strcmp(end->cut, CUT_BY_END) == 0;
        tally->unpaired += strcmp(end->cut, CUT_BY_LOSS) == 0;
    }
    if (kind == KIND_LOCK) {
        end_lock_wait(profile, tally, span, end);
    } else if (kind == KIND_HOLD) {
        struct party *const holder = party_of(&tally->holders, span->thread, NULL);

        holder->count++;
        holder->held += end->total;
        holder->longest = MAX(holder->longest, end->total);
    }
}

static void on_run(void *context, const struct run *run)
{
    if (thread_is_real(run->thread)) {
        profile_of(context, run->thread)->times[THREAD_RUNNING] += run->end - run->start;
    }
}

static void on_wait(void *context, const struct wait *wait)
{
    struct profile *const profile = context;
    struct thread_profile *const thread = profile_of(profile, wait->thread);

    thread->times[wait->state] += wait->end - wait->start;
    if (wait->state == THREAD_BLOCKED) {
        add_wait(thread, wait,
                 wait->interrupt != NULL ? TEXT_MAP_ITEM(profile->interrupts, wait->interrupt)->name
                                         : NULL);
    }
}

static void on_dispatch(void *context, struct thread *thread, uint64_t time)
{
    struct profile *const profile = context;
    const uint64_t latency = time - thread->woken_at;

    if (profile->wake_latencies.count == 0 || latency > profile->worst_wake.latency) {
        profile->worst_wake =
            (struct wake){.thread = thread, .time = thread->woken_at, .latency = latency};
    }
    ARRAY_PUSH(profile->wake_latencies, latency);
}

static void on_activation(void *context, struct thread *thread)
{
    profile_of(context, thread)->activations++;
}

static void on_response(void *context, struct thread *thread, uint64_t duration)
{
    struct series *const responses = &profile_of(context, thread)->responses;

    ARRAY_PUSH(*responses, duration);
}

static void take_loss(struct profile *profile, const struct trace_event *event)
{
    const struct field *const fields = event->schema->fields.items;
    size_t size;
    const char *const cause = event_string(event, &fields[1], &size);

    profile->lost[find_word(cause, loss_cause_names, LOSS_CAUSES) % LOSS_CAUSES] +=
        event_number(event, &fields[0]);
    profile->lost_total += event_number(event, &fields[0]);
}

static void take_sample(struct profile *profile, const struct point *point)
{
    if (point->thread->tid == 0 && profile->timeline.trace->has_threads) {
        profile->idle_samples++;
        return;
    }
    struct call_node *const leaf = call_tree_sample(&profile->samples, &profile->timeline, point);
    if (leaf == NULL) {
        return;
    }
    leaf->self[MEASURE_ON_CPU]++;
    profile->sample_count++;
    for (struct call_node *node = leaf; node->parent != NULL; node = node->parent) {
        add_times(&tally_of_node(&profile->sampled, node)->time, 1, node == leaf, node->recursive);
    }
}

static void take_entry(struct profile *profile, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const struct field *const caller = event->schema->attributes[ATTRIBUTE_CALLER];
    struct call_node *node = call_tree_child(&profile->entries, NULL, point->thread->name);

    if (caller != NULL) {
        profile->scratch.size = 0;
        put_field(&profile->scratch, event, caller);
        node = call_tree_child(&profile->entries, node, buffer_text(&profile->scratch));
    }
    node = call_tree_child(&profile->entries, node,
                           timeline_label(&profile->timeline, event, &profile->scratch));
    node->self[MEASURE_ON_CPU]++;
    tally_of_node(&profile->spans[KIND_CALL], node)->entries++;
}

/* The end of a span whose begin was lost. */
static void take_remainder(struct profile *profile, const struct point *point)
{
    struct tally *const tally =
        TEXT_MAP_ITEM(profile->spans[point->event->schema->kind].list,
                      timeline_label(&profile->timeline, point->event, &profile->scratch));

    add_times(&tally->time, point->total, point->self, false);
    if (tally->unpaired != 0) {
        tally->unpaired--;
    } else {
        tally->calls++;
        tally->cut++;
    }
}

static void on_point(void *context, const struct point *point)
{
    struct profile *const profile = context;
    const enum role role = point->event->schema->role;

    profile->births += role == ROLE_NEW_THREAD;
    profile->deaths += role == ROLE_EXIT;
    if (point->bounded) {
        take_remainder(profile, point);
    } else if (role == ROLE_FAULT) {
        profile_of(profile, point->thread)->faults++;
        profile->faults++;
    } else if (role == ROLE_FUNCTION) {
        take_entry(profile, point);
    } else if (role == ROLE_SAMPLE) {
        take_sample(profile, point);
    } else if (role == ROLE_LOST) {
        take_loss(profile, point->event);
    }
}

void profile_build(struct profile *profile, struct trace *trace, const struct selection *selection)
{
    static const struct timeline_view view = {.end = on_end,
                                              .point = on_point,
                                              .run = on_run,
                                              .wait = on_wait,
                                              .dispatch = on_dispatch,
                                              .activation = on_activation,
                                              .response = on_response,
                                              .follows_wakes = true};
    struct timeline *const timeline = &profile->timeline;

    *profile = (struct profile){0};
    timeline_start(timeline, trace, selection, &view, profile);
    while (timeline_step(timeline)) {
    }
    ending_take(&profile->ending, timeline);
    timeline_finish(timeline);
    profile_rank(profile);
}

struct call_tree *profile_tree(struct profile *profile, enum measure measure)
{
    if (measure == MEASURE_OFF_CPU) {
        return profile->calls.nodes.count != 0 ? &profile->calls : &profile->waits;
    }
    return profile->sample_count + profile->idle_samples != 0 ? &profile->samples
           : profile->calls.nodes.count != 0                  ? &profile->calls
                                                              : &profile->entries;
}

static void free_parties(struct parties *parties)
{
    map_clear(&parties->by_key, free);
    free(parties->list.items);
}

void profile_free(struct profile *profile)
{
    for (size_t kind = 0; kind < SPAN_KINDS; kind++) {
        ARRAY_FOR (tally, profile->spans[kind].list) {
            free_parties(&(*tally)->holders);
        }
        text_map_clear(&profile->spans[kind].list.map);
    }
    ARRAY_FOR (thread, profile->threads) {
        ARRAY_FOR (wait, (*thread)->waits) {
            free_parties(&(*wait)->wakers);
        }
        text_map_clear(&(*thread)->waits.map);
        free((*thread)->responses.items);
        free(*thread);
    }
    text_map_clear(&profile->sampled.list.map);
    text_map_clear(&profile->interrupts.map);
    call_tree_free(&profile->calls);
    call_tree_free(&profile->samples);
    call_tree_free(&profile->entries);
    call_tree_free(&profile->waits);
    free(profile->threads.items);
    free(profile->wake_latencies.items);
    buffer_free(&profile->scratch);
    ending_free(&profile->ending);
    timeline_free(&profile->timeline);
}

bool profile_knows_interrupts(const struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;

    return timeline->has_ends[KIND_INTERRUPT] &&
           trace_has(timeline->trace, timeline->selection, ROLE_BEGIN, KIND_INTERRUPT);
}

const struct wake *profile_wake_chain(const struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;
    const struct wake *const last = timeline->chain.last;

    return last != NULL && last->thread->selected &&
                   timeline_clip(timeline, last->time) == last->time &&
                   (trace_has(timeline->trace, timeline->selection, ROLE_WAKING, 0) ||
                    trace_has(timeline->trace, timeline->selection, ROLE_WAKEUP, 0))
               ? last
               : NULL;
}

struct tracer_share profile_tracer_share(const struct profile *profile)
{
    const struct timeline *const timeline = &profile->timeline;
    const struct metadata *const metadata = &timeline->trace->metadata;
    const uint64_t window = window_end(timeline) - window_start(timeline);
    struct tracer_share share = {.events = timeline->events + profile->lost[LOSS_OVERWRITTEN]};

    for (uint32_t cpu = 0; cpu < timeline->cpu_count; cpu++) {
        const uint64_t *const times = timeline->cpus[cpu].times;

        if (timeline->cpus[cpu].selected) {
            share.out_of +=
                times[CPU_BUSY] +
                (profile->lost_total != 0 || !profile_knows_cpus(profile) ? times[CPU_UNKNOWN] : 0);
        }
    }
    share.out_of = share.out_of != 0 ? share.out_of : window;
    ARRAY_FOR (stage, profile->spans[KIND_STAGE].list) {
        share.setup_time += text_map_find(&metadata->tracer_stages.map, (*stage)->name) != NULL
                                ? (*stage)->time.total
                                : 0;
    }
    share.known = metadata->cost_events != 0 && share.out_of != 0;
    if (share.known) {
        const uint64_t cost = trace_duration(timeline->trace, metadata->cost_ticks);

        share.event_time = cost / metadata->cost_events * share.events +
                           cost % metadata->cost_events * share.events / metadata->cost_events;
        share.percent =
            100.0 * (double)(share.event_time + share.setup_time) / (double)share.out_of;
    }
    return share;
}
