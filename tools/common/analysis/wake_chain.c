#include <stdlib.h>

#include "parts.h"

void chain_start(struct timeline *timeline)
{
    const struct metadata *const metadata = &timeline->trace->metadata;

    if (metadata->has_milestone[MILESTONE_USER]) {
        timeline->chain.has_milestone = true;
        timeline->chain.boot_end =
            trace_time(timeline->trace, metadata->milestone_ticks[MILESTONE_USER]);
    }
}

/* The boot ends in the first thread of a program, else with the last stage, else with the trace. */
void chain_follow(struct wake_chain *chain, const struct thread *thread,
                  const struct trace_event *event)
{
    const bool over = chain->has_milestone && event->time >= chain->boot_end;
    const bool ends_stage = !chain->has_milestone && event->schema->role == ROLE_END &&
                            event->schema->kind == KIND_STAGE;

    if (ends_stage ||
        (!chain->settled && thread_is_real(thread) && (!over || thread->process != NULL))) {
        chain->boot_end = ends_stage ? event->time : chain->boot_end;
        chain->ender = thread;
        chain->last = thread->last_wake;
        chain->settled = over || ends_stage;
    }
}

void chain_add(struct timeline *timeline, const struct point *point, const char *interrupt)
{
    struct wake_chain *const chain = &timeline->chain;

    if (chain->has_milestone && point->event->time > chain->boot_end) {
        return;
    }
    struct wake *const wake = alloc_zeroed(1, sizeof(*wake));
    /* An interrupt waits on no thread, so the chain goes on with the sleeper's own past. */
    *wake = (struct wake){
        .waker = point->thread,
        .thread = point->subject,
        .interrupt = interrupt != NULL ? TEXT_MAP_ITEM(chain->interrupts, interrupt)->name : NULL,
        .time = point->event->time,
        .latency = UINT64_MAX,
        .cause = (interrupt != NULL || point->thread->tid == 0 ? point->subject : point->thread)
                     ->last_wake,
    };
    point->subject->last_wake = wake;
    ARRAY_PUSH(chain->all, wake);
}

void chain_free(struct wake_chain *chain)
{
    ARRAY_FOR (wake, chain->all) {
        free(*wake);
    }
    free(chain->all.items);
    text_map_clear(&chain->interrupts.map);
}
