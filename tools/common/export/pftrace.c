/* Perfetto's protobuf format: track events, which carry any name and arguments. */
#include <stdlib.h>

#include "pftrace.h"
#include "views.h"

#define STATE_CLEARED 1U
#define COUNTER_TRACKS (UINT64_C(1) << 62)

/* What an event's packets repeat, settled when it is first met. */
struct interned {
    uint64_t category; /* also the id of the event's name */
    uint64_t first_field;
};

struct counter_track {
    char *name;
    uint64_t number;
};

struct nesting {
    size_t packet;
    size_t outer;
};

static void define_names(struct pftrace *writer, const struct schema *schema)
{
    struct interned *const interned = &writer->interned[schema->index];
    struct buffer *const out = writer->out;
    const size_t packet = open_packet(out);
    const size_t data = proto_open(out, PACKET_INTERNED);
    interned->category = ++writer->interned_count;
    put_interned(out, INTERNED_CATEGORY, interned->category, schema->group);
    put_interned(out, INTERNED_EVENT_NAME, interned->category, schema->short_name);
    interned->first_field = writer->interned_count + 1;
    ARRAY_FOR (field, schema->shown) {
        put_interned(out, INTERNED_ANNOTATION, ++writer->interned_count, (*field)->name);
    }
    proto_close(out, data);
    proto_close(out, packet);
}

static inline const struct interned *intern(struct pftrace *writer, const struct schema *schema)
{
    if (writer->interned[schema->index].category == 0) {
        define_names(writer, schema);
    }
    return &writer->interned[schema->index];
}

static uint64_t use_track(struct pftrace *writer, struct thread *thread, uint32_t kind,
                          uint32_t part)
{
    const size_t known = writer->tracks.all.count;
    const struct track *const track = track_of(&writer->tracks, thread, kind, part);
    const bool own = kind == LANE_KERNEL && part == 0;
    struct buffer *const out = writer->out;

    if (writer->tracks.all.count == known) {
        return track->number;
    }
    const uint64_t parent = own || kind == LANE_INTERRUPTS || kind == TRACK_LOSSES
                                ? 0
                                : use_track(writer, thread, LANE_KERNEL, 0);
    const size_t packet = open_packet(out);
    const size_t descriptor = proto_open(out, PACKET_TRACK);
    proto_number(out, TRACK_UUID, track->number);
    if (own && thread->tid != 0) {
        const size_t identity = proto_open(out, TRACK_THREAD);

        proto_number(out, THREAD_PID, thread_pid(thread));
        proto_number(out, THREAD_TID, thread->tid);
        proto_close(out, identity);
    } else {
        proto_text(out, TRACK_NAME, track_name(writer->timeline.trace, track, &writer->scratch));
    }
    if (parent != 0) {
        proto_number(out, TRACK_PARENT, parent);
    }
    proto_close(out, descriptor);
    proto_close(out, packet);
    thread->marks = 1;
    return track->number;
}

__attribute__((always_inline)) static inline struct nesting
open_event(struct buffer *out, uint64_t time, enum event_type type, uint64_t track)
{
    char *const start = buffer_room(out, 6 * PROTO_PAIR_SIZE);
    const size_t before = out->size;
    char *const packet = proto_at(start, TRACE_PACKET, PROTO_BYTES, 0);
    char *at = proto_at(packet, PACKET_SEQUENCE, PROTO_VARINT, SEQUENCE);

    at = proto_at(at, PACKET_TIME, PROTO_VARINT, time);
    char *const event = proto_at(at, PACKET_TRACK_EVENT, PROTO_BYTES, 0);
    at = proto_at(event, EVENT_TYPE, PROTO_VARINT, type);
    at = proto_at(at, EVENT_TRACK, PROTO_VARINT, track);
    out->size = before + (size_t)(at - start);
    return (struct nesting){.packet = before + (size_t)(packet - start),
                            .outer = before + (size_t)(event - start)};
}

static inline void close_event(struct buffer *out, struct nesting nesting)
{
    proto_close(out, nesting.outer);
    proto_close(out, nesting.packet);
}

static void put_note(struct buffer *out, const char *name, const char *text)
{
    const size_t annotation = proto_open(out, EVENT_ANNOTATION);

    proto_text(out, ANNOTATION_NAME, name);
    proto_text(out, ANNOTATION_STRING, text);
    proto_close(out, annotation);
}

