/* A script for sqlite3 that fills tables with the names and columns of Perfetto's. */
#include "tracks.h"
#include "views.h"

static const char schema_script[] =
    "BEGIN;\n"
    "CREATE TABLE process(upid INTEGER PRIMARY KEY, pid INTEGER, name TEXT);\n"
    "CREATE TABLE thread(utid INTEGER PRIMARY KEY, tid INTEGER, name TEXT, upid INTEGER);\n"
    "CREATE TABLE track(id INTEGER PRIMARY KEY, name TEXT, utid INTEGER);\n"
    "CREATE VIEW thread_track AS SELECT * FROM track WHERE utid IS NOT NULL;\n"
    "CREATE TABLE slice(id INTEGER PRIMARY KEY, ts INTEGER, dur INTEGER, track_id INTEGER,\n"
    "    category TEXT, name TEXT, depth INTEGER, parent_id INTEGER, cut TEXT, fields TEXT);\n"
    "CREATE TABLE sched(id INTEGER PRIMARY KEY, ts INTEGER, dur INTEGER, cpu INTEGER,\n"
    "    utid INTEGER, end_state TEXT, priority INTEGER);\n"
    "CREATE VIEW sched_slice AS SELECT * FROM sched;\n"
    "CREATE TABLE counter(id INTEGER PRIMARY KEY, ts INTEGER, name TEXT, value INTEGER);\n";

struct sql {
    struct timeline timeline;
    struct buffer *out;
    struct buffer scratch;
};

/* Each of these ends with a comma, and end_row() takes the last one back. */
static void put_number(struct buffer *out, uint64_t value)
{
    put_signed(out, (int64_t)value);
    put_char(out, ',');
}

static void put_string(struct buffer *out, const char *text)
{
    if (text != NULL) {
        put_sql(out, text);
    }
    put_text(out, text != NULL ? "," : "NULL,");
}

static void put_reference(struct buffer *out, bool present, uint64_t value)
{
    if (present) {
        put_number(out, value);
    } else {
        put_string(out, NULL);
    }
}

static void start_row(struct buffer *out, const char *table)
{
    put_text(out, "INSERT INTO ");
    put_text(out, table);
    put_text(out, " VALUES(");
}

static void end_row(struct buffer *out)
{
    out->size--;
    put_text(out, ");\n");
}

static void start_slice(struct sql *writer, uint64_t id, uint64_t time, uint64_t duration,
                        struct thread *thread, uint32_t track)
{
    track_is_new(thread, track);
    start_row(writer->out, "slice");
    put_number(writer->out, id);
    put_number(writer->out, time);
    put_number(writer->out, duration);
    put_number(writer->out, track_number(thread, track));
}

static void end_slice(struct sql *writer, const struct span *parent, const char *cut,
                      const struct trace_event *event)
{
    struct buffer *const fields = &writer->scratch;

    put_number(writer->out, parent != NULL ? parent->depth + 1 : 0);
    put_reference(writer->out, parent != NULL, parent != NULL ? parent->number : 0);
    put_string(writer->out, cut);
    fields->size = 0;
    for (size_t i = 0; event != NULL && i < event->schema->shown.count; i++) {
        put_named_field(fields, event, event->schema->shown.items[i]);
    }
    put_string(writer->out, fields->size != 0 ? buffer_text(fields) + 1 : NULL);
    end_row(writer->out);
}

static void on_end(void *context, struct span *span, const struct span_end *end)
{
    struct sql *const writer = context;

    start_slice(writer, span->number, span->start, end->time - span->start, span->thread,
                span_lane(span->schema));
    put_string(writer->out, span->schema->group);
    put_string(writer->out, span_title(span, &writer->scratch));
    end_slice(writer, span_parent(span), end->cut, end->event);
}

static void on_point(void *context, const struct point *point)
{
    struct sql *const writer = context;
    const struct trace_event *const event = point->event;
    const uint32_t track = point_track(point);
    const struct span_stack *const open = &point->thread->lanes[LANE_KERNEL];

    if (event->schema->role == ROLE_COUNTER) {
        start_row(writer->out, "counter");
        put_string(writer->out, NULL);
        put_number(writer->out, event->time);
        put_string(writer->out, event_label(event, &writer->scratch));
        put_number(writer->out, event_attribute(event, ATTRIBUTE_VALUE));
        end_row(writer->out);
        return;
    }
    start_slice(writer, ++writer->timeline.spans, event->time, 0, point->thread, track);
    put_string(writer->out, event->schema->group);
    put_string(writer->out, point_title(point, &writer->scratch));
    end_slice(writer,
              track == LANE_KERNEL && open->count != 0 ? &open->items[open->count - 1] : NULL,
              point->unmatched ? UNMATCHED_POINT : NULL, event);
}

static void on_handover(void *context, const struct handover *handover)
{
    struct sql *const writer = context;
    struct buffer *const out = writer->out;

    if (!handover->first) {
        start_row(out, "sched");
        put_string(out, NULL);
        put_number(out, handover->since);
        put_number(out, handover->time - handover->since);
        put_number(out, handover->cpu);
        put_number(out, handover->previous->index);
        put_string(out, handover->event != NULL ? state_letters(handover->state) : NULL);
        put_number(out, handover->previous_priority);
        end_row(out);
    }
}

static void put_thread(struct sql *writer, const struct thread *thread)
{
    const struct trace *const trace = writer->timeline.trace;
    struct process *const process = thread->process;
    struct buffer *const out = writer->out;

    if (process != NULL && !process->declared) {
        process->declared = true;
        start_row(out, "process");
        put_number(out, process->pid);
        put_number(out, thread->process_id);
        put_string(out, process->name);
        end_row(out);
    }
    start_row(out, "thread");
    put_number(out, thread->index);
    put_reference(out, !thread->unknown, thread->id);
    put_string(out, thread->name);
    put_reference(out, process != NULL, thread_pid(thread));
    end_row(out);
    for (uint32_t track = 0; track < THREAD_TRACKS; track++) {
        if ((thread->marks >> track & 1) != 0) {
            start_row(out, "track");
            put_number(out, track_number(thread, track));
            put_string(out, track != LANE_KERNEL || thread->tid == 0
                                ? track_name(trace, thread, track, &writer->scratch)
                                : NULL);
            put_reference(out, track < LANE_INTERRUPTS, thread->index);
            end_row(out);
        }
    }
}

void export_sql(struct export_job *job)
{
    static const struct timeline_view view = {NULL, on_end, on_handover, on_point};
    struct sql writer = {
        .out = &job->out,
    };

    put_text(&job->out, schema_script);
    export_timeline(job, &writer.timeline, &view, &writer);
    ARRAY_FOR (thread, writer.timeline.threads.all) {
        put_thread(&writer, *thread);
        export_flush(job);
    }
    put_text(&job->out, "COMMIT;\n");
    timeline_free(&writer.timeline);
    buffer_free(&writer.scratch);
}
