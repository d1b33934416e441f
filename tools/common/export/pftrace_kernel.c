/*
 * What Perfetto takes only in the forms that it has for Linux: the schedule and data loss in ftrace
 * bundles, and samples as perf's. It has no state for "unknown", so that is written as stopped.
 */
#include "pftrace.h"

#define PERFETTO_STOPPED 4U
#define PERFETTO_PREEMPTED 0x800U /* when the system is not Linux */
#define TASK_ASLEEP 4U
#define TASK_STOPPED 6U
#define NORMAL_PRIORITY 120U /* any below 100 is labelled real-time */
#define ONLY_MAPPING 1U

struct bundle {
    size_t packet;
    size_t bundle;
    size_t event;
    size_t payload;
};

static struct bundle open_ftrace(struct buffer *out, uint32_t cpu, uint64_t time,
                                 struct thread *thread, uint32_t type)
{
    struct bundle nesting = {.packet = open_packet(out)};

    thread->marks = 1;
    nesting.bundle = proto_open(out, PACKET_FTRACE);
    proto_number(out, BUNDLE_CPU, cpu);
    nesting.event = proto_open(out, BUNDLE_EVENT);
    proto_number(out, FTRACE_TIME, time);
    proto_number(out, FTRACE_TID, thread->tid);
    nesting.payload = proto_open(out, type);
    return nesting;
}

static void close_ftrace(struct buffer *out, struct bundle nesting)
{
    proto_close(out, nesting.payload);
    proto_close(out, nesting.event);
    proto_close(out, nesting.bundle);
    proto_close(out, nesting.packet);
}

static uint64_t priority_of(const struct thread *thread)
{
    return thread->priority != NO_PRIORITY ? (uint64_t)thread->priority : NORMAL_PRIORITY;
}

void pftrace_switch(void *context, const struct handover *handover)
{
    struct buffer *const out = ((struct pftrace *)context)->out;
    const uint64_t state = handover->state_unknown                  ? PERFETTO_STOPPED
                           : handover->state == STATE_PREEMPTED     ? PERFETTO_PREEMPTED
                           : *state_letters(handover->state) != '?' ? handover->state
                                                                    : 1;
    const struct bundle nesting =
        open_ftrace(out, handover->cpu, handover->time, handover->previous, FTRACE_SWITCH);

    handover->next->marks = 1;
    proto_text(out, SWITCH_PREVIOUS_NAME, handover->previous->name);
    proto_number(out, SWITCH_PREVIOUS, handover->previous->tid);
    proto_number(out, SWITCH_PREVIOUS_PRIORITY, priority_of(handover->previous));
    proto_number(out, SWITCH_STATE, state);
    proto_text(out, SWITCH_NEXT_NAME, handover->next->name);
    proto_number(out, SWITCH_NEXT, handover->next->tid);
    proto_number(out, SWITCH_NEXT_PRIORITY, priority_of(handover->next));
    close_ftrace(out, nesting);
}

void pftrace_run(void *context, const struct run *run)
{
    switcher_run(&((struct pftrace *)context)->switcher, run);
}

/* Perfetto counts two changes of state at one time as an error, so this comes a nanosecond on. */
void pftrace_set_aside(void *context, struct thread *thread, uint64_t time, bool blocked)
{
    struct pftrace *const writer = context;
    struct buffer *const out = writer->out;

    if (thread->marks == 0) {
        return;
    }
    const size_t packet = open_packet(out);
    proto_number(out, PACKET_TIME,
                 timeline_clip(&writer->timeline, time) + (time <= thread->state_since));
    const size_t task = proto_open(out, PACKET_TASK_STATE);
    proto_number(out, TASK_CPU, thread->cpu);
    proto_text(out, TASK_NAME, thread->name);
    proto_number(out, TASK_TID, thread->tid);
    proto_number(out, TASK_STATE, blocked ? TASK_ASLEEP : TASK_STOPPED);
    proto_close(out, task);
    proto_close(out, packet);
}

/* Only a waking makes a thread runnable in Perfetto; a wake-up is just a row. */
void pftrace_wake(struct pftrace *writer, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const struct field *const priority = schema_field(event->schema, "prio");
    const bool waking = point_makes_runnable(&writer->timeline, point);
    struct buffer *const out = writer->out;

    if (!waking && !point->selected) {
        return;
    }
    const struct bundle nesting = open_ftrace(out, event->cpu, event->time, point->thread,
                                              waking ? FTRACE_WAKING : FTRACE_WAKEUP);
    point->subject->marks = 1;
    proto_text(out, WAKE_NAME, point->subject->name);
    proto_number(out, WAKE_TID, point->subject->tid);
    proto_number(out, WAKE_PRIORITY,
                 priority != NULL ? event_number(event, priority) : priority_of(point->subject));
    proto_number(out, WAKE_SUCCESS, 1);
    proto_number(out, WAKE_CPU, event_attribute(event, ATTRIBUTE_CPU));
    close_ftrace(out, nesting);
}

void pftrace_flag_loss(struct buffer *out, uint32_t cpu)
{
    const size_t packet = open_packet(out);
    const size_t bundle = proto_open(out, PACKET_FTRACE);

    proto_number(out, BUNDLE_CPU, cpu);
    proto_number(out, BUNDLE_LOST, 1);
    proto_close(out, bundle);
    proto_close(out, packet);
}

static void put_frame_ids(struct buffer *out, const struct call_node *node)
{
    if (node->parent != NULL) {
        put_frame_ids(out, node->parent);
        proto_number(out, STACK_FRAME, node->index + 1);
    }
}

/* Each node of the tree of samples is a function name, a frame and a stack, all with one id. */
static void define_frames(struct pftrace *writer)
{
    struct buffer *const out = writer->out;
    const size_t data = proto_open(out, PACKET_INTERNED);

    if (writer->frames_written == 0) {
        const size_t mapping = proto_open(out, INTERNED_MAPPING);

        proto_number(out, INTERNED_ID, ONLY_MAPPING);
        proto_close(out, mapping);
    }
    while (writer->frames_written < writer->samples.nodes.count) {
        const struct call_node *const node = writer->samples.nodes.items[writer->frames_written++];

        put_interned(out, INTERNED_FUNCTION, node->index + 1, node->name);
        size_t entry = proto_open(out, INTERNED_FRAME);
        proto_number(out, INTERNED_ID, node->index + 1);
        proto_number(out, FRAME_FUNCTION, node->index + 1);
        proto_number(out, FRAME_MAPPING, ONLY_MAPPING);
        proto_close(out, entry);
        entry = proto_open(out, INTERNED_STACK);
        proto_number(out, INTERNED_ID, node->index + 1);
        put_frame_ids(out, node);
        proto_close(out, entry);
    }
    proto_close(out, data);
}

void pftrace_sample(struct pftrace *writer, const struct point *point)
{
    const struct call_node *const node =
        call_tree_sample(&writer->samples, &writer->timeline, point);
    struct buffer *const out = writer->out;

    if (node == NULL) {
        return;
    }
    const size_t packet = open_packet(out);
    proto_number(out, PACKET_TIME, point->event->time);
    if (writer->frames_written < writer->samples.nodes.count) {
        define_frames(writer);
    }
    const size_t sample = proto_open(out, PACKET_SAMPLE);
    point->thread->marks = 1;
    proto_number(out, SAMPLE_CPU, point->event->cpu);
    proto_number(out, SAMPLE_PID, thread_pid(point->thread));
    proto_number(out, SAMPLE_TID, point->thread->tid);
    proto_number(out, SAMPLE_STACK, node->index + 1);
    proto_close(out, sample);
    proto_close(out, packet);
}
