/*
 * Finds CPUs whose clocks lag, from the first events of a trace. The evidence is an effect on one
 * CPU before its cause on another: a message that is read before it is sent, or a thread that runs
 * before it has left its last CPU or has been woken.
 */
#include <stdlib.h>

#include "clock.h"
#include "merge.h"

#define EVENTS_READ 50000U
#define LEAST_EVIDENCE 3U

struct sighting {
    uint64_t ticks;
    uint32_t cpu;
    uint32_t count;
};

struct message {
    struct sighting sent;
    struct sighting read;
};

struct runner {
    struct sighting arrived;
    uint32_t cpus; /* that it seems to be on */
    bool blocked;
    bool unwoken; /* it runs with no wake-up since it blocked */
};

/* The clock of `effect` lags that of `cause`. */
struct lag {
    uint32_t cause;
    uint32_t effect;
    uint64_t ticks;
    uint32_t evidence;
};

struct skew {
    struct map messages;
    struct map runners;
    struct map lags;
    bool whole; /* no switch or wake-up has been lost or filtered out */
};

static void *item_of(struct map *map, uint64_t key, size_t size)
{
    if (map_get(map, key) == NULL) {
        map_put(map, key, alloc_zeroed(1, size));
    }
    return map_get(map, key);
}

static void compare(struct skew *skew, struct sighting cause, struct sighting effect)
{
    if (cause.cpu != effect.cpu && cause.ticks > effect.ticks) {
        struct lag *const lag =
            item_of(&skew->lags, (uint64_t)cause.cpu << 32 | effect.cpu, sizeof(*lag));

        *lag = (struct lag){cause.cpu, effect.cpu, MAX(lag->ticks, cause.ticks - effect.ticks),
                            lag->evidence + 1};
    }
}

static void take_switch(struct skew *skew, const struct trace_event *event, struct sighting here)
{
    const uint64_t next = event_attribute(event, ATTRIBUTE_NEXT);
    struct runner *runner = item_of(&skew->runners, event->thread->id, sizeof(*runner));

    if (runner->cpus > 1 && !event_is_idle(event)) {
        compare(skew, here, runner->arrived);
    }
    runner->cpus -= runner->cpus != 0;
    runner->blocked = *state_letters(event_attribute(event, ATTRIBUTE_STATE)) != 'R';
    runner->unwoken = false;
    if (!is_idle_id(&event->trace->metadata, next)) {
        runner = item_of(&skew->runners, next, sizeof(*runner));
        *runner = (struct runner){here, runner->cpus + 1, false, runner->blocked};
    }
}

static void take_event(struct skew *skew, const struct trace_event *event)
{
    const enum role role = event->schema->role;
    struct sighting here = {event->ticks, event->cpu, 1};

    skew->whole &= role != ROLE_LOST && event->restarted == 0;
    if (role == ROLE_FLOW_OUT || role == ROLE_FLOW_IN) {
        struct message *const message =
            item_of(&skew->messages, event_attribute(event, ATTRIBUTE_FLOW), sizeof(*message));
        struct sighting *const end = role == ROLE_FLOW_OUT ? &message->sent : &message->read;

        here.count += end->count;
        *end = here;
    } else if (role == ROLE_SWITCH && skew->whole) {
        take_switch(skew, event, here);
    } else if ((role == ROLE_WAKING || role == ROLE_WAKEUP) && skew->whole) {
        struct runner *const runner =
            item_of(&skew->runners, event_attribute(event, ATTRIBUTE_THREAD), sizeof(*runner));

        if (runner->unwoken) {
            compare(skew, here, runner->arrived);
        }
        runner->blocked = runner->unwoken = false;
    }
}

/* The least shifts that put every effect after its cause. False if there are none. */
static bool solve(const struct map *lags, uint64_t *shifts, uint32_t cpus)
{
    bool changed = true;

    for (uint32_t round = 0; changed && round <= cpus; round++) {
        changed = false;
        MAP_FOR (entry, *lags) {
            const struct lag *const lag = entry->value;

            if (lag != NULL && lag->evidence >= LEAST_EVIDENCE &&
                shifts[lag->effect] <= shifts[lag->cause] + lag->ticks) {
                shifts[lag->effect] = shifts[lag->cause] + lag->ticks + 1;
                changed = true;
            }
        }
    }
    return !changed;
}

static void gather(struct skew *skew, struct trace *trace, const struct trace_buffer *buffer)
{
    const char *name = buffer->name;
    const struct selection selection = {.instances = {&name, 1, 1}};
    struct merge *const merge = merge_create(trace, &selection);
    const struct trace_event *event;

    skew->whole = (buffer->flags & KTRACE_BUFFER_FILTERED) == 0;
    for (size_t i = 0; i < EVENTS_READ && (event = merge_next(merge)) != NULL; i++) {
        take_event(skew, event);
    }
    merge_destroy(merge);
    /* An id that is used again does not say which send a read belongs to. */
    MAP_FOR (entry, skew->messages) {
        const struct message *const message = entry->value;

        if (message != NULL && message->sent.count == 1 && message->read.count == 1) {
            compare(skew, message->sent, message->read);
        }
    }
}

void clock_align_cpus(struct trace *trace)
{
    const struct selection everything = {0};
    const struct trace_buffer *fullest = NULL;
    struct skew skew = {0};

    ARRAY_FOR (buffer, trace->buffers) {
        fullest = fullest == NULL || (*buffer)->kept > fullest->kept ? *buffer : fullest;
    }
    if (trace->cpus < 2 || fullest == NULL ||
        !(trace_has(trace, &everything, ROLE_SWITCH, 0) ||
          trace_has(trace, &everything, ROLE_FLOW_IN, 0))) {
        return;
    }
    gather(&skew, trace, fullest);
    uint64_t *const shifts = alloc_zeroed(trace->cpus, sizeof(*shifts));
    trace->clock.cpus_disagree = !solve(&skew.lags, shifts, trace->cpus);
    for (uint32_t cpu = 0; skew.lags.count != 0 && !trace->clock.cpus_disagree && cpu < trace->cpus;
         cpu++) {
        ARRAY_PUSH(trace->clock.cpu_shifts, shifts[cpu]);
    }
    clock_settle(trace);
    free(shifts);
    map_clear(&skew.messages, free);
    map_clear(&skew.runners, free);
    map_clear(&skew.lags, free);
}
