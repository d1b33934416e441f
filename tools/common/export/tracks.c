#include "tracks.h"

#include <stdlib.h>

struct switcher_cpu {
    struct thread *current;
    uint64_t since;
};

struct track *track_of(struct tracks *tracks, struct thread *thread, uint32_t kind, uint32_t part)
{
    struct track *track = tracks->last;

    if (track != NULL && track->thread == thread && track->kind == kind && track->part == part) {
        return track;
    }
    const uint64_t key = ((uint64_t)thread->index * TRACK_KINDS + kind) << 32 | part;
    if ((track = map_get(&tracks->by_key, key)) == NULL) {
        track = alloc_zeroed(1, sizeof(*track));
        *track = (struct track){
            .number = tracks->all.count + 1, .thread = thread, .kind = kind, .part = part};
        map_put(&tracks->by_key, key, track);
        ARRAY_PUSH(tracks->all, track);
    }
    return tracks->last = track;
}

void tracks_free(struct tracks *tracks)
{
    map_clear(&tracks->by_key, free);
    free(tracks->all.items);
}

const char *track_name(const struct trace *trace, const struct track *track, struct buffer *scratch)
{
    static const char *const names[TRACK_KINDS] = {
        [LANE_SPANS] = "Spans", [LANE_CALLS] = "Funcgraph", [LANE_HOLDS] = "Locks held",
        [LANE_LOOSE] = "Async", [LANE_INTERRUPTS] = "Irq",  [TRACK_LOSSES] = "Lost events"};
    const struct thread *const thread = track->thread;

    scratch->size = 0;
    if (track->kind == LANE_CALLS && thread->tid == 0 && trace->has_threads) {
        put_format(scratch, "swapper%u -funcgraph", thread->cpu);
    } else if (track->kind == LANE_INTERRUPTS || track->kind == TRACK_LOSSES) {
        put_format(scratch, "%s Cpu %u", names[track->kind], thread->cpu);
    } else {
        put_text(scratch, track->kind == LANE_KERNEL ? thread->name : names[track->kind]);
    }
    return buffer_text(scratch);
}

static void hand_over(struct switcher *switcher, struct handover handover)
{
    struct switcher_cpu *const cpu = &switcher->cpus[handover.cpu];
    const uintptr_t left = (uintptr_t)map_get(&switcher->left_at, (uintptr_t)handover.next);

    /* Viewers break ties by CPU, and must see a thread leave one before it comes to another. */
    if (left > handover.cpu + 1 && switcher->cpus[left - 1].since == handover.time &&
        thread_is_real(handover.next)) {
        handover.time++;
    }
    handover.time = MAX(handover.time, cpu->since);
    switcher->write(switcher->context, &handover);
    map_put(&switcher->left_at, (uintptr_t)handover.previous,
            (void *)((uintptr_t)handover.cpu + 1));
    cpu->current = handover.next;
    cpu->since = handover.time;
}

void switcher_run(struct switcher *switcher, const struct run *run)
{
    struct timeline *const timeline = switcher->timeline;

    if (switcher->cpus == NULL) {
        switcher->cpus = alloc_zeroed(timeline->cpu_count, sizeof(*switcher->cpus));
    }
    struct switcher_cpu *const cpu = &switcher->cpus[run->cpu];
    struct thread *const unknown = timeline->cpus[run->cpu].unknown;
    /* A CPU's schedule starts at its first switch. */
    if (cpu->current == NULL && !run->switched && (run->first || run->thread == unknown)) {
        return;
    }
    if (cpu->current != run->thread && !run->first &&
        (cpu->current != NULL || run->thread != unknown)) {
        hand_over(switcher,
                  (struct handover){.cpu = run->cpu,
                                    .time = run->start,
                                    .previous = cpu->current != NULL ? cpu->current : unknown,
                                    .next = run->thread,
                                    .state_unknown = true});
    }
    if (run->last) {
        cpu->current = run->thread;
        return;
    }
    hand_over(switcher,
              (struct handover){.cpu = run->cpu,
                                .time = run->end,
                                .previous = run->thread,
                                .next = run->next != NULL ? run->next
                                                          : timeline->cpus[run->cpu].unselected,
                                .state = run->state,
                                .state_unknown = !run->switched || run->state_unknown});
}

void switcher_free(struct switcher *switcher)
{
    free(switcher->cpus);
    map_clear(&switcher->left_at, NULL);
}