/* A label is left out where it is the slice's name, and so is a depth, which the nesting shows. */
static void put_fields(struct buffer *out, const struct trace_event *event, uint64_t name_id,
                       bool with_label)
{
    static const uint32_t kinds[] = {[FIELD_UNSIGNED] = ANNOTATION_UNSIGNED,
                                     [FIELD_SIGNED] = ANNOTATION_SIGNED,
                                     [FIELD_HEX] = ANNOTATION_POINTER};
    const struct schema *const schema = event->schema;

    for (size_t i = 0; i < schema->shown.count; i++) {
        const struct field *const field = schema->shown.items[i];

        if (!with_label && (field == schema->attributes[ATTRIBUTE_LABEL] ||
                            field == schema->attributes[ATTRIBUTE_DEPTH])) {
            continue;
        }
        if (field->type <= FIELD_HEX && field->names == NULL) {
            const uint64_t value = event_number(event, field);
            char *const start = buffer_room(out, 3 * PROTO_PAIR_SIZE);
            char *const body = proto_at(start, EVENT_ANNOTATION, PROTO_BYTES, 0);
            char *const end =
                proto_at(proto_at(body, ANNOTATION_NAME_ID, PROTO_VARINT, name_id + i),
                         kinds[field->type], PROTO_VARINT, value);

            body[-1] = (char)(end - body);
            out->size += (size_t)(end - start);
            continue;
        }
        const size_t annotation = proto_open(out, EVENT_ANNOTATION);
        proto_number(out, ANNOTATION_NAME_ID, name_id + i);
        if (field->type == FIELD_BOOL) {
            proto_number(out, ANNOTATION_BOOL, event_number(event, field) != 0);
        } else if (field->type == FIELD_FLOAT) {
            proto_fixed64(out, ANNOTATION_REAL, double_bits(event_real(event, field)));
        } else {
            const size_t text = proto_open(out, ANNOTATION_STRING);

            put_field(out, event, field);
            proto_close(out, text);
        }
        proto_close(out, annotation);
    }
}

static void on_begin(void *context, struct span *span, const struct trace_event *event)
{
    struct pftrace *const writer = context;
    struct buffer *const out = writer->out;
    const struct interned *const interned = intern(writer, event->schema);
    const uint64_t track = use_track(writer, span->thread, span->lane, span_part(span));
    const struct nesting nesting = open_event(out, span->shown_start, SLICE_BEGIN, track);

    proto_number(out, EVENT_CATEGORY, interned->category);
    proto_text(out, EVENT_NAME, span_title(span, &writer->scratch));
    put_fields(out, event, interned->first_field, false);
    close_event(out, nesting);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct pftrace *const writer = context;
    struct buffer *const out = writer->out;
    const uint64_t name_id =
        end->event != NULL ? intern(writer, end->event->schema)->first_field : 0;
    const struct nesting nesting = open_event(
        out, end->time, SLICE_END, use_track(writer, span->thread, span->lane, span_part(span)));

    if (end->event != NULL) {
        put_fields(out, end->event, name_id, false);
    } else if (end->cut != NULL) {
        put_note(out, "cut", end->cut);
    }
    close_event(out, nesting);
}

static void put_counter(struct pftrace *writer, const struct trace_event *event, const char *name)
{
    struct buffer *const out = writer->out;
    const struct field *const value = event->schema->attributes[ATTRIBUTE_VALUE];
    struct counter_track *const track = TEXT_MAP_ITEM(writer->counters, name);

    if (track->number == 0) {
        track->number = COUNTER_TRACKS + writer->counters.count;
        const size_t packet = open_packet(out);
        const size_t descriptor = proto_open(out, PACKET_TRACK);

        proto_number(out, TRACK_UUID, track->number);
        proto_text(out, TRACK_NAME, name);
        proto_close(out, proto_open(out, TRACK_COUNTER));
        proto_close(out, descriptor);
        proto_close(out, packet);
    }
    const struct nesting nesting = open_event(out, event->time, COUNTER, track->number);
    if (value->type == FIELD_FLOAT) {
        proto_fixed64(out, EVENT_REAL_COUNTER, double_bits(event_real(event, value)));
    } else {
        proto_number(out, EVENT_COUNTER,
                     event->schema->role == ROLE_IDLE ? idle_level(event)
                                                      : event_number(event, value));
    }
    close_event(out, nesting);
}

static void put_instant(struct pftrace *writer, const struct point *point)
{
    const struct trace_event *const event = point->event;
    struct buffer *const out = writer->out;
    const struct interned *const interned = intern(writer, event->schema);
    const uint64_t track = use_track(writer, point->thread, point_track(point), 0);
    const struct nesting nesting =
        open_event(out, timeline_clip(&writer->timeline, event->time), INSTANT, track);

    proto_number(out, EVENT_CATEGORY, interned->category);
    const char *const title = point_title(point, &writer->scratch);
    if (title == event->schema->short_name) {
        proto_number(out, EVENT_NAME_ID, interned->category);
    } else {
        proto_text(out, EVENT_NAME, title);
    }
    put_fields(out, event, interned->first_field, !point_is_labelled(point));
    if (point->unmatched) {
        put_note(out, "cut", UNMATCHED_POINT);
    } else if (event->schema->role == ROLE_LOST) {
        put_note(out, "instance", event_instance(event));
    } else if (point->flow != 0) {
        proto_fixed64(out, event->schema->role == ROLE_FLOW_OUT ? EVENT_FLOW : EVENT_FLOW_END,
                      point->flow);
    }
    close_event(out, nesting);
}

