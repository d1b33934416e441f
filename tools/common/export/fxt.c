/*
 * The Fuchsia Trace Format. A thread has one track there and a CPU has none, so lanes that cannot
 * share the thread's track get stand-in threads, as CPUs do in Zircon's own traces.
 */
#include <stdlib.h>

#include "tracks.h"
#include "views.h"

enum record_type {
    RECORD_INITIALIZATION = 1,
    RECORD_STRING = 2,
    RECORD_EVENT = 4,
    RECORD_OBJECT = 7,
    RECORD_SCHEDULER = 8
};
enum event_type {
    INSTANT = 0,
    COUNTER = 1,
    BEGIN = 2,
    END = 3,
    FLOW_BEGIN = 8,
    FLOW_END = 10
};
enum argument_type {
    INT32 = 1,
    INT64 = 3,
    UINT64 = 4,
    DOUBLE = 5,
    STRING = 6,
    POINTER = 7,
    KOID = 8
};
enum object_type {
    OBJECT_PROCESS = 1,
    OBJECT_THREAD = 2
};
enum scheduler_type {
    CONTEXT_SWITCH = 1,
    THREAD_WAKEUP = 2
};
enum fxt_state {
    STATE_RUNNING = 1,
    STATE_SUSPENDED = 2,
    STATE_BLOCKED = 3,
    STATE_GONE = 5
};

#define MAGIC UINT64_C(0x0016547846040010)
#define INLINE_STRING 0x8000U
#define STRING_INDEXES 0x7fffU
#define STRING_LIMIT 1000U /* so that the largest record fits its 12-bit size */
#define ARGUMENT_LIMIT 15U
#define IDLE_WEIGHT 0x80000000U

struct identity {
    uint32_t pid; /* as first written */
    bool running;
};

struct fxt {
    struct timeline timeline;
    struct buffer *out;
    struct buffer title;
    struct buffer value;
    struct buffer record;
    size_t arguments;
    struct map strings;
    struct tracks tracks;
    struct switcher switcher;
    bool calls_share_track;
};

static void put_word(struct buffer *out, uint64_t word)
{
    const uint64_t stored = htole64(word);

    put_bytes(out, &stored, sizeof(stored));
}

static size_t clipped_size(const char *text)
{
    size_t size = strnlen(text, STRING_LIMIT);

    while (size != 0 && (text[size] & 0xc0) == 0x80) {
        size--;
    }
    return size;
}

static uint64_t inline_reference(size_t size)
{
    return size != 0 ? INLINE_STRING | size : 0;
}

static uint64_t put_inline(struct buffer *out, const char *text)
{
    const size_t size = clipped_size(text);

    put_bytes(out, text, size);
    put_repeated(out, '\0', (0 - size) % sizeof(uint64_t));
    return inline_reference(size);
}