static void on_point(void *context, const struct point *point)
{
    struct pftrace *const writer = context;
    const struct trace_event *const event = point->event;
    const enum role role = event->schema->role;

    if (role == ROLE_WAKING || role == ROLE_WAKEUP) {
        pftrace_wake(writer, point);
    } else if (!point->selected || role == ROLE_SWITCH) {
        return;
    } else if (role == ROLE_IDLE) {
        /* Perfetto draws its own idle states only beside a frequency, which we do not have. */
        writer->scratch.size = 0;
        put_text(&writer->scratch, "Idle state Cpu ");
        put_decimal(&writer->scratch, event->cpu);
        put_counter(writer, event, buffer_text(&writer->scratch));
    } else if (role == ROLE_COUNTER) {
        put_counter(writer, event, event_label(event, &writer->scratch));
    } else if (role == ROLE_SAMPLE) {
        pftrace_sample(writer, point);
    } else {
        if (role == ROLE_LOST) {
            pftrace_flag_loss(writer->out, event->cpu);
        }
        put_instant(writer, point);
    }
}

static void put_system(struct buffer *out, const struct trace *trace)
{
    const size_t packet = open_packet(out);

    proto_number(out, PACKET_FLAGS, STATE_CLEARED);
    const size_t system = proto_open(out, PACKET_SYSTEM);
    const size_t utsname = proto_open(out, SYSTEM_UTSNAME);
    proto_text(out, UTSNAME_SYSTEM, "ktrace");
    proto_text(out, UTSNAME_MACHINE, trace->metadata.arch);
    proto_close(out, utsname);
    proto_number(out, SYSTEM_CPUS, trace->cpus);
    proto_close(out, system);
    proto_close(out, packet);
}

/* Last, so that each thread has its final name. One with no process is its own. */
static void put_names(struct pftrace *writer, struct thread *thread)
{
    struct buffer *const out = writer->out;
    struct process *const process = thread->process;
    const size_t packet = open_packet(out);

    proto_number(out, PACKET_TIME, window_end(&writer->timeline));
    const size_t tree = proto_open(out, PACKET_PROCESS_TREE);
    if (process == NULL || !process->declared) {
        const size_t entry = proto_open(out, TREE_PROCESS);

        proto_number(out, TREE_ID, thread_pid(thread));
        proto_text(out, TREE_CMDLINE, process != NULL ? process->name : thread->name);
        proto_close(out, entry);
    }
    if (process != NULL) {
        process->declared = true;
    }
    const size_t entry = proto_open(out, TREE_THREAD);
    proto_number(out, TREE_ID, thread->tid);
    proto_text(out, TREE_NAME, thread->name);
    proto_number(out, TREE_TGID, thread_pid(thread));
    proto_close(out, entry);
    proto_close(out, tree);
    proto_close(out, packet);
}

void export_pftrace(struct export_job *job)
{
    static const struct timeline_view view = {.begin = on_begin,
                                              .end = on_end,
                                              .point = on_point,
                                              .run = pftrace_run,
                                              .set_aside = pftrace_set_aside,
                                              .sees_all_points = true};
    const struct trace *const trace = job->trace;
    struct pftrace writer = {
        .out = &job->out,
        .switcher = {.timeline = &writer.timeline, .write = pftrace_switch, .context = &writer},
        .interned = alloc_zeroed(trace->metadata.schemas.count, sizeof(*writer.interned)),
    };

    put_system(&job->out, trace);
    if (trace->notes.damage != 0) {
        pftrace_flag_loss(&job->out, 0);
    }
    export_timeline(job, &writer.timeline, &view, &writer);
    ARRAY_FOR (thread, writer.timeline.threads.all) {
        if ((*thread)->tid != 0 && (*thread)->marks != 0 && export_flush(job)) {
            put_names(&writer, *thread);
        }
    }
    switcher_free(&writer.switcher);
    tracks_free(&writer.tracks);
    call_tree_free(&writer.samples);
    timeline_free(&writer.timeline);
    text_map_clear(&writer.counters.map);
    buffer_free(&writer.scratch);
    free(writer.interned);
}