static uint64_t words_for(size_t size)
{
    return (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

/* For names that live as long as the trace. Once the table is full, they go inline. */
static uint64_t put_name(struct fxt *writer, const char *name)
{
    uint64_t index = (uintptr_t)map_get(&writer->strings, (uintptr_t)name);

    if (index != 0) {
        return index;
    }
    if (writer->strings.count == STRING_INDEXES) {
        return put_inline(&writer->record, name);
    }
    const uint64_t size = clipped_size(name);
    index = writer->strings.count + 1;
    map_put(&writer->strings, (uintptr_t)name, (void *)(uintptr_t)index);
    put_word(writer->out, RECORD_STRING | (1 + words_for(size)) << 4 | index << 16 | size << 32);
    put_inline(writer->out, name);
    return index;
}

/* `text` is the value of a STRING. */
static void put_argument(struct fxt *writer, const char *name, enum argument_type type,
                         uint64_t number, const char *text)
{
    struct buffer *const record = &writer->record;
    const size_t start = record->size;

    if (writer->arguments == ARGUMENT_LIMIT) {
        return;
    }
    writer->arguments++;
    put_word(record, 0);
    uint64_t header = type | put_name(writer, name) << 16;
    if (type == STRING) {
        header |= put_inline(record, text) << 32;
    } else if (type == INT32) {
        header |= number << 32;
    } else {
        put_word(record, number);
    }
    header = htole64(header | words_for(record->size - start) << 4);
    memcpy(record->data + start, &header, sizeof(header));
}

/* The record is put together aside, since the strings that it defines must come before it. */
static void finish_record(struct fxt *writer, uint64_t header, uint32_t argument_count_shift)
{
    put_word(writer->out, header | (1 + words_for(writer->record.size)) << 4 |
                              (uint64_t)writer->arguments << argument_count_shift);
    put_bytes(writer->out, writer->record.data, writer->record.size);
    writer->record.size = 0;
    writer->arguments = 0;
}

static void put_object(struct fxt *writer, enum object_type type, uint32_t id, const char *name,
                       uint32_t pid)
{
    put_word(&writer->record, id);
    const uint64_t reference = put_inline(&writer->record, name);
    if (type == OBJECT_THREAD) {
        put_argument(writer, "process", KOID, pid, "");
    }
    finish_record(writer, RECORD_OBJECT | (uint64_t)type << 16 | reference << 24, 40);
}

static struct identity *identity_of(struct thread *thread)
{
    if (thread->view == NULL) {
        thread->view = alloc_zeroed(1, sizeof(struct identity));
    }
    return thread->view;
}

static uint32_t tid_of(struct fxt *writer, struct thread *thread, uint32_t kind, uint32_t part)
{
    struct track *const track =
        track_of(&writer->tracks, thread,
                 kind == LANE_CALLS && writer->calls_share_track ? LANE_KERNEL : kind, part);

    if (track->tid == 0) {
        track->tid = track->kind == LANE_KERNEL && part == 0 && thread->tid != 0
                         ? thread->tid
                         : threads_invent_id(&writer->timeline.threads);
    }
    return track->tid;
}

static uint32_t pid_of(struct thread *thread)
{
    struct identity *const identity = identity_of(thread);

    identity->pid = identity->pid != 0 ? identity->pid : thread_pid(thread);
    return identity->pid;
}

/* Returns the record's header. */
static uint64_t start_event(struct fxt *writer, enum event_type type, uint64_t time,
                            struct thread *thread, uint32_t track, uint32_t part,
                            const char *category, const char *name)
{
    put_word(&writer->record, timeline_clip(&writer->timeline, time));
    put_word(&writer->record, pid_of(thread));
    put_word(&writer->record, tid_of(writer, thread, track, part));
    const uint64_t header = RECORD_EVENT | (uint64_t)type << 16 | put_name(writer, category) << 32;
    return header | put_inline(&writer->record, name) << 48;
}

static void finish_event(struct fxt *writer, uint64_t header)
{
    finish_record(writer, header, 20);
}

static void put_fields(struct fxt *writer, const struct trace_event *event, bool with_label)
{
    static const enum argument_type types[] = {
        [FIELD_UNSIGNED] = UINT64, [FIELD_SIGNED] = INT64, [FIELD_HEX] = POINTER};

    ARRAY_FOR (shown, event->schema->shown) {
        const struct field *const field = *shown;

        if (!with_label && field == event->schema->attributes[ATTRIBUTE_LABEL]) {
            continue;
        }
        if (field->type <= FIELD_HEX && field->names == NULL) {
            put_argument(writer, field->name, types[field->type], event_number(event, field), "");
        } else if (field->type == FIELD_FLOAT) {
            put_argument(writer, field->name, DOUBLE, double_bits(event_real(event, field)), "");
        } else {
            writer->value.size = 0;
            put_field(&writer->value, event, field);
            put_argument(writer, field->name, STRING, 0, buffer_text(&writer->value));
        }
    }
}

static void on_begin(void *context, struct span *span, const struct trace_event *event)
{
    struct fxt *const writer = context;
    const uint64_t header =
        start_event(writer, BEGIN, span->shown_start, span->thread, span->lane, span_part(span),
                    span->schema->group, span_title(span, &writer->title));

    put_fields(writer, event, false);
    finish_event(writer, header);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct fxt *const writer = context;
    const uint64_t header =
        start_event(writer, END, end->time, span->thread, span->lane, span_part(span),
                    span->schema->group, span_title(span, &writer->title));

    if (end->event != NULL) {
        put_fields(writer, end->event, false);
    } else if (end->cut != NULL) {
        put_argument(writer, "cut", STRING, 0, end->cut);
    }
    finish_event(writer, header);
}

static uint64_t scheduler_header(enum scheduler_type type, uint32_t cpu)
{
    return RECORD_SCHEDULER | (uint64_t)cpu << 20 | (uint64_t)type << 60;
}

static uint64_t weight_of(const struct thread *thread)
{
    return thread->tid == 0                  ? IDLE_WEIGHT
           : thread->priority != NO_PRIORITY ? (uint32_t)thread->priority
                                             : 0;
}

static void put_switch(void *context, const struct handover *handover)
{
    struct fxt *const writer = context;
    const char letter = *state_letters(handover->state);
    const uint64_t state = handover->state_unknown ? STATE_SUSPENDED
                           : letter == 'R'         ? STATE_RUNNING
                           : letter == 'X'         ? STATE_GONE
                                                   : STATE_BLOCKED;

    put_word(&writer->record, handover->time);
    put_word(&writer->record, tid_of(writer, handover->previous, LANE_KERNEL, 0));
    put_word(&writer->record, tid_of(writer, handover->next, LANE_KERNEL, 0));
    put_argument(writer, "outgoing_weight", INT32, weight_of(handover->previous), "");
    put_argument(writer, "incoming_weight", INT32, weight_of(handover->next), "");
    finish_record(writer, scheduler_header(CONTEXT_SWITCH, handover->cpu) | state << 36, 16);
    identity_of(handover->previous)->running = false;
    identity_of(handover->next)->running = true;
}

static void on_run(void *context, const struct run *run)
{
    switcher_run(&((struct fxt *)context)->switcher, run);
}

/* Only a switch can change a state here, so the thread gets a turn of no length on a spare CPU. */
static void on_set_aside(void *context, struct thread *thread, uint64_t time, bool blocked)
{
    struct fxt *const writer = context;
    struct thread *const idle = writer->timeline.cpus[0].idle;
    const uint32_t spare = writer->timeline.cpu_count;

    time = timeline_clip(&writer->timeline, time);
    put_switch(writer,
               &(struct handover){.cpu = spare, .time = time, .previous = idle, .next = thread});
    put_switch(writer, &(struct handover){.cpu = spare,
                                          .time = time,
                                          .previous = thread,
                                          .next = idle,
                                          .state = 1 /* asleep */,
                                          .state_unknown = !blocked});
}

static void put_wakeup(struct fxt *writer, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const uint64_t target = event_attribute(event, ATTRIBUTE_CPU);

    put_word(&writer->record, event->time);
    put_word(&writer->record, tid_of(writer, point->subject, LANE_KERNEL, 0));
    put_argument(writer, "waker", KOID, tid_of(writer, point->thread, LANE_KERNEL, 0), "");
    finish_record(writer,
                  scheduler_header(THREAD_WAKEUP, target < writer->timeline.cpu_count
                                                      ? (uint32_t)target
                                                      : event->cpu),
                  16);
}

static void put_counter(struct fxt *writer, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const struct field *const value = event->schema->attributes[ATTRIBUTE_VALUE];
    const bool per_cpu = event->schema->role == ROLE_IDLE;
    const uint64_t header = start_event(writer, COUNTER, event->time, point->thread, LANE_KERNEL, 0,
                                        event->schema->group, event_label(event, &writer->title));

    put_argument(writer, value->name, value->type == FIELD_FLOAT ? DOUBLE : INT64,
                 value->type == FIELD_FLOAT ? double_bits(event_real(event, value))
                 : per_cpu                  ? idle_level(event)
                                            : event_number(event, value),
                 "");
    put_word(&writer->record, per_cpu ? event->cpu : 0);
    finish_event(writer, header);
}

/* A flow needs an open slice, so a message's end is a slice of no length. */
static void put_instant(struct fxt *writer, const struct point *point)
{
    const struct trace_event *const event = point->event;
    const char *const title = point_title(point, &writer->title);
    const char *const group = event->schema->group;
    struct thread *const thread = point->thread;
    const uint32_t track = point_track(point);
    uint64_t header = start_event(writer, point->flow != 0 ? BEGIN : INSTANT, event->time, thread,
                                  track, 0, group, title);

    if (point->unmatched) {
        put_argument(writer, "cut", STRING, 0, UNMATCHED_POINT);
    } else if (event->schema->role == ROLE_LOST) {
        put_argument(writer, "instance", STRING, 0, event_instance(event));
    }
    put_fields(writer, event, !point_is_labelled(point));
    finish_event(writer, header);
    if (point->flow != 0) {
        header = start_event(writer, event->schema->role == ROLE_FLOW_OUT ? FLOW_BEGIN : FLOW_END,
                             event->time, thread, track, 0, group, "message");
        put_word(&writer->record, point->flow);
        finish_event(writer, header);
        finish_event(writer, start_event(writer, END, event->time, thread, track, 0, group, title));
    }
}

static void on_point(void *context, const struct point *point)
{
    struct fxt *const writer = context;
    const enum role role = point->event->schema->role;

    /* Perfetto would end the slice of a thread that is woken while it still runs. */
    if (point_makes_runnable(&writer->timeline, point) && !identity_of(point->subject)->running) {
        put_wakeup(writer, point);
    } else if (!point->selected || role == ROLE_SWITCH) {
        return;
    } else if (role == ROLE_COUNTER || role == ROLE_IDLE) {
        put_counter(writer, point);
    } else {
        put_instant(writer, point);
    }
}

/* Last, so that each thread has its final name. Idle threads are in process 0. */
static void put_names(struct fxt *writer, const struct track *track)
{
    struct thread *const thread = track->thread;
    const uint32_t pid = pid_of(thread);
    struct process *const process = thread->process;
    const char *const name = track_name(writer->timeline.trace, track, &writer->value);
    const bool qualify =
        track->kind != LANE_KERNEL && strstr(name, " Cpu ") == NULL && strstr(name, " -") == NULL;

    if (pid != 0 && (process != NULL ? !process->declared : thread->marks == 0)) {
        put_object(writer, OBJECT_PROCESS, pid, process != NULL ? process->name : thread->name, 0);
    }
    if (process != NULL) {
        process->declared = true;
    }
    thread->marks = 1;
    writer->title.size = 0;
    put_format(&writer->title, "%s%s%s", qualify ? thread->name : "", qualify ? " " : "", name);
    put_object(writer, OBJECT_THREAD, track->tid, writer->title.data, pid);
}

void export_fxt(struct export_job *job)
{
    static const struct timeline_view view = {.begin = on_begin,
                                              .end = on_end,
                                              .point = on_point,
                                              .run = on_run,
                                              .set_aside = on_set_aside,
                                              .sees_all_points = true};
    struct fxt writer = {
        .out = &job->out,
        .switcher = {.timeline = &writer.timeline, .write = put_switch, .context = &writer},
        .calls_share_track = true,
    };

    for (size_t i = 0; i < 4; i++) {
        static const enum span_kind kinds[] = {KIND_STAGE, KIND_SYSCALL, KIND_LOCK, KIND_TIMER};

        writer.calls_share_track &= !trace_has(job->trace, job->selection, ROLE_BEGIN, kinds[i]);
    }
    put_word(&job->out, MAGIC);
    put_word(&job->out, RECORD_INITIALIZATION | 2 << 4);
    put_word(&job->out, NANOSECONDS);
    put_object(&writer, OBJECT_PROCESS, 0, "kernel", 0);
    export_timeline(job, &writer.timeline, &view, &writer);
    ARRAY_FOR (track, writer.tracks.all) {
        put_names(&writer, *track);
        export_flush(job);
    }
    ARRAY_FOR (thread, writer.timeline.threads.all) {
        free((*thread)->view);
    }
    switcher_free(&writer.switcher);
    tracks_free(&writer.tracks);
    timeline_free(&writer.timeline);
    map_clear(&writer.strings, NULL);
    buffer_free(&writer.title);
    buffer_free(&writer.value);
    buffer_free(&writer.record);
}
